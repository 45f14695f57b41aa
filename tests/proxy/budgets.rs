//! Budgets, and each agent's use of GitHub's quota.

use serde_json::{Value, json};

use crate::support::Reply;
use crate::{WIDGETS_API, rig_with};

#[test]
fn a_spent_budget_is_answered_as_github_does_and_a_reload_does_not_refill_it() {
    let rig =
        rig_with(json!({"agents": {"issues": {"budget": {"requests": 3, "writes": 1, "period_s": 600}}}}));
    let (agent, issues) = (rig.agent("issues"), format!("{WIDGETS_API}/issues"));
    agent.get("api.github.com/repos/acme/secrets").assert_denied("repo-not-allowed");
    agent.call("POST", &issues, json!({"title": "a"})).assert_ok();
    let refused = agent.call("POST", &issues, json!({"title": "b"})).assert_denied("rate-limited");
    assert_eq!((refused.status, refused.header("x-ratelimit-remaining")), (429, Some("0")));
    assert!((1..=600).contains(&refused.header("retry-after").unwrap().parse::<u32>().unwrap()));
    agent.get(&issues).assert_ok();
    agent.get(&issues).assert_ok();

    rig.reload(json!({"protected_branches": ["stable"]}));
    rig.audit_line(|line| line["action"] == "config.reloaded");
    agent.get(&issues).assert_denied("rate-limited");
    rig.agent("prs").get(&issues).assert_ok();
}

#[test]
fn metrics_show_who_uses_the_quota() {
    let rig = rig_with(json!({}));
    rig.github.script(|_| {
        Some(
            Reply::of_json(200, json!({}))
                .with_header("x-ratelimit-remaining", "41")
                .with_header("x-ratelimit-resource", "search"),
        )
    });
    rig.agent("read").get(WIDGETS_API).assert_ok();
    let metrics = rig.admin("GET", "/metrics", Value::Null).text();
    for line in [
        "repogate_github_quota_used_total{agent=\"read\",resource=\"search\"} 1",
        "repogate_github_quota_remaining{resource=\"search\"} 41",
    ] {
        assert!(metrics.contains(line), "{line} is not in:\n{metrics}");
    }
}
