//! `repogate replay`.

use std::ops::ControlFlow;
use std::path::PathBuf;

use jiff::Timestamp;

use super::{Report, open_log, row};
use crate::audit::{Filter, Order};
use crate::cli::locate;
use crate::config::Config;
use crate::explain::Replay;

#[derive(clap::Args)]
pub struct Args {
    /// The new policy
    #[arg(long, short, value_name = "FILE")]
    config: PathBuf,
    /// The folder that holds the log [default: the new policy's `state_dir`, or if that has no log, that of `serve --repo`]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// Exit with 1 if any decision would change
    #[arg(long)]
    exit_code: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    filter: Filter,
}

pub fn run(args: Args) -> anyhow::Result<Report> {
    let config = Config::load(&args.config)?;
    let served = || {
        let has_no_log = !config.state_dir().join("audit").exists();
        locate::served_state_dir().filter(|_| has_no_log).inspect(|folder| locate::tell_of_served(folder))
    };
    let (mut log, mut replay) = (open_log(&config, args.state_dir.or_else(served))?, Replay::new(&config));
    log.scan(&args.filter, Order::Oldest, None, Timestamp::now(), |entry| {
        replay.add(&config, &entry.record);
        Ok(ControlFlow::Continue(()))
    })?;
    anyhow::ensure!(
        replay.requests > 0 || !args.exit_code,
        "no logged request matches, so nothing was checked"
    );
    Ok(Report {
        rows: rows(&replay),
        json: serde_json::to_value(&replay)?,
        is_negative: args.exit_code && replay.changed() > 0,
        damage: log.damage(),
    })
}

fn rows(replay: &Replay) -> Vec<Vec<String>> {
    let Replay { requests, policy, unchanged, newly_denied, newly_allowed, perhaps_allowed, .. } = replay;
    let mut rows = vec![row![format!(
        "{requests} requests under policy {policy}: {newly_denied} newly denied, {newly_allowed} newly allowed, \
         {perhaps_allowed} perhaps allowed, {unchanged} unchanged, {} not judged",
        replay.not_judged.values().sum::<u64>()
    )]];
    let groups = replay.groups();
    if !groups.is_empty() {
        rows.extend([Vec::new(), row!["CHANGE", "COUNT", "AGENT", "ACTION", "WHERE", "REASON", "LATEST"]]);
    }
    let mut doubts = std::collections::BTreeSet::new();
    for group in groups {
        let like = &group.like;
        doubts.extend(like.doubt);
        let shift = like.doubt.map_or(like.shift.to_string(), |doubt| format!("{} ({doubt})", like.shift));
        let place = if like.place.is_empty() { "-" } else { &like.place };
        let action = like.action.map_or("-", |action| action.name());
        let reason = format!("{} ({})", like.reason, like.rule);
        rows.push(row![shift, group.count, like.agent, action, place, reason, group.example]);
    }
    if replay.ungrouped > 0 {
        rows.push(row![format!("and {} more; narrow the question with filters", replay.ungrouped)]);
    }
    if !doubts.is_empty() {
        rows.push(Vec::new());
        rows.extend(doubts.iter().map(|doubt| row![format!("{doubt}: {}", doubt.meaning())]));
    }
    if !replay.not_judged.is_empty() {
        rows.extend([Vec::new(), row!["NOT JUDGED", "COUNT", "WHY"]]);
        rows.extend(replay.not_judged.iter().map(|(doubt, count)| row![doubt, count, doubt.meaning()]));
    }
    rows
}
