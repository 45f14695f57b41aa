//! Which variables the command gets.

use std::ffi::OsString;

use anyhow::{Context, ensure};

use super::Tokens;
use crate::cli::one_agent::AGENT;
use crate::cli::sandbox::{PLACEHOLDER, Sandbox};
use crate::config::Config;

/// Of two entries with one name, the later counts.
pub type Environment = Vec<(OsString, OsString)>;

const HARMLESS: &str = "USER LOGNAME SHELL TERM TERM_PROGRAM COLORTERM NO_COLOR COLUMNS LINES LANG LANGUAGE TZ \
                        EDITOR VISUAL PAGER CI VIRTUAL_ENV JAVA_HOME GOROOT RUSTUP_HOME RUSTUP_TOOLCHAIN";
const HARMLESS_PREFIXES: [&str; 3] = ["LC_", "GIT_AUTHOR_", "GIT_COMMITTER_"];
const KEY_HOLDERS: [&str; 4] = ["SSH_AUTH_SOCK", "SSH_AGENT_PID", "GIT_ASKPASS", "SSH_ASKPASS"];

pub fn all_but(tokens: &Tokens) -> Environment {
    let is_secret = |name: &OsString, value: &OsString| {
        KEY_HOLDERS.iter().any(|holder| name == holder) || tokens.are_in(value.as_encoded_bytes())
    };
    std::env::vars_os().filter(|(name, value)| !is_secret(name, value)).collect()
}

/// By list, since any other variable may be a credential.
pub fn harmless(tokens: &Tokens) -> Environment {
    let is_listed = |name: &str| {
        HARMLESS.split(' ').any(|listed| listed == name)
            || HARMLESS_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    };
    all_but(tokens).into_iter().filter(|(name, _)| name.to_str().is_some_and(is_listed)).collect()
}

/// The values of `--env`.
pub fn asked_for(options: &[String], tokens: &Tokens) -> anyhow::Result<Environment> {
    let read = |option: &String| {
        let (name, value) = match option.split_once('=') {
            Some((name, value)) => (name, Some(value.into())),
            None => (option.as_str(), std::env::var_os(option)),
        };
        ensure!(!name.is_empty() && !tokens.are_in(name.as_bytes()), "--env: write NAME or NAME=VALUE");
        let value = value.with_context(|| format!("--env {name}: that variable is not set"))?;
        ensure!(
            !tokens.are_in(value.as_encoded_bytes()),
            "--env {name}: that would hand over the real token"
        );
        Ok((name.into(), value))
    };
    options.iter().map(read).collect()
}

pub fn for_proxy(
    mut sandbox: Sandbox,
    config: &Config,
) -> anyhow::Result<impl Iterator<Item = (OsString, OsString)>> {
    // No signing key is within reach.
    sandbox.git.extend(["commit.gpgSign", "tag.gpgSign"].map(|key| (key.into(), "false".into())));
    let mut variables = sandbox.environment(config, AGENT)?;
    if config.settings.github.copilot_token.is_some() {
        // Copilot's CLI looks at the prefix to tell which kind of token it has.
        variables.push(("COPILOT_GITHUB_TOKEN".into(), format!("github_pat_{PLACEHOLDER}")));
    }
    Ok(variables.into_iter().map(|(name, value)| (name.into(), value.into())))
}
