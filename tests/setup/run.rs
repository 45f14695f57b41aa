use std::process::Command;

use crate::support::github::TOKEN;
use crate::support::{Ran, Setup};
use crate::{assert_says, command, make_clone, setup};

fn run(setup: &Setup, options: &str, script: &str) -> Command {
    let mock = setup.github.address();
    let routes = format!("--connect-to github.com:443={mock} --connect-to api.github.com:443={mock}");
    let mut run = command(setup, &format!("run {routes} --upstream-ca upstream-ca.pem {options}"));
    run.args(["--", "/bin/sh", "-c", script]).env("GIT_SSH_COMMAND", "false");
    run
}

#[test]
fn it_confines_to_the_origin_and_ends_with_the_denials() {
    let setup = setup();
    make_clone(&setup, "git@github.com:acme/widgets.git");
    let script = "env; git fetch origin || exit 1; for n in 1 2; do git ls-remote https://github.com/acme/secrets; done; exit 7";
    let ended = run(&setup, "--no-isolate --host models.test", script).env("COPY", TOKEN).output().unwrap();
    let said = String::from_utf8_lossy(&ended.stderr);
    assert_eq!(ended.status.code(), Some(7), "{said}");
    assert_says(&said, &["not isolated", "2 denied", "2 × repo-not-allowed", "acme/secrets"]);
    assert!(!String::from_utf8_lossy(&ended.stdout).contains(TOKEN));

    let folder = said.trim_end().rsplit(' ').next().unwrap();
    let mut kept: Vec<_> =
        std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    kept.sort();
    assert_eq!(kept, ["audit", "repogate.yaml"]);
    assert_says(&crate::repogate(&setup, &format!("audit --state-dir {folder}")).output, &["acme/secrets"]);
}

#[test]
fn where_it_cannot_go_on_it_says_why_and_runs_nothing() {
    let setup = setup();
    for (options, phrases) in [
        ("--repo acme/widgets", &["cannot isolate", "--no-isolate"][..]),
        ("--no-isolate", &["--repo OWNER/NAME"]),
        ("--no-isolate --repo a/b --env GITHUB_TOKEN", &["real token"]),
        ("--no-isolate --repo a/b --env UNSET", &["UNSET", "not set"]),
        ("--no-isolate --repo a/b --allow copilot.use", &["COPILOT_GITHUB_TOKEN"]),
        (
            &format!("--no-isolate --repo a/b --listen {}", setup.github.address()),
            &["did not start", "listen"],
        ),
    ] {
        Ran::of(run(&setup, options, ": >ran").env("PATH", "/nowhere")).assert_fails_saying(phrases);
        assert!(!setup.path("ran").exists(), "{options}");
    }
}
