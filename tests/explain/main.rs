//! `repogate explain`, `replay` and `test`, and the alert rules and dashboard, against the real binary.

#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

mod against_the_proxy;
mod mends;
mod monitoring;
mod replay;
mod suites;
mod without_a_file;

use serde_json::Value;
use support::Setup;

const BINARY: &str = env!("CARGO_BIN_EXE_repogate");

struct Ran {
    code: i32,
    out: String,
    errors: String,
}

impl Ran {
    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("not JSON: {}{}", self.out, self.errors))
    }

    #[track_caller]
    fn assert_says(&self, code: i32, phrases: &[&str]) {
        let said = format!("{}{}", self.out, self.errors);
        assert_eq!(self.code, code, "{said}");
        phrases.iter().for_each(|phrase| assert!(said.contains(phrase), "no {phrase:?} in:\n{said}"));
    }
}

/// With no secret in its environment.
fn repogate(setup: &Setup, arguments: &[&str]) -> Ran {
    let output = setup.command(arguments).env_clear().output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code().unwrap(), out: text(output.stdout), errors: text(output.stderr) }
}
