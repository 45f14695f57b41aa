//! `repogate check`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;

use crate::config::{Config, check_logins};
use crate::proxy::Authority;
use crate::upstream::Upstream;

#[derive(clap::Args)]
pub struct Args {
    /// The configuration file
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    config: Option<PathBuf>,
    /// The same as --config [default: repogate.yaml]
    file: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let file = args.config.or(args.file).unwrap_or_else(|| "repogate.yaml".into());
    let config = Config::load(&file)?;
    Upstream::new(&config)?;
    if config.settings.ca.is_some() {
        let (certificate, key) = Authority::files(&config);
        Authority::load(&certificate, &key).context("ca")?;
    }
    // A policy is often checked where its secrets are not, such as in CI.
    let (mut secrets, mut unreadable) = (BTreeMap::new(), Vec::new());
    for (key, source) in config.secret_sources() {
        match config.secret(source) {
            Ok(secret) => drop(secrets.insert(key, secret)),
            Err(error) => unreadable.push(format!("{key}: {error:#}")),
        }
    }
    check_logins(&secrets, None)?;
    for warning in config.warnings().into_iter().chain(unreadable) {
        writeln!(std::io::stderr(), "warning: {}", crate::text::printable(&warning))?;
    }
    let mut out = std::io::stdout().lock();
    writeln!(out, "valid: policy {}", config.version)?;
    for (name, agent) in &config.policy.agents {
        writeln!(
            out,
            "  {name}: {} on {}, reads {}, branches {}",
            agent.mode,
            agent.repos,
            agent.read_repos,
            crate::text::printable(&agent.branches.to_string())
        )?;
    }
    Ok(ExitCode::SUCCESS)
}
