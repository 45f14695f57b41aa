//! `repogate explain`, `replay` and `test`. They read files only: no proxy, network or secret.

mod explain;
mod replay;
mod test;

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use crate::audit::Reader;
use crate::config::Config;
use crate::text::{printable, printable_json};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show each step to a verdict, and the smallest change that would allow the request
    Explain(Box<explain::Args>),
    /// Show which logged decisions a new policy would change
    Replay(Box<replay::Args>),
    /// Check a policy against files of requests and expected verdicts
    Test(test::Args),
}

/// What a command has to say.
struct Report {
    /// Rows for a terminal. Cells are made printable and lined up.
    rows: Vec<Vec<String>>,
    json: serde_json::Value,
    /// Whether the exit code is to be 1.
    is_negative: bool,
    /// Parts of the log that could not be read.
    damage: Vec<String>,
}

/// As with `diff`, 1 is an answer and 2 is the lack of one.
pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    let (as_json, report) = match command {
        Command::Explain(args) => (args.json, explain::run(*args)),
        Command::Replay(args) => (args.json, replay::run(*args)),
        Command::Test(args) => (args.json, test::run(args)),
    };
    Ok(match report.and_then(|report| report.print(as_json)) {
        Ok(is_negative) => u8::from(is_negative).into(),
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "repogate: {}", printable(&format!("{error:#}")));
            2.into()
        }
    })
}

impl Report {
    fn print(self, as_json: bool) -> anyhow::Result<bool> {
        let mut out = tabwriter::TabWriter::new(std::io::stdout().lock());
        let line = |row: &Vec<String>| row.iter().map(|cell| printable(cell)).collect::<Vec<_>>().join("\t");
        let text = if as_json {
            printable_json(&format!("{:#}", self.json)).into_owned()
        } else {
            self.rows.iter().map(line).collect::<Vec<_>>().join("\n")
        };
        // A reader that leaves early must not turn a failure into a success.
        match writeln!(out, "{text}").and_then(|()| out.flush()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => return Err(error.into()),
            _ => {}
        }
        anyhow::ensure!(
            self.damage.is_empty(),
            "records may be missing, so run `repogate audit verify`: {}",
            self.damage.join("; ")
        );
        Ok(self.is_negative)
    }
}

fn open_log(config: &Config, state_dir: Option<PathBuf>) -> anyhow::Result<Reader> {
    let folder = state_dir.unwrap_or_else(|| config.state_dir()).join("audit");
    anyhow::ensure!(
        folder.try_exists()?,
        "there is no audit log in {}: give the --state-dir of a proxy that has run",
        folder.display()
    );
    Ok(Reader::new(&folder))
}

macro_rules! row {
    ($($cell:expr),*) => { vec![$($cell.to_string()),*] };
}
use row;
