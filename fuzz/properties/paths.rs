//! REST and web requests. The input is `METHOD URL`, and from the second line on the body.

use http::{Method, Uri};
use percent_encoding::percent_decode_str;
use repogate::resolve::Screen;
use serde_json::Value;

use super::world::{self, FOREIGN, WRITABLE};

/// However a server reads an allowed request, it arrives at a repository that was judged, and changes
/// nothing that is protected.
pub fn check(input: &[u8]) -> Option<()> {
    let text = str::from_utf8(input).ok()?;
    let (line, body) = text.split_once('\n').unwrap_or((text, ""));
    let (method, url) = line.split_once(' ')?;
    let (method, url): (Method, Uri) = (method.parse().ok()?, url.parse().ok()?);
    let allowed = world::resolve(&method, &url, body.as_bytes()).ok().filter(world::Resolved::is_allowed)?;
    let is_api = matches!(url.host(), Some("api.github.com" | "uploads.github.com"));
    let writes = !matches!(method, Method::GET | Method::HEAD);
    if !matches!(allowed.screen, Screen::GraphQl(_)) {
        assert_eq!(allowed.sent, if writes { body } else { "" }, "the body was changed");
    }
    for parameter in url.query().unwrap_or_default().split('&') {
        // Rack takes `[a]`, `a[]` and `a[b]` all for the parameter `a`.
        let key = decoded(&parameter.split('=').next()?.replace('+', " "));
        let stem = key.trim_start_matches([' ', '[', ']']).split(['[', ']']).next()?;
        assert!(
            !["_method", "access_token", "callback", "owner", "repo"].contains(&stem),
            "{stem} was let through"
        );
    }
    for reading in readings(url.path()) {
        let segments: Vec<_> = reading.iter().map(String::as_str).collect();
        let (repo, rest) = match (is_api, &*segments) {
            (true, ["repositories", id, rest @ ..]) => {
                (if *id == "1" { WRITABLE } else { FOREIGN }.into(), rest)
            }
            (true, ["repos", owner, name, rest @ ..]) => (format!("{owner}/{name}"), rest),
            (false, ["wiki", owner, name, rest @ ..] | [owner, name, rest @ ..]) => {
                (format!("{owner}/{name}"), rest)
            }
            _ => continue,
        };
        let repo = repo.to_lowercase();
        let repo = repo.trim_end_matches(".git").trim_end_matches(".wiki");
        // No repository has a slash in its name, so that reading finds none.
        if repo.matches('/').count() == 1 {
            assert!(allowed.repos().contains(&repo), "{repo} was not judged: {:?}", allowed.accesses);
        }
        if is_api && writes {
            assert_eq!(repo, WRITABLE);
            check_write(&rest.join("/"), &serde_json::from_str(body).unwrap_or_default());
        }
    }
    Some(())
}

fn check_write(path: &str, body: &Value) {
    let is_agents =
        |branch: &str| branch.trim_start_matches("refs/").trim_start_matches("heads/").starts_with("agent/");
    if let Some(branch) = path.strip_prefix("git/refs/heads/") {
        assert!(is_agents(branch), "{branch} was moved");
    }
    if let Some(file) = path.strip_prefix("contents/") {
        assert!(!file.to_lowercase().starts_with(".github/workflows/"), "{file} was written");
        let branch = body["branch"].as_str().unwrap_or("main");
        assert!(is_agents(branch) || branch.starts_with("refs/tags/"), "{branch} was written to");
    }
    if let Some((_, label)) = path.split_once("labels/").filter(|_| path.starts_with(['l', 'i'])) {
        assert!(!label.trim().eq_ignore_ascii_case("hold"), "a protected label was changed");
    }
    let administers = ["hooks", "keys", "collaborators", "actions/secrets", "rulesets", "transfer", "forks"];
    assert!(
        !path.is_empty() && !administers.iter().any(|area| path.starts_with(area)),
        "{path} is administration"
    );
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// The segments as servers variously find them: decoded before or after cutting, with dots resolved.
fn readings(path: &str) -> [Vec<String>; 3] {
    let cut = |path: &str| path.split(['/', '\\']).map(String::from).collect::<Vec<_>>();
    let late = cut(path).iter().map(|segment| decoded(segment)).collect();
    [late, cut(&decoded(path)), cut(&decoded(path).replace("/..;", "/../"))].map(|segments| {
        let mut resolved = Vec::new();
        for segment in segments {
            match &*segment {
                "" | "." => {}
                ".." => drop(resolved.pop()),
                _ => resolved.push(segment),
            }
        }
        resolved
    })
}
