//! What a released version stored opens whole in every later one.
//!
//! `v1` is a state folder as the first format left it, with changes still in SQLite's write-ahead log.
//! It is never changed: a new format gets a folder of its own.
//! Its CA and tokens were made for this test, and guard nothing.
#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};
use support::{Ran, Rig, Setup};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/v1");

/// git keeps no file private, so the copy is made so.
fn copy(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy(&entry.path(), &target);
        } else {
            std::fs::copy(entry.path(), &target).unwrap();
            std::fs::set_permissions(target, PermissionsExt::from_mode(0o600)).unwrap();
        }
    }
}

fn opened() -> Rig {
    let setup = Setup::new(env!("CARGO_BIN_EXE_repogate"));
    copy(Path::new(FIXTURE), &setup.path("state"));
    // However old the folder gets, nothing in it is to be retired or replanned.
    setup.start(json!({"audit": {"max_age": "36500d"}, "governor": {"replan": {"enabled": false}}}))
}

#[test]
fn the_ca_and_the_admin_token_are_the_ones_that_were_stored() {
    let rig = opened();
    for name in ["ca.pem", "ca.key", "admin.token"] {
        assert_eq!(
            rig.read(&format!("state/{name}")),
            std::fs::read_to_string(Path::new(FIXTURE).join(name)).unwrap()
        );
    }
    rig.agent("read").get("api.github.com/repos/acme/widgets").assert_ok();
}

#[test]
fn plans_and_levers_are_whole_and_in_force() {
    let rig = opened();
    let epic = rig.admin("GET", "/v1/epics/1", Value::Null).assert_ok().json();
    let tasks: Vec<_> = epic["tasks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|task| json!([task["id"], task["title"], task["depends_on"]]))
        .collect();
    assert_eq!(tasks, [json!(["a", "Write it", []]), json!(["b", "Test it", ["a"]])]);
    let ready = rig.agent("prs").get("repogate.internal/v1/ready").assert_ok().json();
    assert_eq!(ready["tasks"].as_array().unwrap().iter().map(|task| &task["id"]).collect::<Vec<_>>(), ["b"]);

    let issues = "api.github.com/repos/acme/widgets/issues";
    rig.agent("issues").call("POST", issues, json!({"title": "x"})).assert_denied("paused");
    assert_eq!(rig.agent("merge").connect("api.github.com").err().unwrap().denied(), Some("paused"));
}

#[test]
fn the_log_verifies_answers_and_goes_on() {
    let rig = opened();
    rig.agent("read").get("api.github.com/repos/acme/secrets").assert_denied("repo-not-allowed");
    Ran::of(&mut rig.command(&["audit", "verify", "--config", "repogate.yaml"])).assert_ok();
    let query = [
        "audit",
        "--config",
        "repogate.yaml",
        "--json",
        "--since",
        "2027-01-01",
        "--reason",
        "branch-protected",
    ];
    let found = Ran::of(&mut rig.command(&query)).assert_ok().output;
    let record: Value = serde_json::from_str(found.lines().next().unwrap()).unwrap();
    assert_eq!(record["accesses"][0]["ref"]["name"], "refs/heads/main");
}
