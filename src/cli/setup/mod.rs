//! Getting an agent behind the proxy: `run`, `env`, `init`, `doctor` and `completions`.

mod doctor;
mod env;
mod host;
mod init;
mod run;

use std::io::Write;
use std::process::ExitCode;

use clap::CommandFactory;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a command in a sandbox whose only way out is a private proxy
    Run(Box<run::Args>),
    /// Print the environment for an agent's sandbox
    Env(env::Args),
    /// Write a commented policy to start from
    Init(init::Args),
    /// Check the CA, ports, store, upstream and tokens of a configuration
    Doctor(doctor::Args),
    /// Print a shell's completion script
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    #[command(subcommand, hide = true, name = run::STAGE)]
    Stage(run::Stage),
}

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Run(args) => run::run(*args),
        Command::Env(args) => env::run(args),
        Command::Init(args) => init::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Completions { shell } => completions(shell),
        Command::Stage(stage) => run::stage(stage),
    }
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    // The generator offers hidden commands too, and panics on a closed pipe.
    let all = super::Cli::command();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut cli = clap::Command::new("repogate").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli, "repogate", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

/// A line for the person at the terminal.
fn say(text: &str) {
    let _ = writeln!(std::io::stderr(), "repogate: {}", crate::text::printable(text));
}
