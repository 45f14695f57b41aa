//! `repogate init`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::{host, say};
use crate::appliance::state_folder::{self, PUBLIC};
use crate::cli::sandbox::shell_quoted;
use crate::config::Config;
use crate::policy::{Mode, RepoPattern};

const TEMPLATE: &str = include_str!("../../../policy/starter.yaml");

#[derive(clap::Args)]
pub struct Args {
    /// The file to write
    #[arg(long, value_name = "FILE", default_value = "repogate.yaml")]
    config: PathBuf,
    /// A repository that the agent may work on; repeat for more [default: this clone's origin]
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Vec<RepoPattern>,
    /// read, issues, prs, merge or maintain
    #[arg(long, default_value_t)]
    mode: Mode,
    /// Replace the file if it is there
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let file = std::path::absolute(&args.config)?;
    let is_free = args.force || file.symlink_metadata().is_err();
    ensure!(is_free, "{} is already there; give --force to replace it", args.config.display());
    let mut repos: Vec<_> = args.repo.iter().map(|repo| repo.0.as_str().to_owned()).collect();
    if repos.is_empty() {
        repos.extend(host::origin(&Default::default()).map(|repo| repo.to_string()));
    }
    let text = TEMPLATE.replacen("mode: read", &format!("mode: {}", args.mode), 1).replacen(
        "[acme/widgets]",
        &serde_json::to_string(&repos)?,
        1,
    );

    let state = Config::parse(&text, file.parent().unwrap_or(Path::new("/")))?.state_dir();
    if !state.exists() {
        state_folder::create(&state)?;
        state_folder::write(&state.join(".gitignore"), "*\n", PUBLIC)?;
    }
    state_folder::token(&state.join("worker.secret"), "rgs").context("the agent's secret")?;
    state_folder::write(&file, &text, PUBLIC)?;

    if repos.is_empty() {
        say("no --repo was given and no origin on GitHub was found, so fill in `repos`");
    }
    let named = shell_quoted(&args.config.display().to_string());
    writeln!(
        std::io::stdout(),
        "Wrote {named}. Keep the folder `state` beside it out of every sandbox. With GITHUB_TOKEN set:\n\n  \
         repogate doctor --config {named}\n  repogate serve --config {named}\n  repogate env worker --config {named}"
    )?;
    Ok(ExitCode::SUCCESS)
}
