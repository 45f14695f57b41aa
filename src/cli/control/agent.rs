//! `repogate agent`.

use serde_json::json;

use super::client::Client;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the agents
    List,
    /// Show an agent's rights, claims and pause
    Show { name: String },
    /// Deny an agent's writes until it is resumed; the built-in architect is `builtin`
    Pause {
        name: String,
        #[arg(long, default_value = "", hide_default_value = true)]
        reason: String,
    },
    /// Lift a pause
    Resume { name: String },
}

const COLUMNS: [(&str, &str); 6] = [
    ("NAME", "/name"),
    ("MODE", "/rights/mode"),
    ("NEEDS PLAN", "/rights/require_plan"),
    ("PAUSED", "/paused"),
    ("CLAIMS", "/claims"),
    ("REPOS", "/rights/repos"),
];

const FIELDS: [(&str, &str); 13] = [
    ("Agent", "/name"),
    ("Architect", "/is_architect"),
    ("Paused", "/paused"),
    ("Paused by", "/pause/by"),
    ("Reason", "/pause/reason"),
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
    };
    client.print(&agent, |table, agent| table.fields(agent, &FIELDS))
}
