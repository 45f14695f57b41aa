//! Operators' levers and questions, through the real binary: on open connections, and across a crash.

#![cfg(test)]

#[path = "../proxy/relay.rs"]
#[allow(dead_code, reason = "only its pipe is used here")]
mod relay;
#[path = "../support/mod.rs"]
mod support;

mod credentials;
mod grants;
mod pauses;
mod questions;

use serde_json::{Value, json};
use support::{Agent, Ran, Reply, Rig};

const WIDGETS_API: &str = "api.github.com/repos/acme/widgets";

fn rig_with(changes: Value) -> Rig {
    Rig::start(env!("CARGO_BIN_EXE_repogate"), changes)
}

fn rig() -> Rig {
    rig_with(json!({}))
}

/// `arguments` are split at spaces.
fn repogate(rig: &Rig, arguments: &str) -> Ran {
    Ran::of(&mut rig.command(&arguments.split(' ').collect::<Vec<_>>()))
}

#[track_caller]
fn get(rig: &Rig, path: &str) -> Value {
    rig.admin("GET", path, Value::Null).assert_ok().json()
}

#[track_caller]
fn post(rig: &Rig, path: &str, body: Value) -> Value {
    rig.admin("POST", path, body).assert_ok().json()
}

fn comment(agent: &Agent, repo: &str) -> Reply {
    agent.call(
        "POST",
        &format!("api.github.com/repos/acme/{repo}/issues/1/comments"),
        json!({"body": "Hello"}),
    )
}

#[track_caller]
fn denial(reply: Reply, reason: &str) -> String {
    reply.assert_denied(reason).header("x-repogate-id").unwrap().to_owned()
}

#[track_caller]
fn assert_refused(reply: Reply, status: u16, cause: &str) {
    assert_eq!(reply.status, status, "{reply:?}");
    assert!(reply.json()["detail"].as_str().unwrap().contains(cause), "{cause:?} is not in {reply:?}");
}

/// One field of each record that matches, the oldest first.
fn logged(rig: &Rig, filter: &str, key: &str) -> Vec<String> {
    let page = get(rig, &format!("/v1/audit?order=oldest&{filter}"));
    page["records"].as_array().unwrap().iter().map(|it| it[key].as_str().unwrap_or("").to_owned()).collect()
}
