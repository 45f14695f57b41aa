//! What was denied during a run.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;

use super::say;
use crate::audit::{Filter, Kind, Order, Reader, Verdict};
use crate::cli::sandbox::shell_quoted;
use crate::policy::Reason;
use crate::text::clipped;

const SHOWN: usize = 10;
const MAX_DISTINCT: usize = 1000;

pub fn print(state: &Path) {
    let (mut allowed, mut denied, mut failed) = (0u64, 0u64, 0u64);
    let mut counts = BTreeMap::<String, u64>::new();
    let now = jiff::Timestamp::now();
    let scanned =
        Reader::new(&state.join("audit")).scan(&Filter::default(), Order::Oldest, None, now, |entry| {
            let record = entry.record;
            match (record.kind, record.verdict, record.reason) {
                // git tries without its password first, and is challenged.
                (_, _, Some(Reason::Unauthenticated)) if record.status == Some(407) => {}
                (Kind::Request, Some(Verdict::Allow), _) => allowed += 1,
                (Kind::Request, Some(Verdict::Error), _) => failed += 1,
                (Kind::Request, _, Some(reason)) => {
                    denied += 1;
                    let line = format!("{reason}: {}", clipped(&record.message, 300));
                    if counts.len() < MAX_DISTINCT || counts.contains_key(&line) {
                        *counts.entry(line).or_default() += 1;
                    }
                }
                _ => {}
            }
            Ok(ControlFlow::Continue(()))
        });
    if let Err(error) = scanned {
        return say(&format!("cannot read this run's audit log: {error:#}"));
    }
    let faults = if failed > 0 { format!(", {failed} failed") } else { String::new() };
    say(&format!("{allowed} allowed, {denied} denied{faults}"));
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    counts.iter().take(SHOWN).for_each(|(line, count)| say(&format!("{count:>4} × {line}")));
    if denied + failed > 0 {
        say(&format!(
            "for all of it: repogate audit --state-dir {}",
            shell_quoted(&state.display().to_string())
        ));
    }
}
