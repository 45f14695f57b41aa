//! What a ref move contains, judged with real git behind the real binary.
#![cfg(test)]

mod force;
mod packs;
mod paths;
mod secrets;
#[path = "../support/mod.rs"]
mod support;
mod through_the_api;

use serde_json::{Value, json};
use support::{Rig, Sandbox};

const URL: &str = "https://github.com/acme/widgets.git";
const WORKFLOW: &str = ".github/workflows/ci.yml";
/// Full, shallow and partial.
const CLONES: [&str; 3] = ["--quiet", "--depth=1", "--filter=blob:none"];

/// With an agent, `person`, who may do what people do, and has put a workflow on the default branch.
fn rig(changes: Value) -> (Rig, Sandbox) {
    let setup = support::Setup::new(env!("CARGO_BIN_EXE_repogate"));
    let rights = json!({"mode": "maintain", "repos": ["acme/widgets"], "branches": ["**"], "allow": ["workflow.write", "ref.protected"]});
    setup.configure(json!({"agents": {"person": rights}}));
    let rig = setup.start(changes);
    let person = clone(&rig, "person", "--quiet");
    person.commit(WORKFLOW, "on: push\n");
    person.git("push origin HEAD:main").assert_ok();
    (rig, person)
}

fn clone(rig: &Rig, agent: &str, how: &str) -> Sandbox {
    let sandbox = rig.sandbox(agent);
    sandbox.git(&format!("clone {how} {URL} .")).assert_ok();
    sandbox
}

fn run(sandbox: &Sandbox, commands: &[&str]) {
    for command in commands {
        sandbox.git(command).assert_ok();
    }
}

fn token() -> String {
    format!("ghp_{}", "a1B2".repeat(9))
}
