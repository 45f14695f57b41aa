//! `repogate grant` and `repogate credential`.

use std::io::Write;

use anyhow::Context;
use http::Method;
use serde_json::{Value, json};

use super::client::{Client, Connection};
use super::table::cell;
use crate::audit::{Id, Period};
use crate::policy::{Action, Mode, Pattern, RepoName};

#[derive(clap::Args)]
#[command(subcommand_negates_reqs = true)]
pub struct Grant {
    #[command(subcommand)]
    command: Option<Manage>,
    /// The id that the denial showed
    #[arg(required = true)]
    denial: Option<Id>,
    /// For one request, which is the default; with --for, one request within that time
    #[arg(long)]
    once: bool,
    /// For any number of requests in this time: 15m, 2h. A clone needs this, being several requests
    #[arg(long = "for", value_name = "TIME")]
    period: Option<Period>,
    #[arg(long, default_value = "", hide_default_value = true)]
    reason: String,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
pub enum Manage {
    /// List those in force
    List {
        #[arg(long)]
        agent: Option<String>,
    },
    /// End one now
    Revoke { id: String },
}

#[derive(clap::Subcommand)]
pub enum Credential {
    /// Make a short-lived login with an agent's rights, or fewer
    Mint(Box<Mint>),
    #[command(flatten)]
    Manage(Manage),
}

#[derive(clap::Args)]
pub struct Mint {
    agent: String,
    /// How long it lasts: 15m, 2h [default: 1h]
    #[arg(long = "for", value_name = "TIME")]
    period: Option<Period>,
    /// Keep only those of the agent's actions that this mode has
    #[arg(long)]
    mode: Option<Mode>,
    /// Keep only this repository; can be repeated
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<Vec<RepoName>>,
    /// Write only branches that match; can be repeated
    #[arg(long, value_name = "PATTERN")]
    branch: Option<Vec<Pattern>>,
    /// Take an action away; can be repeated
    #[arg(long, value_name = "ACTION", value_delimiter = ',')]
    deny: Vec<Action>,
    #[arg(long, default_value = "", hide_default_value = true)]
    reason: String,
    /// Print only the secret, for a script
    #[arg(long, short, conflicts_with = "json")]
    quiet: bool,
}

const GRANT: [(&str, &str); 7] = [
    ("Grant", "/id"),
    ("Agent", "/agent"),
    ("Once", "/once"),
    ("Until", "/expires_at"),
    ("By", "/by"),
    ("Credential", "/credential"),
    ("Allows", "/allows"),
];

const CREDENTIAL: [(&str, &str); 8] = [
    ("Credential", "/id"),
    ("Agent", "/agent"),
    ("Until", "/expires_at"),
    ("Mode", "/mode"),
    ("Repositories", "/repos"),
    ("Branches", "/branches"),
    ("Denied", "/deny"),
    ("Reason", "/reason"),
];

pub fn grant(grant: Grant) -> anyhow::Result<()> {
    let client = grant.connection.open()?;
    if let Some(command) = grant.command {
        anyhow::ensure!(
            grant.denial.is_none() && grant.period.is_none() && !grant.once && grant.reason.is_empty(),
            "`list` and `revoke` go without a denial's id, --once, --for and --reason"
        );
        return command.run(&client, "grants", &GRANT);
    }
    let (once, ttl_s) = (grant.once.then_some(true), seconds(grant.period));
    let asked = json!({"denial": grant.denial, "once": once, "ttl_s": ttl_s, "reason": grant.reason});
    client.print(&client.post(&["grants"], asked)?, |table, made| table.fields(made, &GRANT))
}

pub fn credential(command: Credential, client: &Client) -> anyhow::Result<()> {
    let Mint { agent, period, mode, repo, branch, deny, reason, quiet } = match command {
        Credential::Manage(command) => return command.run(client, "credentials", &CREDENTIAL),
        Credential::Mint(mint) => *mint,
    };
    let asked = json!({"agent": agent, "ttl_s": seconds(period), "mode": mode, "repos": repo,
        "branches": branch, "deny": deny, "reason": reason});
    let minted = client.post(&["credentials"], asked)?;
    let secret = minted.get("secret").and_then(Value::as_str).context("the answer holds no secret")?;
    if quiet {
        return Ok(writeln!(std::io::stdout(), "{secret}")?);
    }
    client.print(&minted, |table, minted| {
        table.fields(minted, &CREDENTIAL);
        table.field(
            "Login, shown only now",
            &format!("{}:{}", cell(minted, "/agent"), cell(minted, "/secret")),
        );
    })
}

impl Manage {
    fn run(self, client: &Client, kind: &str, fields: &[(&str, &str)]) -> anyhow::Result<()> {
        match self {
            Self::List { agent } => {
                let all = client.list(&client.url(&[kind], &[("agent", agent)]), kind)?;
                client.print(&all.into(), |table, all| table.rows(all, fields))
            }
            Self::Revoke { id } => {
                let revoked = client.call(Method::DELETE, client.url(&[kind, id.trim()], &[]), None)?;
                client.print(&revoked, |table, revoked| table.field("Revoked", &cell(revoked, "/id")))
            }
        }
    }
}

fn seconds(period: Option<Period>) -> Option<u32> {
    period.map(|Period(length)| length.as_secs().try_into().unwrap_or(u32::MAX))
}
