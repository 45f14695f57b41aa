//! Finding a proxy's settings for a command that was given no `--config`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::admin::SERVED_FILE;
use crate::cli::one_agent::nearest_state_dir;
use crate::config::Config;
use crate::text::printable;

const USUAL_FILE: &str = "repogate.yaml";

/// The first of: `named`; the settings that `serve --repo` or `run` left in `state_dir`; `$REPOGATE_CONFIG`;
/// `repogate.yaml`; and without a `state_dir`, the settings of `serve --repo` in its usual folder.
pub fn any_config(named: Option<&Path>, state_dir: Option<&Path>) -> anyhow::Result<Option<Config>> {
    let existing = |file: PathBuf| file.exists().then_some(file);
    let file = (named.map(PathBuf::from))
        .or_else(|| [SERVED_FILE, USUAL_FILE].iter().find_map(|name| existing(state_dir?.join(name))))
        .or_else(|| std::env::var_os("REPOGATE_CONFIG").filter(|file| !file.is_empty()).map(PathBuf::from))
        .or_else(|| existing(USUAL_FILE.into()))
        .or_else(|| state_dir.is_none().then(served_state_dir)?.map(|folder| folder.join(SERVED_FILE)));
    file.map(|file| Config::load(&file)).transpose()
}

pub fn config(named: Option<&Path>, state_dir: Option<&Path>) -> anyhow::Result<Config> {
    let config = any_config(named, state_dir)?
        .context("there is no repogate.yaml here, and no proxy has run with --repo; give --config FILE")?;
    if named.or(state_dir).is_none() && is_served(&config) {
        tell_of_served(&config.state_dir());
    }
    Ok(config)
}

pub fn state_dir(named: Option<&Path>, config: Option<&Config>) -> PathBuf {
    named.map(PathBuf::from).or(config.map(Config::state_dir)).unwrap_or_else(nearest_state_dir)
}

/// That of `serve --repo`, if it has run.
pub fn served_state_dir() -> Option<PathBuf> {
    Some(nearest_state_dir()).filter(|folder| folder.join(SERVED_FILE).exists())
}

/// Whether these are the settings of a proxy that reads no file.
pub fn is_served(config: &Config) -> bool {
    config.file.as_ref().is_some_and(|file| file.ends_with(SERVED_FILE))
}

/// A command that is run in the wrong folder must not answer for another proxy unnoticed.
pub fn tell_of_served(state_dir: &Path) {
    let folder = printable(&state_dir.to_string_lossy());
    let _ = writeln!(std::io::stderr(), "repogate: going by the proxy that ran with --repo, in {folder}");
}
