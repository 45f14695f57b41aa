//! Replicas on PostgreSQL, and `repogate store`. What needs a server is marked as ignored, and is
//! run by `.ci/run postgres`.

#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

mod cable;
mod cut_off;
mod faults;
mod leaving;
mod rig;
mod sharing;
mod store;

use serde_json::{Value, json};
use support::{Agent, Reply};

const BINARY: &str = env!("CARGO_BIN_EXE_repogate");
const WIDGETS_API: &str = "api.github.com/repos/acme/widgets";

fn write(agent: &Agent) -> Reply {
    agent.call("PATCH", &format!("{WIDGETS_API}/issues/1"), json!({"title": "New"}))
}

/// `what` is such as "a/claim".
fn task(agent: &Agent, what: &str) -> Reply {
    agent.call("POST", &format!("repogate.internal/v1/tasks/{what}"), json!({}))
}

#[track_caller]
fn denial(reply: Reply, reason: &str) -> String {
    reply.assert_denied(reason).header("x-repogate-id").unwrap().to_owned()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

fn gated() -> Value {
    json!({"mode": "prs", "repos": ["acme/widgets"], "require_plan": true})
}

/// Plans an issue as tasks that depend on nothing, and gives the epic's path once it is approved.
fn approve(admin: impl Fn(&str, &str, Value) -> Reply, issue: u64, tasks: &[&str]) -> String {
    let epic = admin("POST", "/v1/epics", json!({"repo": "acme/widgets", "issue": issue})).assert_ok().json();
    let path = format!("/v1/epics/{}", epic["id"]);
    let task = |id| json!({"id": id, "title": "Do it", "execution": "agent_suitable"});
    let plan = json!({"tasks": tasks.iter().map(task).collect::<Value>()});
    let revision = admin("PUT", &format!("{path}/plan"), plan).assert_ok().json()["revision"].take();
    admin("POST", &format!("{path}/approve"), json!({"revision": revision})).assert_ok();
    path
}
