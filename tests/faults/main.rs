//! The real binary past its limits, and among neighbours that fail. See docs/reliability.md.

#![cfg(test)]

#[path = "../proxy/cases.rs"]
#[allow(dead_code, reason = "only its short way to write requests is used here")]
mod cases;
#[path = "../proxy/relay.rs"]
#[allow(dead_code, reason = "shared with the proxy's tests")]
mod relay;
#[path = "../support/mod.rs"]
mod support;

mod machine;
mod raw_origin;

mod caches;
mod clients;
mod clock;
mod crashes;
mod exhaustion;
mod github;
mod push_limits;
mod reloads;
mod request_limits;
mod shares;
mod tokens;

use serde_json::{Value, json};
use support::{Ran, Reply, Rig, Setup};

const WIDGETS_API: &str = "api.github.com/repos/acme/widgets";

/// `REPOGATE_TEST_BINARY` names another binary to try, such as a release build.
fn setup() -> Setup {
    Setup::new(std::env::var("REPOGATE_TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_repogate").into()))
}

fn rig() -> Rig {
    setup().start(json!({}))
}

/// A rig that reaches a test's own server in place of one of GitHub's hosts.
fn rig_routing(host: &str, address: std::net::SocketAddr) -> Rig {
    setup().start(json!({"upstream": {"connect_to": {format!("{host}:443"): address}}}))
}

#[track_caller]
fn assert_serving(rig: &Rig) {
    rig.agent("read").get(WIDGETS_API).assert_ok();
}

/// The answer names what is too large, and the limit.
#[track_caller]
fn assert_over(reply: Reply, what: &str, limit: usize) {
    let text = reply.assert_denied("too-large").text();
    assert!(text.contains(what) && text.contains(&format!("limit of {limit}")), "{what}, {limit}: {text}");
}

/// The records that `repogate audit` finds, in a log that must verify.
fn verified_records(rig: &Rig, filters: &[&str]) -> Vec<Value> {
    let audit = |arguments: &[&str]| {
        Ran::of(rig.command(&["audit", "--state-dir", "state"]).args(arguments)).assert_ok().output
    };
    audit(&["verify"]);
    audit(&[&["--json"], filters].concat()).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
