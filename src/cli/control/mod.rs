//! Commands for the control plane. All but `store` call the admin API.

mod agent;
pub mod client;
mod epic;
mod passes;
mod pauses;
mod service;
mod store;
pub mod table;

use std::process::ExitCode;

use client::Connection;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Plan issues; review, edit and approve their plans
    Epic {
        #[command(subcommand)]
        command: Box<epic::Command>,
        #[command(flatten)]
        connection: Connection,
    },
    /// List, pause and quarantine agents
    Agent {
        #[command(subcommand)]
        command: agent::Command,
        #[command(flatten)]
        connection: Connection,
    },
    /// Allow what a denial refused, once or for a time
    Grant(Box<passes::Grant>),
    /// Mint, list and revoke short-lived logins for sandboxes
    Credential {
        #[command(subcommand)]
        command: passes::Credential,
        #[command(flatten)]
        connection: Connection,
    },
    /// Deny the writes of one agent, those to one repository, or all
    Pause(pauses::Writes),
    /// Lift a pause
    Resume(pauses::Writes),
    /// List the pauses and quarantines in force
    Pauses(Connection),
    /// Show the planning summary of a running proxy
    Status(Connection),
    /// List the replicas that share a running proxy's store
    Replicas(Connection),
    /// Back up, restore and move the store
    Store(store::Args),
    /// List or follow what the control plane has done
    Events(service::Events),
    /// Print the configuration in force, without secrets
    Config(Connection),
    /// Make a running proxy read its configuration again
    Reload(Connection),
}

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Epic { command, connection } => epic::run(*command, &connection.open()?),
        Command::Agent { command, connection } => agent::run(command, &connection.open()?),
        Command::Grant(grant) => passes::grant(*grant),
        Command::Credential { command, connection } => passes::credential(command, &connection.open()?),
        Command::Pause(writes) => pauses::set("pause", writes),
        Command::Resume(writes) => pauses::set("resume", writes),
        Command::Pauses(connection) => pauses::list(&connection.open()?),
        Command::Status(connection) => service::status(&connection.open()?),
        Command::Replicas(connection) => service::replicas(&connection.open()?),
        Command::Store(args) => store::run(args),
        Command::Events(events) => service::events(&events),
        Command::Config(connection) => service::config(&connection.open()?),
        Command::Reload(connection) => service::reload(&connection.open()?),
    }
    .map(|()| ExitCode::SUCCESS)
}
