//! REST answers: objects of other repositories and of projects, and clone tokens.

use std::sync::LazyLock;

use regex_automata::MatchKind;
use regex_automata::util::prefilter::Prefilter;

use super::sieve::{Fate, Member, Sifted, sift};
use super::{Screened, Unfit};
use crate::policy::{Agent, RepoName};

/// Events name another issue under these keys, with its repository only sometimes.
const ISSUE_LINKS: [&str; 4] = ["sub_issue", "parent_issue", "blocked_by", "blocking"];
const IDENTITY: [&str; 11] = [
    "login",
    "id",
    "node_id",
    "name",
    "slug",
    "type",
    "avatar_url",
    "url",
    "html_url",
    "message",
    "documentation_url",
];

/// Every place where [`judge`] could find something to do.
static SIGNS: LazyLock<Option<Prefilter>> = LazyLock::new(|| {
    let keys = ["full_name", "temp_clone_token", "project_card"].iter().chain(&ISSUE_LINKS);
    let signs: Vec<_> =
        keys.map(|key| format!("{key}\"")).chain(["/repos/".into(), "\\/repos".into()]).collect();
    Prefilter::new(MatchKind::LeftmostFirst, &signs)
});

pub fn rest(body: &[u8], agent: &Agent) -> Result<Screened, Unfit> {
    // A diff is not JSON, and embeds nothing. Bytes that are not even text could be anything.
    let is_diff = body.starts_with(b"diff ") || body.starts_with(b"From ");
    let is_text = || body.starts_with(b"{") || body.starts_with(b"[") || str::from_utf8(body).is_ok();
    if is_diff || is_text() && is_plainly_readable(body, agent) {
        return Ok(Screened::default());
    }
    sift(body, |members, _| judge(members, agent)).map(screened)
}

/// An account, or a list of them, without what only the token's owner should see.
pub fn identity(body: &[u8]) -> Result<Screened, Unfit> {
    let sifted = sift(body, |members, _| {
        members
            .iter_mut()
            .filter(|member| !IDENTITY.contains(&&*member.key))
            .for_each(|member| member.fate = Fate::Remove);
        true
    });
    sifted.map(screened)
}

fn screened(sifted: Sifted) -> Screened {
    Screened { body: sifted.text, removed: sifted.dropped.len() as u64 }
}

/// Most answers name only readable repositories, which a search shows without parsing them.
fn is_plainly_readable(body: &[u8], agent: &Agent) -> bool {
    let Some(signs) = &*SIGNS else { return false };
    let (mut at, mut known): (usize, &[u8]) = (0, &[]);
    while let Some(sign) = signs.find(body, (at..body.len()).into()) {
        at = sign.end;
        let rest = body.get(at..).unwrap_or_default();
        let value = || rest.trim_ascii_start().strip_prefix(b":").unwrap_or(b"{").trim_ascii_start();
        let named = match body.get(sign.range()).unwrap_or_default() {
            b"/repos/" => rest,
            b"full_name\"" => value().strip_prefix(b"\"").unwrap_or_default(),
            // Summaries have counts under the same keys.
            b"blocked_by\"" | b"blocking\"" if value().first().is_some_and(u8::is_ascii_digit) => continue,
            _ => return false,
        };
        if known.is_empty()
            || !named.strip_prefix(known).is_some_and(|after| matches!(after.first(), Some(b'/' | b'"')))
        {
            let end =
                named.iter().take(256).enumerate().filter(|(_, byte)| matches!(byte, b'/' | b'"')).nth(1);
            known = end.and_then(|(end, _)| named.get(..end)).unwrap_or_default();
            if !str::from_utf8(known).is_ok_and(|name| is_readable(name, agent)) {
                return false;
            }
        }
    }
    true
}

/// Whether an object stays.
fn judge(members: &mut [Member<'_>], agent: &Agent) -> bool {
    let mut stays = true;
    for member in members {
        let names_foreign = |member: &Member<'_>| {
            member.text().is_some_and(|url| repo_in_url(&url).is_some_and(|name| !is_readable(name, agent)))
        };
        match &*member.key {
            "temp_clone_token" | "project_card" => member.fate = Fate::Remove,
            "full_name" => {
                stays &= member.text().is_none_or(|name| !name.contains('/') || is_readable(&name, agent))
            }
            "url" | "repository_url" => stays &= !names_foreign(member),
            "repository" => stays &= member.fate == Fate::Keep,
            "parent_issue_url" | "commit_url" if names_foreign(member) => member.fate = Fate::Null,
            key if ISSUE_LINKS.contains(&key)
                && member.value.starts_with(b"{")
                && !names_its_repository(member.value) =>
            {
                member.fate = Fate::Null
            }
            _ => {}
        }
    }
    stays
}

fn names_its_repository(object: &[u8]) -> bool {
    let object: serde_json::Value = serde_json::from_slice(object).unwrap_or_default();
    ["/repository/full_name", "/repository_url"]
        .iter()
        .any(|path| object.pointer(path).is_some_and(|name| name.is_string()))
}

/// `owner/name` from an API URL.
fn repo_in_url(url: &str) -> Option<&str> {
    let (host, path) = url.strip_prefix("https://")?.split_once('/')?;
    let path = if host.starts_with("api.") { path } else { path.strip_prefix("api/v3/")? };
    let rest = path.strip_prefix("repos/")?;
    rest.get(..rest.match_indices('/').nth(1).map_or(rest.len(), |(end, _)| end))
}

fn is_readable(name: &str, agent: &Agent) -> bool {
    RepoName::exact(name).is_some_and(|repo| agent.can_read(&repo))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::policy::Patterns;

    fn screen(answer: &Value) -> Result<Value, Unfit> {
        let agent =
            Agent { repos: Patterns::granting(["acme/widgets".parse().unwrap()]), ..Agent::default() };
        let screened = rest(answer.to_string().as_bytes(), &agent)?;
        Ok(screened.body.map_or(answer.clone(), |body| serde_json::from_slice(&body).unwrap()))
    }

    #[test]
    fn foreign_objects_leave_and_readable_ones_stay_whole() {
        let issue = |repo: &str| json!({"title": "see /repos/x/y", "repository_url": format!("https://api.github.com/repos/{repo}")});
        let (ours, theirs) = (issue("Acme/Widgets"), issue("acme/widgets-private"));
        assert_eq!(screen(&json!([theirs, ours, {"source": theirs}])), Ok(json!([ours, {"source": null}])));
        assert_eq!(screen(&theirs), Err(Unfit::Foreign));
    }

    #[test]
    fn a_linked_issue_must_prove_its_repository() {
        let link = |repo: Value| json!({"sub_issue": {"title": "t", "repository": repo}});
        let ours = link(json!({"full_name": "acme/widgets"}));
        assert_eq!(screen(&ours), Ok(ours));
        for unproved in [json!({"full_name": "acme/secrets"}), Value::Null] {
            assert_eq!(screen(&link(unproved)), Ok(json!({"sub_issue": null})));
        }
    }

    #[test]
    fn clone_tokens_and_foreign_names_go() {
        let answer = json!({"a": {"temp_clone_token": "t"}, "parent_issue_url": "https://api.github.com/repos/a/b/issues/1"});
        assert_eq!(screen(&answer), Ok(json!({"a": {}, "parent_issue_url": null})));
    }
}
