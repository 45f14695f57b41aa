//! Commands find the settings and the state of `serve --repo`.

use std::process::Command;

use serde_json::{Value, json};

use crate::BINARY;
use crate::support::{Agent, Process, Ran, Setup};

/// In a folder with no configuration.
fn command(setup: &Setup, arguments: &str) -> Command {
    std::fs::create_dir_all(setup.path("clone")).unwrap();
    let mut command = setup.command(&arguments.split(' ').collect::<Vec<_>>());
    command.current_dir(setup.path("clone")).env("XDG_STATE_HOME", setup.path("home"));
    command
}

fn said(setup: &Setup, arguments: &str) -> String {
    Ran::of(&mut command(setup, arguments)).assert_ok().output
}

/// Gives the id of a denial too.
fn serve(setup: &Setup, state: &str, more: &str) -> (Process, String) {
    let ports = "--listen 127.0.0.1:0 --admin-listen 127.0.0.1:0";
    let upstream = format!(
        "--upstream-ca ../upstream-ca.pem --connect-to api.github.com:443={}",
        setup.github.address()
    );
    let rights = "--repo acme/widgets --mode issues --branch fix/* --host *.models.test --deny issue.write";
    let process =
        Process::start(command(setup, &format!("serve {rights} {ports} {upstream}{more}"))).unwrap();
    let secret = setup.read(&format!("{state}/agent.secret"));
    let agent = Agent::new(process.proxy, "agent", secret.trim(), setup.read(&format!("{state}/ca.pem")));
    let denial = agent.get("api.github.com/repos/acme/design").assert_denied("repo-not-allowed");
    (process, denial.header("x-repogate-id").unwrap().to_owned())
}

#[test]
fn every_command_works_with_no_option() {
    let setup = Setup::new(BINARY);
    Ran::of(&mut command(&setup, "explain --agent agent fetch a/b")).assert_fails_saying(&["give --config"]);
    let (_process, id) = serve(&setup, "home/repogate", "");
    let explained = said(&setup, &format!("explain {id}"));
    for phrase in ["add acme/design to agents.agent.read_repos", "--read-repo", "going by the proxy"] {
        assert!(explained.contains(phrase), "{explained}");
    }
    setup.write("cases.yaml", "tests: [{agent: agent, request: fetch acme/widgets, expect: allow}]");
    setup.write("new.yaml", "agents: {agent: {secret: {env: UNSET}, repos: [acme/*]}}");
    for (arguments, phrase) in [
        ("test ../cases.yaml", "1 passed"),
        ("env agent --proxy 127.0.0.1:3128", "HTTPS_PROXY"),
        ("replay --config ../new.yaml", "1 newly allowed"),
        ("audit --verdict deny", &id),
        ("store backup ../backup", "epics"),
        (&format!("grant {id}"), "repo.read in acme/design"),
    ] {
        assert!(said(&setup, arguments).contains(phrase), "{arguments}");
    }
}

#[test]
fn a_state_folder_leads_to_the_very_policy_that_was_served_until_a_file_is() {
    let setup = Setup::new(BINARY);
    let (mut process, id) = serve(&setup, "state", " --state-dir ../state");
    let told: Value = said(&setup, &format!("explain {id} --state-dir ../state --json")).parse().unwrap();
    assert_eq!(json!([told["policy"], told["verdict"]]), json!([told["logged"]["policy"], "deny"]));
    said(&setup, "status --state-dir ../state");
    process.kill();
    let _with_a_file = setup.serve().unwrap();
    assert!(!setup.path("state/served.yaml").exists());
}

#[test]
fn the_log_is_that_of_the_file_in_this_folder() {
    let rig = Setup::new(BINARY).start(json!({"state_dir": "elsewhere"}));
    let head = Ran::of(rig.command(&["audit", "head"]).env("XDG_STATE_HOME", rig.path("home")));
    assert!(head.assert_ok().output.starts_with("0:"));
}
