//! The alert rules, the dashboard and the manual name only what the binary exports.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use repogate::policy::Reason;
use serde_json::{Value, json};

use crate::BINARY;
use crate::support::{Reply, Rig, Signal, eventually};

const ALERTS: &str = include_str!("../../deploy/monitoring/alerts.yaml");
const DASHBOARD: &str = include_str!("../../deploy/monitoring/dashboard.json");
const MANUAL: &str = include_str!("../../docs/monitoring.md");

/// A counter with labels appears with its first count, so each kind of thing is made to happen.
fn busy_metrics() -> String {
    // GitHub knows no such repository, so polling it fails.
    let rig = Rig::start(
        BINARY,
        json!({"acmm_level": 5, "planning": {"plan_from_label": true, "repos": ["acme/missing"]}}),
    );
    rig.github.script(|request| {
        let reply = Reply::of_json(200, json!({})).with_header("x-ratelimit-remaining", "9");
        (request.method == "PATCH").then(|| reply.with_header("x-ratelimit-limit", "10"))
    });
    let agent = rig.agent("prs");
    agent.call("PATCH", "api.github.com/repos/acme/widgets/issues/1", json!({"title": "t"})).assert_ok();
    agent.get("api.github.com/repos/acme/secrets").assert_denied("repo-not-allowed");
    rig.write("repogate.yaml", "agents: 3");
    rig.process.signal(Signal::HUP);
    eventually("a refused reload and a failed poll", || {
        let text = rig.send_admin(rig.admin_request("GET", "/metrics")).assert_ok().text();
        ["outcome=\"refused\"} 1", "repogate_governor_failures_total{"]
            .iter()
            .all(|sign| text.contains(sign))
            .then_some(text)
    })
}

fn queries(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(queries).collect(),
        Value::Object(fields) => {
            let own = ["expr", "query"].into_iter().filter_map(|key| fields.get(key)?.as_str());
            own.chain(fields.values().flat_map(queries)).collect()
        }
        _ => Vec::new(),
    }
}

fn all<'t>(pattern: &str, text: &'t str) -> Vec<(&'t str, &'t str)> {
    let found = Regex::new(pattern).unwrap();
    found
        .captures_iter(text)
        .map(|parts| parts.extract())
        .map(|(_, [first, second])| (first, second))
        .collect()
}

#[test]
fn every_metric_and_label_that_is_used_or_documented_exists() {
    const SERIES: &str = r"(repogate_\w+)((?:\{[^}]*\})?)";
    const LABEL: &str = r#"(\w+)[!=]=?~?"([^"]*)""#;
    let text = busy_metrics();
    let mut exported = BTreeMap::<_, BTreeSet<_>>::new();
    for (name, labels) in all(&format!("(?m)^{SERIES}"), &text) {
        exported.entry(name).or_default().extend(all(LABEL, labels));
    }

    let files: [Value; 2] = [serde_yaml::from_str(ALERTS).unwrap(), serde_json::from_str(DASHBOARD).unwrap()];
    let queries: Vec<_> = files.iter().flat_map(queries).collect();
    assert!(queries.len() > 25);
    for query in queries {
        // Prometheus adds `instance`, and renames a metric's own `job`.
        let mut known = BTreeSet::from(["instance"]);
        for (name, selector) in all(SERIES, query) {
            let labels = exported.get(name).unwrap_or_else(|| panic!("{name} is not exported:\n{text}"));
            known
                .extend(labels.iter().map(|(label, _)| if *label == "job" { "exported_job" } else { label }));
            for (label, values) in all(LABEL, selector) {
                assert!(known.contains(label), "{name} has no label {label}");
                for value in values.split('|').filter(|value| !value.starts_with('$')) {
                    let is_possible = match (label, value) {
                        ("reason", _) => value.parse::<Reason>().is_ok(),
                        ("verdict", "error") | ("resource", "graphql") => true,
                        pair => labels.contains(&pair),
                    };
                    assert!(is_possible, "{name} has no {label}={value}");
                }
            }
        }
        for label in all(r"\b(by|on) \(([^)]*)\)", query).into_iter().flat_map(|(_, list)| list.split(", ")) {
            assert!(known.contains(label), "nothing in {query} has the label {label}");
        }
    }

    let names = |pairs: Vec<(&str, &str)>| {
        pairs.into_iter().map(|(name, kind)| format!("{name} {kind}")).collect::<BTreeSet<_>>()
    };
    assert_eq!(
        names(all(r"(?m)^\| `(repogate_\w+)` \| (\w+)", MANUAL)),
        names(all(r"# TYPE (\w+) (\w+)", &text))
    );
    for (_, alert) in all(r"(alert): (\w+)", ALERTS) {
        assert!(MANUAL.contains(alert), "{alert} is not in the manual");
    }
}
