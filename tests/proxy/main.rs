//! Drives the real binary over TLS against an in-process fake GitHub. Needs only cargo and git.

#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

mod cases;
mod relay;

mod app_tokens;
mod branches;
mod budgets;
mod certificates;
mod commands;
mod copilot;
mod credentials;
mod enterprise;
mod every_operation;
mod fake_github;
mod forks;
mod git;
mod host_rules;
mod identity;
mod labels;
mod lifecycle;
mod look_ups;
mod modes;
mod monitoring;
mod organisations;
mod other_hosts;
mod public_reads;
mod quarantine;
mod schema_walks;
mod scope;
mod screening;
mod search;
mod secrets;
mod storage;
mod streaming;
mod tunnels;

use serde_json::{Value, json};
use support::{Rig, Server, Setup};

const REPOGATE: &str = env!("CARGO_BIN_EXE_repogate");
const WIDGETS_API: &str = "api.github.com/repos/acme/widgets";

fn setup() -> Setup {
    Setup::new(REPOGATE)
}

/// One agent for each mode, named after it and confined to acme/widgets.
fn rig() -> Rig {
    rig_with(json!({}))
}

fn rig_with(changes: Value) -> Rig {
    setup().start(changes)
}

/// The `upstream` settings that send one host and port to a test's own server.
fn routing(target: &str, server: &Server) -> Value {
    json!({"connect_to": {target: server.address}})
}
