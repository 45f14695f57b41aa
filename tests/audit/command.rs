use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::common::*;
use crate::support::{Ran, run};

fn command(state: &State, arguments: &str) -> Command {
    let config = state.0.path().join("repogate.yaml");
    std::fs::write(&config, "state_dir: .\nagents: {worker: {secret: {env: UNSET}}}").unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_repogate"));
    command.arg("audit").args(arguments.split_whitespace()).arg("--config").arg(config);
    command
}

fn audit(state: &State, arguments: &str) -> Ran {
    Ran::of(&mut command(state, arguments))
}

fn seq_of(line: &str) -> u64 {
    serde_json::from_str::<Value>(line).unwrap()["seq"].as_u64().unwrap()
}

#[test]
fn a_table_shows_the_latest_and_an_export_everything() {
    let denied = denial(99, "ann", "acme/secrets");
    let state = State::with(&[&reads(59), std::slice::from_ref(&denied)]);
    let table = audit(&state, "").assert_ok().output;
    assert_eq!(table.lines().filter(|line| line.starts_with("2026-03-01")).count(), 50);
    assert!(table.contains("the last 50") && table.contains("deny repo-not-allowed  403"), "{table}");
    let listed =
        |arguments| audit(&state, arguments).assert_ok().output.lines().map(seq_of).collect::<Vec<_>>();
    assert_eq!(listed("--format JSON").len(), 60);
    assert_eq!(listed("--json -n 3"), [58, 59, 60]);
    assert_eq!(listed("--json -n 3 --reverse"), [60, 59, 58]);
    assert_eq!(listed(&format!("--json --id {}", denied.id)), [60]);
    let summary = audit(&state, "summary --repo acme/secrets").assert_ok().output;
    assert!(summary.contains("0 allowed, 1 denied"), "{summary}");
}

#[test]
fn mistakes_are_named() {
    let state = State::with(&[&reads(1)]);
    audit(&state, "--reason mode-to-low").assert_fails_saying(&["did you mean `mode-too-low`"]);
    audit(&state, "--since yesterday").assert_fails_saying(&["is not a time"]);
    audit(&state, "--agent ann summary").assert_fails_saying(&["filters go after `summary`"]);
    assert!(audit(&state, "--action pr.merg").assert_ok().output.contains("--action pr.merge?"));
    audit(&State::new(), "verify").assert_fails_saying(&["no audit log"]);
}

#[test]
fn verify_fails_with_the_record_its_file_and_its_line() {
    let state = State::with(&[&reads(2), &reads(3)]);
    let head = audit(&state, "head").assert_ok().output;
    let report = audit(&state, &format!("verify --anchor {head}")).assert_ok().output;
    assert_eq!(report, format!("ok: 5 records, up to head {head}"));
    state.edit(|lines| lines[1] = lines[1].replace("GET", "PUT"));
    audit(&state, "verify").assert_fails_saying(&["record 4 was edited (0000000000000003.jsonl, line 2)"]);
    audit(&state, "verify --json").assert_fails_saying(&[r#""seq":4,"fault":"edited""#]);
}

#[test]
fn follow_goes_on_from_the_latest_and_ends_with_its_reader() {
    let state = State::with(&[&reads(5)]);
    let log = state.open();
    let mut child = command(&state, "--follow -n 1 --json").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert_eq!(seq_of(&lines.next().unwrap().unwrap()), 5);
    run(log.commit(&denial(9, "a", "a/b"))).unwrap();
    assert_eq!(seq_of(&lines.next().unwrap().unwrap()), 6);
    drop(lines);
    let status = crate::support::eventually("the command to end", || {
        log.append(&denial(9, "a", "a/b")).unwrap();
        child.try_wait().unwrap()
    });
    assert!(status.success());
}
