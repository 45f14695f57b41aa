//! `repogate status`, `replicas`, `events`, `config` and `reload`.

use std::io::Write;

use serde_json::json;

use super::client::{Client, Connection};
use crate::plans::EpicId;
use crate::text::printable_json;

#[derive(clap::Args)]
pub struct Events {
    /// Only this epic's
    #[arg(long)]
    epic: Option<EpicId>,
    /// Print events as they happen, from now on
    #[arg(long, short)]
    follow: bool,
    #[command(flatten)]
    connection: Connection,
}

pub fn status(client: &Client) -> anyhow::Result<()> {
    let fields = [
        ("Active", "/active"),
        ("In review", "/review"),
        ("Queued", "/queued"),
        ("Stuck", "/stuck"),
        ("Escalated", "/escalated"),
        ("Closed", "/closed"),
        ("Claims", "/claims"),
        ("Architect", "/architect"),
        ("Architect paused", "/architect_paused"),
        ("Notice", "/notice"),
    ];
    client.print(&client.get(&["planning"])?, |table, summary| table.fields(summary, &fields))
}

pub fn replicas(client: &Client) -> anyhow::Result<()> {
    let columns =
        [("NAME", "/name"), ("LEADS", "/leads"), ("STORE VERSION", "/version"), ("POLICY", "/policy")];
    client.print(&client.get(&["replicas"])?, |table, fleet| {
        table.rows(fleet.get("replicas").unwrap_or_default(), &columns);
        table.gap();
        table.fields(fleet, &[("Cut off", "/cut_off")]);
    })
}

pub fn events(events: &Events) -> anyhow::Result<()> {
    let columns = [
        ("TIME", "/at"),
        ("EVENT", "/kind"),
        ("BY", "/by"),
        ("EPIC", "/epic"),
        ("TASK", "/task"),
        ("AGENT", "/agent"),
        ("DETAIL", "/detail"),
    ];
    let (client, query) = (events.connection.open()?, [("epic", events.epic.map(|id| id.to_string()))]);
    if !events.follow {
        let all = client.list(&client.url(&["events"], &query), "events")?;
        return client.print(&all.into(), |table, all| table.rows(all, &columns));
    }
    client.follow(client.url(&["events", "stream"], &query), |event| match client.json {
        true => Ok(writeln!(std::io::stdout(), "{}", printable_json(&event.to_string()))?),
        false => client.print(&event, |table, event| table.row(event, &columns)),
    })
}

pub fn config(client: &Client) -> anyhow::Result<()> {
    client.print_document(&client.get(&["config"])?)
}

pub fn reload(client: &Client) -> anyhow::Result<()> {
    let fields = [("Policy", "/version"), ("Warnings", "/warnings")];
    client.print(&client.post(&["reload"], json!({}))?, |table, config| table.fields(config, &fields))
}
