//! The record that accounts for a deleted file.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Counts, Filter, Head, Kind, Order, Reader, Summary, Tally};

pub const RETENTION: &str = "log.retention";
const MAX_AGENTS: usize = 1000;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    MaxAge,
    MaxSize,
}

/// The record's `detail`.
#[derive(Serialize, Deserialize)]
pub struct Deletion {
    limit: Limit,
    /// Where the file ended, and so where the chain now starts. A damaged file has none.
    pub head: Option<Head>,
    from: Option<Timestamp>,
    to: Option<Timestamp>,
    counts: Counts,
    agents: Vec<Tally<String>>,
    /// Each agent's denials that `max_size` has ever pushed out. Every deletion carries these on, as a
    /// long flood pushes out the earlier deletions too.
    evicted_denials: BTreeMap<String, u64>,
}

impl Deletion {
    pub fn new(limit: Limit, head: Option<Head>, held: &Summary, before: Option<Self>) -> Self {
        let mut evicted = before.map(|before| before.evicted_denials).unwrap_or_default();
        for agent in held.agents.iter().filter(|agent| limit == Limit::MaxSize && agent.counts.deny > 0) {
            let count = evicted.entry(agent.key.clone()).or_default();
            *count = count.saturating_add(agent.counts.deny);
        }
        let mut evicted: Vec<_> = evicted.into_iter().collect();
        evicted.sort_by_key(|(_, count)| Reverse(*count));
        Self {
            limit,
            head,
            from: held.first,
            to: held.last,
            counts: held.counts,
            agents: held.agents.clone(),
            evicted_denials: evicted.into_iter().take(MAX_AGENTS).collect(),
        }
    }

    pub fn latest(folder: &Path, fits: impl Fn(&Self) -> bool) -> anyhow::Result<Option<Self>> {
        let action = Some(RETENTION.to_owned().into());
        let filter = Filter { kind: Some(Kind::System.into()), action, ..Filter::default() };
        let mut found = None;
        Reader::new(folder).scan(&filter, Order::Newest, None, Timestamp::UNIX_EPOCH, |entry| {
            found = entry.record.detail.and_then(|detail| serde_json::from_value(detail).ok()).filter(&fits);
            Ok(if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        Ok(found)
    }
}
