//! `repogate actions`.

use std::io::Write;
use std::process::ExitCode;

use strum::IntoEnumIterator;

use crate::policy::{Action, ActionSet, Mode};

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON in place of a table
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let modes = |action| {
        Mode::iter()
            .filter(|mode| ActionSet::of_mode(*mode).contains(action))
            .map(Into::into)
            .collect::<Vec<&str>>()
    };
    let mut out = tabwriter::TabWriter::new(std::io::stdout().lock());
    if args.json {
        let row = |action: Action| serde_json::json!({"action": action, "modes": modes(action), "summary": action.summary()});
        writeln!(out, "{:#}", Action::iter().map(row).collect::<serde_json::Value>())?;
    } else {
        writeln!(out, "ACTION\tMODES\tWHAT IT ALLOWS")?;
        for action in Action::iter() {
            let held =
                if action.mode().is_some() { modes(action).join(" ") } else { "none: only `allow`".into() };
            writeln!(out, "{action}\t{held}\t{}", action.summary())?;
        }
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}
