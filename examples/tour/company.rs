//! The agents, the settings and the issues that the tour starts from.

use std::sync::atomic::{AtomicU32, Ordering};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::{DESIGN, MODES, Reply, Repo, Request, Rig, Setup, WIDGETS};

/// Numbers up to 5 are the fake GitHub's own.
pub const RATE_LIMITS: u64 = 6;
pub const SEARCH_INDEX: u64 = 7;
pub const WEBHOOKS: u64 = 8;

const ISSUES: [(Repo, &str, &str, &[&str]); 8] = [
    (
        WIDGETS,
        "Add per-customer rate limits to the public API",
        "One customer's import slows everybody down.",
        &["api"],
    ),
    (
        WIDGETS,
        "Fix the memory leak in the search indexer",
        "- [ ] Reproduce the leak in a test\n- [ ] Release segments after a merge\n- [ ] Add a gauge for open segments",
        &["bug"],
    ),
    (
        WIDGETS,
        "Retry failed webhook deliveries",
        "- [ ] Store each delivery attempt\n- [ ] Retry with backoff\n- [ ] Show attempts in the API\n- [ ] Announce the change",
        &["api"],
    ),
    (
        WIDGETS,
        "Export orders as CSV",
        "- [ ] Stream the orders query\n- [ ] Add the export endpoint\n- [ ] Document the columns\n- [ ] Get legal sign off",
        &["feature"],
    ),
    (WIDGETS, "Typo in the checkout tooltip", "It says \"recieve\".", &["good first issue"]),
    (
        WIDGETS,
        "Names like <img src=x onerror=alert(1)> break the <b>profile</b> page",
        "- [ ] Escape <script>alert(1)</script> in names",
        &["bug"],
    ),
    (DESIGN, "Add alt text to the onboarding illustrations", "Screen readers skip them.", &["accessibility"]),
    (
        DESIGN,
        "Publish the colour tokens as a package",
        "- [ ] Extract the tokens\n- [ ] Add a release workflow",
        &[],
    ),
];

pub fn start(setup: Setup) -> Rig {
    for (repo, number, title) in [
        (WIDGETS, 1, "Race condition when two carts merge"),
        (WIDGETS, 4, "Move sessions to the new cache"),
        (DESIGN, 1, "Buttons lose their focus ring in dark mode"),
        (DESIGN, 4, "Rename the spacing scale"),
    ] {
        setup.github.issue(repo, number).edit(&json!({"title": title, "body": ""}));
    }
    for (repo, title, body, labels) in ISSUES {
        setup.github.open_issue(repo, title, body, labels);
    }
    let used = AtomicU32::new(1200);
    setup.github.script(move |request| with_quota(request, &used));
    for role in ["reviewer", "viewer"] {
        setup.write(&format!("{role}.token"), format!("tour-{role}-{:032x}", fastrand::u128(..)));
    }
    let mut settings = settings();
    MODES.into_iter().for_each(|unwanted| settings["agents"][unwanted] = Value::Null);
    setup.start(settings)
}

fn settings() -> Value {
    let token = |role: &str| json!({"secret": {"file": format!("{role}.token")}, "role": role});
    json!({
        "admin": {"tokens": {"reviewer": token("reviewer"), "viewer": token("viewer")}},
        "planning": {"repos": ["acme/widgets", "acme/design"]},
        "protected_branches": ["release/*"],
        "agents": {
            "builder": {
                "mode": "prs", "repos": ["acme/widgets"], "read_repos": ["acme/design"], "require_plan": true,
                "budget": {"requests": 4000, "writes": 400},
            },
            "docs-writer": {"mode": "prs", "repos": ["acme/design"], "read_repos": ["acme/widgets"], "branches": ["docs/**"]},
            "release-bot": {"mode": "read", "repos": ["acme/widgets"], "allow": ["actions.rerun"]},
            "triager": {"mode": "issues", "repos": ["acme/widgets", "acme/design"], "budget": {"requests": 1500}},
        },
    })
}

/// The fake GitHub keeps no quota, so two kinds of call are answered here.
fn with_quota(request: &Request, used: &AtomicU32) -> Option<Reply> {
    let (resource, limit, body) = match request.path() {
        path if path.ends_with("/commits") => ("core", 5000, json!([])),
        "/search/issues" => {
            ("search", 30, json!({"total_count": 0, "incomplete_results": false, "items": []}))
        }
        _ => return None,
    };
    let left = limit - used.fetch_add(1, Ordering::Relaxed) % (limit * 3 / 4);
    let reply = Reply::of_json(200, body)
        .with_header("x-ratelimit-resource", resource)
        .with_header("x-ratelimit-limit", &limit.to_string())
        .with_header("x-ratelimit-remaining", &left.to_string())
        .with_header("x-ratelimit-reset", &(Timestamp::now().as_second() + 3600).to_string());
    Some(reply)
}
