//! Counts, taken from the indexes alone unless the filter needs more.

use std::cmp::Reverse;
use std::collections::VecDeque;

use compact_str::CompactString;
use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::matcher::Matcher;
use super::{EVERYWHERE, Filter, Reader};
use crate::audit::Verdict;
use crate::audit::format::folder::Segment;
use crate::audit::format::index::{Facets, Span};

const MAX_NAMES: usize = 1000;
const MAX_BUCKETS: i64 = 100;
const DAY: i64 = 86_400;
/// In seconds. Each divides the next, so that buckets can be merged as the range grows.
const STEPS: [i64; 12] =
    [1, 10, 60, 300, 900, 3600, 6 * 3600, DAY, 7 * DAY, 28 * DAY, 364 * DAY, 364_000 * DAY];

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Summary {
    pub counts: Counts,
    pub first: Option<Timestamp>,
    pub last: Option<Timestamp>,
    /// Each list has its first thousand: most denials first, then most records.
    pub reasons: Vec<Tally<String>>,
    pub agents: Vec<Tally<String>>,
    pub repos: Vec<Tally<String>>,
    pub actions: Vec<Tally<String>>,
    pub step_seconds: i64,
    /// At most a hundred buckets by their start, empty ones too. With `since`, they span the range asked for.
    pub timeline: Vec<Tally<Timestamp>>,
    /// See [`Reader::damage`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub damage: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tally<K> {
    pub key: K,
    #[serde(flatten)]
    pub counts: Counts,
}

/// `total` also counts the records that have no verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub total: u64,
    pub allow: u64,
    pub deny: u64,
    pub error: u64,
}

impl Counts {
    fn of(verdict: Option<Verdict>, total: u64) -> Self {
        let share = |which| if verdict == Some(which) { total } else { 0 };
        Self { total, allow: share(Verdict::Allow), deny: share(Verdict::Deny), error: share(Verdict::Error) }
    }

    fn add(&mut self, other: Self) {
        self.total += other.total;
        self.allow += other.allow;
        self.deny += other.deny;
        self.error += other.error;
    }
}

impl Reader {
    pub fn summary(&mut self, filter: &Filter, now: Timestamp) -> anyhow::Result<Summary> {
        let segments = self.shelf.list(&EVERYWHERE)?;
        self.summarise(&segments, filter, now)
    }

    pub(in crate::audit) fn summary_of(&mut self, segment: &Segment) -> anyhow::Result<Summary> {
        self.summarise(std::slice::from_ref(segment), &Filter::default(), Timestamp::UNIX_EPOCH)
    }

    fn summarise(
        &mut self,
        segments: &[Segment],
        filter: &Filter,
        now: Timestamp,
    ) -> anyhow::Result<Summary> {
        let matcher = Matcher::new(filter, now)?;
        let (mut names, mut timeline, mut times) = (Names::default(), Timeline::default(), Span::default());
        if let Some(since) = filter.since {
            timeline.add(since.at(now).as_millisecond(), Counts::default());
            timeline
                .add(filter.until.map_or(now, |until| until.at(now)).as_millisecond() - 1, Counts::default());
        }
        for segment in segments {
            let Some(opened) = self.open_for(&matcher, segment)? else { continue };
            let verdict = |facets: &Option<Facets>| facets.as_ref().and_then(|facets| facets.verdict);
            let mut per_key: Vec<_> = opened.facets.iter().map(|facets| (verdict(facets), 0)).collect();
            for number in matcher.rows(&opened, opened.rows_within(&EVERYWHERE)) {
                if matcher.needs_records() && self.entry(&matcher, &opened, number)?.is_none() {
                    continue;
                }
                let Some(row) = opened.source.index.rows.get(number) else { continue };
                let Some((verdict, count)) = per_key.get_mut(row.key as usize) else { continue };
                *count += 1;
                times.widen(row.millisecond);
                timeline.add(row.millisecond, Counts::of(*verdict, 1));
            }
            for (facets, (verdict, count)) in opened.facets.iter().zip(per_key) {
                if let Some(facets) = facets.as_ref().filter(|_| count > 0) {
                    names.add(facets, Counts::of(verdict, count));
                }
            }
        }
        Ok(Summary {
            counts: names.all,
            first: Timestamp::from_millisecond(times.0).ok(),
            last: Timestamp::from_millisecond(times.1).ok(),
            reasons: ranked(names.reasons),
            agents: ranked(names.agents),
            repos: ranked(names.repos),
            actions: ranked(names.actions),
            step_seconds: timeline.step() / 1000,
            timeline: timeline.tallies(),
            damage: self.damage(),
        })
    }
}

