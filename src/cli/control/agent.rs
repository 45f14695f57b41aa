//! `repogate agent`.

use serde_json::{Value, json};

use super::client::Client;
use super::table::cell;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the agents
    List,
    /// Show an agent's rights, claims, budget and levers
    Show { name: String },
    /// Deny an agent's writes until it is resumed; the built-in architect is `builtin`
    Pause {
        name: String,
        #[arg(long, default_value = "", hide_default_value = true)]
        reason: String,
    },
    /// Lift a pause
    Resume { name: String },
    /// Deny an agent everything, and close its connections
    Quarantine {
        name: String,
        #[arg(long, default_value = "", hide_default_value = true)]
        reason: String,
    },
    /// Lift a quarantine
    Unquarantine { name: String },
}

const COLUMNS: [(&str, &str); 7] = [
    ("NAME", "/name"),
    ("MODE", "/rights/mode"),
    ("NEEDS PLAN", "/rights/require_plan"),
    ("PAUSED", "/paused"),
    ("QUARANTINED BY", "/quarantine/by"),
    ("CLAIMS", "/claims"),
    ("REPOS", "/rights/repos"),
];

const FIELDS: [(&str, &str); 21] = [
    ("Agent", "/name"),
    ("Architect", "/is_architect"),
    ("Paused", "/paused"),
    ("Paused by", "/pause/by"),
    ("Reason", "/pause/reason"),
    ("Quarantined by", "/quarantine/by"),
    ("Because", "/quarantine/reason"),
    ("Minted credentials", "/credentials"),
    ("Budget of requests", "/budget/requests"),
    ("Requests used", "/budget/used/requests"),
    ("Budget of writes", "/budget/writes"),
    ("Writes used", "/budget/used/writes"),
    ("Budget resets", "/budget/used/resets_at"),
    ("Claims", "/claims"),
    ("Mode", "/rights/mode"),
    ("Needs a plan", "/rights/require_plan"),
    ("Repositories", "/rights/repos"),
    ("Reads", "/rights/read_repos"),
    ("Branches", "/rights/branches"),
    ("Hosts", "/rights/hosts"),
    ("Actions", "/rights/actions"),
];

pub fn run(command: Command, client: &Client) -> anyhow::Result<()> {
    let agent = match command {
        Command::List => {
            let agents = client.list(&client.url(&["agents"], &[]), "agents")?;
            return client.print(&agents.into(), |table, agents| table.rows(agents, &COLUMNS));
        }
        Command::Show { name } => client.get(&["agents", name.trim()])?,
        Command::Pause { name, reason } => {
            client.post(&["agents", name.trim(), "pause"], json!({"reason": reason}))?
        }
        Command::Resume { name } => client.post(&["agents", name.trim(), "resume"], json!({}))?,
        Command::Quarantine { name, reason } => {
            client.post(&["agents", name.trim(), "quarantine"], json!({"reason": reason}))?
        }
        Command::Unquarantine { name } => client.post(&["agents", name.trim(), "unquarantine"], json!({}))?,
    };
    client.print(&agent, |table, agent| {
        table.fields(agent, &FIELDS);
        for grant in agent.get("grants").and_then(Value::as_array).into_iter().flatten() {
            table.field("Granted", &format!("{}: {}", cell(grant, "/id"), cell(grant, "/allows")));
        }
    })
}
