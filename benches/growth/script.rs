//! Reads `script.txt`, which says how it is written.

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::scene::Input;

pub struct Step {
    /// The inputs that its job grows with.
    pub job: Vec<Input>,
    pub line: &'static str,
}

pub fn steps() -> Result<Vec<Step>> {
    let step = |text: &'static str| {
        let (line, job) = text.split_once(" # ").unwrap_or((text, ""));
        let input =
            |name| Input::from_str(name, false).ok().with_context(|| format!("{text}: no input {name}"));
        Ok(Step { job: job.split_whitespace().map(input).collect::<Result<_>>()?, line: line.trim() })
    };
    include_str!("script.txt")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(step)
        .collect()
}