type ByName = HashMap<CompactString, Counts>;

#[derive(Default)]
struct Names {
    all: Counts,
    reasons: ByName,
    agents: ByName,
    repos: ByName,
    actions: ByName,
}

impl Names {
    fn add(&mut self, facets: &Facets, counts: Counts) {
        let count = |names: &mut ByName, name: &str| names.entry(name.into()).or_default().add(counts);
        self.all.add(counts);
        facets.reason.iter().for_each(|reason| count(&mut self.reasons, reason.into()));
        facets.agent.iter().for_each(|agent| count(&mut self.agents, agent));
        facets.repos.iter().for_each(|repo| count(&mut self.repos, repo));
        facets.all_actions().for_each(|action| count(&mut self.actions, action));
    }
}

fn ranked(names: ByName) -> Vec<Tally<String>> {
    let mut names: Vec<_> = names.into_iter().collect();
    names.sort_by_cached_key(|(name, counts)| (Reverse((counts.deny, counts.total)), name.clone()));
    names.into_iter().take(MAX_NAMES).map(|(name, counts)| Tally { key: name.into(), counts }).collect()
}

/// Buckets that grow coarser as the range of times grows.
#[derive(Default)]
struct Timeline {
    coarseness: usize,
    first: i64,
    buckets: VecDeque<Counts>,
}

impl Timeline {
    /// In milliseconds.
    fn step(&self) -> i64 {
        STEPS.get(self.coarseness).map_or(i64::MAX, |seconds| seconds * 1000)
    }

    fn add(&mut self, millisecond: i64, counts: Counts) {
        loop {
            let number = millisecond.div_euclid(self.step());
            if self.buckets.is_empty() {
                self.first = number;
            }
            if let Some(bucket) =
                usize::try_from(number - self.first).ok().and_then(|at| self.buckets.get_mut(at))
            {
                return bucket.add(counts);
            }
            if self.buckets.len() as i64 == MAX_BUCKETS {
                let finer = self.starts().collect::<Vec<_>>();
                *self = Self { coarseness: self.coarseness + 1, ..Self::default() };
                finer.into_iter().for_each(|(start, counts)| self.add(start, counts));
            } else if number < self.first {
                self.first -= 1;
                self.buckets.push_front(Counts::default());
            } else {
                self.buckets.push_back(Counts::default());
            }
        }
    }

    fn starts(&self) -> impl Iterator<Item = (i64, Counts)> {
        (self.first..).map(|number| number.saturating_mul(self.step())).zip(self.buckets.iter().copied())
    }

    fn tallies(&self) -> Vec<Tally<Timestamp>> {
        let time = |start| Timestamp::from_millisecond(start).unwrap_or(Timestamp::MIN);
        self.starts().map(|(start, counts)| Tally { key: time(start), counts }).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_count_ends_in_its_bucket_however_the_range_grows() {
        let mut random = fastrand::Rng::with_seed(1);
        for range in [1, 99_000, 7_000_000, 90 * DAY * 1000, 9000 * DAY * 1000] {
            let times: Vec<_> = (0..500).map(|_| 1_800_000_000_000 + random.i64(0..range)).collect();
            let mut timeline = Timeline::default();
            times.iter().for_each(|time| timeline.add(*time, Counts::of(None, 1)));
            assert!(timeline.buckets.len() <= 100);
            assert_eq!(timeline.buckets.iter().map(|counts| counts.total).sum::<u64>(), 500);
            for (start, counts) in timeline.starts() {
                let within = times.iter().filter(|time| (start..start + timeline.step()).contains(time));
                assert_eq!(counts.total, within.count() as u64);
            }
        }
    }
}
