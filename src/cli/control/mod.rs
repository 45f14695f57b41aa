//! Commands that call the admin API.

mod agent;
pub mod client;
mod epic;
mod service;
pub mod table;

use std::process::ExitCode;

use client::Connection;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Plan issues; review, edit and approve their plans
    Epic {
        #[command(subcommand)]
        command: epic::Command,
        #[command(flatten)]
        connection: Connection,
    },
    /// List, pause and resume agents
    Agent {
        #[command(subcommand)]
        command: agent::Command,
        #[command(flatten)]
        connection: Connection,
    },
    /// Show the planning summary of a running proxy
    Status(Connection),
    /// List or follow what the control plane has done
    Events(service::Events),
    /// Print the configuration in force, without secrets
    Config(Connection),
    /// Make a running proxy read its configuration again
    Reload(Connection),
}

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Epic { command, connection } => epic::run(command, &connection.open()?),
        Command::Agent { command, connection } => agent::run(command, &connection.open()?),
        Command::Status(connection) => service::status(&connection.open()?),
        Command::Events(events) => service::events(&events),
        Command::Config(connection) => service::config(&connection.open()?),
        Command::Reload(connection) => service::reload(&connection.open()?),
    }
    .map(|()| ExitCode::SUCCESS)
}
