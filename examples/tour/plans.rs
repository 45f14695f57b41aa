//! Three epics: one escalated, one under way and one that awaits review.

use serde_json::{Value, json};

use crate::company::{RATE_LIMITS, SEARCH_INDEX, WEBHOOKS};
use crate::support::{Rig, eventually};

/// An impatient governor escalates an approved plan within seconds. It is patient again from the next start.
pub fn leave_one_stalled(rig: &mut Rig) {
    rig.configure(
        json!({"governor": {"replan": {"interval_s": 1, "stall_threshold_s": 1, "max_replans": 0}}}),
    );
    rig.restart();
    let epic = drafted(rig, SEARCH_INDEX);
    approve(rig, &epic);
    reach(rig, &epic, "escalated");
    rig.configure(json!({"governor": null}));
}

pub fn propose(rig: &Rig) {
    approve(rig, &drafted(rig, WEBHOOKS));

    let task = |id: &str, title: &str, needs: &[&str], reason: &str| {
        json!({
            "id": id, "title": title, "execution": "agent_suitable", "depends_on": needs,
            "branches": [format!("agent/limits-{id}")], "reasons": [reason],
        })
    };
    let for_a_person = |mut task: Value| {
        task["execution"] = "human_required".into();
        task["branches"] = json!([]);
        task
    };
    let mut tasks = vec![
        task("schema", "Store each customer's limits", &[], "limits must outlive a restart"),
        task("bucket", "Write the token bucket", &[], "has no dependencies, so it can start at once"),
        task(
            "enforce",
            "Answer 429 past the limit",
            &["schema", "bucket"],
            "the behaviour that the issue asks for",
        ),
        task("usage", "Report usage in the API", &["schema"], "customers need to see how near they are"),
        task("docs", "Document the headers", &["enforce", "usage"], "clients must learn to back off"),
        for_a_person(task(
            "launch",
            "Choose limits and announce them",
            &["docs"],
            "a decision about customers",
        )),
    ];
    let path = format!("{}/plan", drafted(rig, RATE_LIMITS));
    rig.admin("PUT", &path, json!({"tasks": tasks})).assert_ok();
    tasks.insert(
        5,
        task("load", "Test performance under load", &["enforce"], "the check is on every request's path"),
    );
    tasks[6]["depends_on"] = json!(["docs", "load"]);
    rig.admin("PUT", &path, json!({"tasks": tasks})).assert_ok();
}

/// Gives the epic's path, once the built-in architect has drafted its plan.
fn drafted(rig: &Rig, issue: u64) -> String {
    let epic = rig.admin("POST", "/v1/epics", json!({"repo": "acme/widgets", "issue": issue})).assert_ok();
    let path = format!("/v1/epics/{}", epic.json()["id"]);
    reach(rig, &path, "review");
    path
}

fn approve(rig: &Rig, epic: &str) {
    let revision = &reach(rig, epic, "review")["revision"];
    rig.admin("POST", &format!("{epic}/approve"), json!({"revision": revision})).assert_ok();
}

fn reach(rig: &Rig, epic: &str, phase: &str) -> Value {
    eventually(phase, || {
        Some(rig.admin("GET", epic, Value::Null).json()).filter(|epic| epic["phase"] == phase)
    })
}
