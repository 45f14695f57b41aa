//! `repogate test`.

use std::collections::btree_map::{BTreeMap, Entry};
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::json;

use super::{Report, explain, row};
use crate::cli::locate;
use crate::config::{Config, read_text};
use crate::explain::{CaseResult, Suite};

#[derive(clap::Args)]
pub struct Args {
    /// Files of requests and expected verdicts
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The policy to test [default: each file's `config`, or else as for `explain`]
    #[arg(long, short, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub fn run(args: Args) -> anyhow::Result<Report> {
    let (mut rows, mut failures, mut files) = (Vec::new(), Vec::new(), Vec::new());
    let (mut passed, mut failed) = (0, 0);
    let mut loaded = Loaded::new();
    for file in &args.files {
        let (policy, results) = run_file(file, args.config.as_deref(), &mut loaded)?;
        rows.push(row![format!("{}, under policy {policy}", file.display())]);
        for result in &results {
            let CaseResult { number, name, agent, expected, got, .. } = result;
            *if result.passed { &mut passed } else { &mut failed } += 1;
            rows.push(row![if result.passed { "ok" } else { "FAILED" }, number, agent, got, name]);
            if let Some(explanation) = &result.explanation {
                let heading = format!("{}: test {number} expected {expected}, and got {got}", file.display());
                failures.extend([Vec::new(), row![heading]].into_iter().chain(explain::rows(explanation)));
            }
        }
        files.push(json!({"file": file.to_string_lossy(), "policy": policy, "tests": results}));
    }
    rows.extend(failures.into_iter().chain([Vec::new(), row![format!("{passed} passed, {failed} failed")]]));
    let json = json!({"passed": passed, "failed": failed, "files": files});
    Ok(Report { rows, json, is_negative: failed > 0, damage: Vec::new() })
}

/// By the file that was named, since many suites may test one policy.
type Loaded = BTreeMap<Option<PathBuf>, Config>;

/// Also gives the policy's version.
fn run_file(
    file: &Path,
    config: Option<&Path>,
    loaded: &mut Loaded,
) -> anyhow::Result<(String, Vec<CaseResult>)> {
    let name = || file.display().to_string();
    let suite = Suite::parse(&read_text(file)?).with_context(name)?;
    let named = suite.config.as_ref().map(|config| file.with_file_name("").join(config));
    let config = match loaded.entry(config.map(PathBuf::from).or(named)) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(new) => {
            let config = locate::config(new.key().as_deref(), None)?;
            new.insert(config)
        }
    };
    Ok((config.version.clone(), suite.run(config).with_context(name)?))
}
