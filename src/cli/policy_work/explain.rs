//! `repogate explain`.

use std::path::PathBuf;

use anyhow::{Context, anyhow, bail};

use super::{Report, open_log, row};
use crate::audit::{Id, Verdict};
use crate::cli::locate;
use crate::config::{from_yaml, read_text};
use crate::explain::{Circumstances, Explanation, Request, World, explain_record, explain_request};

const EXAMPLES: &str = "Examples:
  repogate explain 01a2b3c4d5e6f708192a3b4c5d6e
  repogate explain --agent worker PUT /repos/acme/widgets/pulls/7/merge
  repogate explain --agent worker push acme/widgets main
  repogate explain --agent worker graphql '{repository(owner:\"acme\",name:\"docs\"){id}}'
  repogate explain --agent worker POST https://api.anthropic.com/v1/messages";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A logged request's id, or with --agent a request: METHOD PATH, METHOD URL, graphql DOCUMENT,
    /// push REPO REF..., fetch REPO
    #[arg(required = true, value_name = "ID|REQUEST")]
    words: Vec<String>,
    /// The policy to judge by [default: $REPOGATE_CONFIG, repogate.yaml, or that of `serve --repo`]
    #[arg(long, short, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The folder that holds the log [default: the configuration's `state_dir`]
    #[arg(long, value_name = "DIR", conflicts_with = "agent")]
    state_dir: Option<PathBuf>,
    /// Who sends the request
    #[arg(long, short, value_name = "NAME")]
    agent: Option<String>,
    /// The request's body, or a GraphQL document's variables
    #[arg(long, visible_alias = "variables", value_name = "JSON|@FILE", requires = "agent")]
    body: Option<String>,
    /// What GitHub would say, in the form of a test file's `facts`
    #[arg(long, value_name = "YAML|@FILE", requires = "agent")]
    facts: Option<String>,
    /// A file that the pushed commits change; may be repeated
    #[arg(long = "file", value_name = "PATH", requires = "agent")]
    files: Vec<String>,
    /// Suppose that the agent holds a task of an approved plan
    #[arg(long, requires = "agent")]
    holds_task: bool,
    /// Exit with 1 unless the request is allowed
    #[arg(long)]
    exit_code: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub fn run(args: Args) -> anyhow::Result<Report> {
    let config = locate::config(args.config.as_deref(), args.state_dir.as_deref())?;
    let written = args.words.join(" ");
    let mut explanation = match &args.agent {
        Some(agent) => {
            let body = args.body.as_deref().map(given).transpose()?;
            let body =
                body.map(|text| serde_json::from_str(&text).context("--body is not JSON")).transpose()?;
            let world: Option<World> = args
                .facts
                .as_deref()
                .map(|facts| from_yaml(&given(facts)?).context("--facts"))
                .transpose()?;
            let request = Request::new(&written, body.as_ref())?.changing(&args.files);
            let circumstances = Circumstances::Supposed { holds_task: args.holds_task };
            explain_request(&config, agent.trim(), &request, &world.unwrap_or_default(), circumstances)?
        }
        None => {
            let id: Id = written.parse().map_err(|error| anyhow!("{error}; for a request, give --agent"))?;
            let mut log = open_log(&config, args.state_dir)?;
            match (log.find(id)?, log.damage().first()) {
                (Some(entry), _) => explain_record(&config, &entry.record, None)?,
                (None, Some(damage)) => bail!("{id} is not in what can be read of the log: {damage}"),
                (None, None) => bail!(
                    "the log has no record {id}; another replica may hold it, or retention has removed it"
                ),
            }
        }
    };
    if locate::is_served(&config) && explanation.mend.as_ref().is_some_and(|mend| !mend.changes.is_empty()) {
        let how = "this proxy reads no file: start it with --allow, --repo, --read-repo, --branch or --host for that";
        explanation.caveats.push(how.into());
    }
    Ok(Report {
        rows: rows(&explanation),
        json: serde_json::to_value(&explanation)?,
        is_negative: args.exit_code && explanation.ruling.verdict != Verdict::Allow,
        damage: Vec::new(),
    })
}

/// The text itself, or with `@` that of a file.
fn given(argument: &str) -> anyhow::Result<String> {
    argument.strip_prefix('@').map_or_else(|| Ok(argument.to_owned()), |file| read_text(file.as_ref()))
}

pub fn rows(explanation: &Explanation) -> Vec<Vec<String>> {
    let Explanation { request, ruling, policy, .. } = explanation;
    let mut rows = vec![row!["request", request]];
    if let Some(logged) = &explanation.logged {
        rows.push(row![
            "logged",
            format!("{} at {:.0}, under policy {}", logged.ruling, logged.time, logged.policy)
        ]);
    }
    rows.extend(explanation.steps.iter().map(|step| {
        row![
            step.stage,
            format!("{} {}: {}", if step.passed { "ok" } else { "NO" }, step.subject, step.detail)
        ]
    }));
    rows.push(row!["verdict", format!("{ruling}, under policy {policy}")]);
    rows.extend(ruling.message.iter().map(|message| row!["", message]));
    if let Some(mend) = &explanation.mend {
        for change in &mend.changes {
            let also = change.also.as_ref().map(|also| format!(" ({also})")).unwrap_or_default();
            rows.push(row!["to allow", format!("{change}{also}")]);
        }
        rows.extend(mend.obstacle.iter().map(|obstacle| row!["no mend", obstacle]));
    }
    if let Some(logged) = explanation.logged.as_ref().filter(|_| explanation.grantable) {
        rows.push(row!["or grant", format!("repogate grant {}", logged.id)]);
    }
    rows.extend(explanation.caveats.iter().map(|caveat| row!["caveat", caveat]));
    rows
}
