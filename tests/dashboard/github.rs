//! What the page learns of GitHub through the admin API.

use serde_json::{Value, json};

use crate::start;
use crate::support::{Reply, WIDGETS, eventually};

#[test]
fn open_issues_come_by_the_page_with_tier_and_epic_and_without_pull_requests() {
    let rig = start(json!({}));
    let newest = (0..50).map(|_| rig.github.open_issue(WIDGETS, "Fix a typo", "", &[])).max().unwrap();
    rig.admin("POST", "/v1/epics", json!({"repo": "acme/widgets", "issue": newest})).assert_ok();
    let page =
        |query: &str| rig.admin("GET", &format!("/v1/issues?repo=Acme/Widgets{query}"), Value::Null).json();

    let first = page("");
    let (planned, other) = (&first["issues"][0], &first["issues"][1]);
    assert_eq!(json!([planned["issue"], planned["epic"]["id"], other["epic"]]), json!([newest, 1, null]));
    assert_eq!(planned["classification"]["tier"], "simple");
    let last = page(&format!("&cursor={}", first["next"].as_str().unwrap()));
    let numbers: Vec<_> = last["issues"].as_array().unwrap().iter().map(|issue| &issue["issue"]).collect();
    assert_eq!(json!([numbers, last["next"]]), json!([[4, 1], null]));
}

#[test]
fn only_watched_repositories_are_read() {
    let rig = start(json!({"agents": {"prs": {"repos": ["acme/*", "acme/design"]}}}));
    let watched = || rig.admin("GET", "/v1/repos", Value::Null).json()["repos"].take();
    assert_eq!(watched(), json!(["acme/design", "acme/widgets"]));
    let refusal = rig.admin("GET", "/v1/issues?repo=acme/secrets", Value::Null);
    assert!(refusal.status == 404 && refusal.text().contains("planning.repos"));
    assert!(rig.github.requests().is_empty());

    rig.reload(json!({"planning": {"repos": ["acme/gone"]}}));
    eventually("the new list", || (watched() == json!(["acme/gone"])).then_some(()));
    assert!(rig.admin("GET", "/v1/issues?repo=acme/gone", Value::Null).text().contains("cannot see it"));
}

#[test]
fn the_quota_is_what_github_last_told_an_agent() {
    let rig = start(json!({}));
    let quota = || rig.admin("GET", "/v1/quota", Value::Null).json()["resources"].take();
    assert_eq!(quota(), json!([]));
    rig.github.script(|_| {
        let reply = Reply::of_json(200, json!([])).with_header("x-ratelimit-limit", "5000");
        Some(reply.with_header("x-ratelimit-remaining", "42"))
    });
    rig.agent("read").get("api.github.com/repos/acme/widgets/commits").assert_ok();
    assert_eq!(quota(), json!([{"resource": "core", "remaining": 42, "limit": 5000}]));
}
