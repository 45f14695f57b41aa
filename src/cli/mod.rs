//! The commands.

mod audit;
mod control;
mod plan;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Turn an intent into an ordered plan of skills
    Plan(plan::Args),
    /// Query, follow, summarise and verify the audit log
    Audit(audit::Args),
    #[command(flatten)]
    Control(control::Command),
}

pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Plan(args) => plan::run(args),
        Command::Audit(args) => audit::run(args),
        Command::Control(command) => control::run(command),
    };
    outcome.unwrap_or_else(|error| {
        // `repogate … | head` is not a failure.
        if error.downcast_ref::<std::io::Error>().is_some_and(|e| e.kind() == ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        let _ = writeln!(std::io::stderr(), "repogate: {error:#}");
        ExitCode::FAILURE
    })
}
