//! REST and LFS answers. The input is the answer.

use repogate::screen::{self, Screened, Unfit};
use serde_json::Value;

use super::world::{READABLE, agent};

/// What passes is JSON, names no other repository, and is untouched by a second screening.
pub fn check(input: &[u8]) -> Option<()> {
    let _ =
        (screen::rest(input, agent()), screen::identity(input), screen::lfs_batch(input, Default::default()));
    let answer: Value = serde_json::from_slice(input)
        .ok()
        .filter(|answer: &Value| answer.is_object() || answer.is_array())?;
    // GitHub repeats no key and escapes no letter.
    let [compact, indented] = [answer.to_string(), format!("{answer:#}")];
    let identity = passed(&indented, screen::identity(indented.as_bytes())).unwrap();
    each_member(&identity, &mut |key, _| assert!(key != "email" && key != "plan"));

    let kept = passed(&compact, screen::rest(compact.as_bytes(), agent()));
    assert_eq!(
        kept,
        passed(&indented, screen::rest(indented.as_bytes(), agent())),
        "spacing changed the outcome"
    );
    let kept = kept?;
    each_member(&kept, &mut |key, value| {
        assert!(key != "temp_clone_token" && key != "project_card", "{key} stayed");
        let text = value.as_str().unwrap_or_default().to_lowercase();
        let name = match key {
            "full_name" => Some(&*text).filter(|name| name.contains('/')),
            "url" | "repository_url" => {
                value.as_str().and_then(|url| url.strip_prefix("https://api.github.com/repos/"))
            }
            _ => None,
        };
        let repo = name.map(|name| name.split('/').take(2).collect::<Vec<_>>().join("/").to_lowercase());
        assert!(repo.as_deref().is_none_or(|repo| READABLE.contains(&repo)), "{key}: {text} stayed");
    });
    let again = screen::rest(kept.to_string().as_bytes(), agent()).unwrap();
    assert_eq!(again.removed, 0);
    Some(())
}

/// The answer as the agent gets it, if it gets one.
pub fn passed(answer: &str, screened: Result<Screened, Unfit>) -> Option<Value> {
    assert_ne!(screened, Err(Unfit::Garbled));
    Some(serde_json::from_slice(screened.ok()?.body.as_deref().unwrap_or(answer.as_bytes())).unwrap())
}

fn each_member(value: &Value, visit: &mut impl FnMut(&str, &Value)) {
    value.as_array().into_iter().flatten().for_each(|item| each_member(item, visit));
    for (key, member) in value.as_object().into_iter().flatten() {
        visit(key, member);
        each_member(member, visit);
    }
}
