//! The control plane: through the real binary, and in this process on a fake clock.
//!
//! With `REPOGATE_TEST_POSTGRES` set to a server's URL, the in-process tests keep their state there.

#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

mod admin_api;
mod architect;
mod claims;
mod commands;
mod labels;
mod mirror;
mod plane;
mod replan;
mod settings;
mod wire;

use serde_json::{Value, json};

const BINARY: &str = env!("CARGO_BIN_EXE_repogate");

/// A plan from "a b<a c<a,b": ids with their dependencies. Ids that start with `h` are for people.
fn plan(tasks: &str) -> Value {
    let task = |task: &str| {
        let (id, needs) = task.split_once('<').unwrap_or((task, ""));
        let execution = if id.starts_with('h') { "human_required" } else { "agent_suitable" };
        let needs: Vec<_> = needs.split_terminator(',').collect();
        json!({"id": id, "title": format!("Do {id}"), "execution": execution, "depends_on": needs})
    };
    json!({"tasks": tasks.split_whitespace().map(task).collect::<Value>()})
}

/// One field of every item, with spaces between.
fn each(items: &Value, key: &str) -> String {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    items.as_array().unwrap().iter().map(|item| text(&item[key])).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_refused(reply: support::Reply, status: u16, cause: &str) {
    assert_eq!(
        (reply.status, reply.header("content-type")),
        (status, Some("application/problem+json")),
        "{}",
        reply.text()
    );
    assert!(reply.json()["detail"].as_str().unwrap().contains(cause), "{}", reply.text());
}

fn gated() -> Value {
    json!({"mode": "prs", "repos": ["acme/widgets"], "require_plan": true})
}

fn watching() -> Value {
    json!({"acmm_level": 5, "planning": {"plan_from_label": true, "repos": ["Acme/Widgets"]}})
}
