//! `init`, `env`, `doctor`, `completions`, the example policies, and what of `run` needs no bubblewrap.
//! `isolation.py` tests the rest.
#![cfg(test)]

mod doctor;
mod env;
mod init;
mod run;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;

use repogate::config::Config;
use support::{Ran, Setup};

fn setup() -> Setup {
    Setup::new(env!("CARGO_BIN_EXE_repogate"))
}

/// `line` is split at spaces.
fn repogate(setup: &Setup, line: &str) -> Ran {
    Ran::of(&mut command(setup, line))
}

fn command(setup: &Setup, line: &str) -> std::process::Command {
    let mut command = setup.command(&line.split(' ').collect::<Vec<_>>());
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", setup.path("home"));
    command
}

fn make_clone(setup: &Setup, origin: &str) {
    for arguments in [&["init", "--quiet"][..], &["remote", "add", "origin", origin]] {
        Ran::of(std::process::Command::new("git").args(arguments).current_dir(setup.path(""))).assert_ok();
    }
}

#[track_caller]
fn assert_says(output: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(output.contains(phrase), "{phrase:?} is not in:\n{output}");
    }
}

#[test]
fn every_example_policy_is_valid_and_draws_no_warning() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files_in = |folder| top.join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let examples = files_in("policy").filter(|file| file.extension().is_some_and(|ending| ending == "yaml"));
    let deployed = files_in("deploy").map(|folder| folder.join("repogate.yaml")).filter(|file| file.exists());
    let files: Vec<_> = examples.chain(deployed).collect();
    assert!(files.len() >= 8, "{files:?}");
    for file in files {
        assert_eq!(Config::load(&file).unwrap().warnings(), [""; 0], "{}", file.display());
    }
}

#[test]
fn completions_offer_what_help_does() {
    let setup = setup();
    for shell in ["bash", "Zsh", "fish"] {
        let script = repogate(&setup, &format!("completions {shell}")).assert_ok().output;
        assert_says(&script, &["doctor", "no-isolate", "kubernetes"]);
        assert!(!script.contains("run-stage"), "{shell}");
    }
}
