//! The commands.

mod actions;
mod audit;
mod check;
mod control;
mod locate;
mod one_agent;
mod plan;
mod policy_work;
mod sandbox;
mod serve;
mod setup;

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
    /// Run the proxy and the admin port
    Serve(Box<serve::Args>),
    /// Validate a configuration file
    Check(check::Args),
    /// List the actions, and the modes that hold them
    Actions(actions::Args),
    /// Turn an intent into an ordered plan of skills
    Plan(plan::Args),
    /// Query, follow, summarise and verify the audit log
    Audit(audit::Args),
    #[command(flatten)]
    Control(control::Command),
    #[command(flatten)]
    PolicyWork(policy_work::Command),
    #[command(flatten)]
    Setup(setup::Command),
}

pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Serve(args) => serve::run(*args),
        Command::Check(args) => check::run(args),
        Command::Actions(args) => actions::run(args),
        Command::PolicyWork(command) => policy_work::run(command),
        Command::Setup(command) => setup::run(command),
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
