//! `repogate pause`, `resume` and `pauses`.

use serde_json::{Value, json};

use super::client::{Client, Connection};
use crate::policy::RepoName;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("whose").required(true))]
pub struct Writes {
    /// Of every agent, to every repository
    #[arg(long, group = "whose")]
    all: bool,
    /// To this repository
    #[arg(long, group = "whose", value_name = "OWNER/NAME")]
    repo: Option<RepoName>,
    /// Of this agent
    #[arg(long, group = "whose", value_name = "NAME")]
    agent: Option<String>,
    #[arg(long, default_value = "", hide_default_value = true)]
    reason: String,
    #[command(flatten)]
    connection: Connection,
}

/// `verb` is `pause` or `resume`.
pub fn set(verb: &str, Writes { all, repo, agent, reason, connection }: Writes) -> anyhow::Result<()> {
    let client = connection.open()?;
    match agent {
        Some(agent) => client.post(&["agents", agent.trim(), verb], json!({"reason": reason}))?,
        None => client.post(&[verb], json!({"all": all, "repo": repo, "reason": reason}))?,
    };
    list(&client)
}

pub fn list(client: &Client) -> anyhow::Result<()> {
    client.print(&client.get(&["pauses"])?, |table, pauses| {
        let all = pauses.get("all").filter(|pause| !pause.is_null());
        let mut rows: Vec<_> =
            all.iter().map(|pause| json!({"what": "all writes", "pause": pause})).collect();
        for (key, what) in [("repos", "writes to"), ("agents", "writes of"), ("quarantined", "everything of")]
        {
            for (name, pause) in pauses.get(key).and_then(Value::as_object).into_iter().flatten() {
                rows.push(json!({"what": format!("{what} {name}"), "pause": pause}));
            }
        }
        let columns = [
            ("HELD BACK", "/what"),
            ("SINCE", "/pause/at"),
            ("BY", "/pause/by"),
            ("REASON", "/pause/reason"),
        ];
        if rows.is_empty() { table.field("Held back", "nothing") } else { table.rows(&rows.into(), &columns) }
    })
}
