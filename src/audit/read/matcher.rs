//! A filter, applied in steps from cheap to dear: a segment's outline, the index, a line's bytes, its record.

use std::ops::Range;

use anyhow::ensure;
use jiff::Timestamp;
use memchr::memmem::Finder;

use super::shelf::Opened;
use super::{AnyOf, Filter};
use crate::audit::format::index::{Facets, Outline, Span};
use crate::audit::{Kind, Record};
use crate::policy::{Access, Patterns};

pub(super) struct Matcher<'a> {
    filter: &'a Filter,
    times: Span,
    repos: Option<Patterns>,
    refs: Option<Patterns>,
    commits: Vec<String>,
    /// For each filter that needs the record, texts of which a matching line holds at least one.
    needles: Vec<Vec<Finder<'static>>>,
}

impl<'a> Matcher<'a> {
    pub fn new(filter: &'a Filter, now: Timestamp) -> anyhow::Result<Self> {
        let since = filter.since.map_or(i64::MIN, |since| since.at(now).as_millisecond());
        let until = filter.until.map_or(i64::MAX, |until| until.at(now).as_millisecond());
        ensure!(since <= until, "`since` is later than `until`");
        let commits: Vec<_> =
            filter.commit.iter().flat_map(|any| &any.0).map(|sha| sha.to_lowercase()).collect();
        for sha in &commits {
            let is_hex = sha.len() >= 4 && sha.bytes().all(|byte| byte.is_ascii_hexdigit());
            ensure!(is_hex, "{sha:?} is not a commit: give four or more of its hex digits");
        }
        let mut needles = vec![commits.clone(), filter.id.iter().map(ToString::to_string).collect()];
        needles.extend(filter.reference.iter().map(|_| vec!["\"ref\":{".to_owned()]));
        needles.extend(filter.host.iter().map(|_| vec!["\"host\":".to_owned()]));
        needles.extend(filter.grant.iter().map(|AnyOf(ids)| ids.clone()));
        for AnyOf(ids) in [&filter.epic, &filter.task, &filter.credential].into_iter().flatten() {
            needles.push(ids.iter().map(serde_json::to_string).collect::<Result<_, _>>()?);
        }
        needles.retain(|texts| !texts.is_empty());
        let finders = |texts: &Vec<String>| texts.iter().map(|text| Finder::new(text).into_owned()).collect();
        Ok(Self {
            filter,
            times: Span(since, until - 1),
            repos: filter
                .repo
                .as_ref()
                .map(|any| Patterns::granting(any.0.iter().map(|repo| repo.0.clone()))),
            refs: filter.reference.as_ref().map(|any| Patterns::granting(any.0.iter().cloned())),
            commits,
            needles: needles.iter().map(finders).collect(),
        })
    }

    pub fn needs_records(&self) -> bool {
        !self.needles.is_empty()
    }

    pub fn may_match(&self, outline: &Outline) -> bool {
        outline.times.meets(self.times) && self.may_hold_id(outline.ids)
    }

    fn may_hold_id(&self, ids: Span) -> bool {
        self.filter.id.is_none_or(|id| ids.holds(id.millisecond()))
    }

    /// The rows among `within` that pass as far as the index can tell.
    pub fn rows<'o>(
        &'o self,
        opened: &'o Opened,
        within: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = usize> + 'o {
        let index = &opened.source.index;
        let passes =
            |facets: &Option<Facets>| facets.as_ref().is_some_and(|facets| self.matches_facets(facets));
        let wanted: Vec<bool> = opened.facets.iter().map(passes).collect();
        let blocks = index.blocks.iter().enumerate().filter(|(_, block)| self.may_hold_id(block.ids));
        blocks
            .flat_map(move |(number, block)| {
                index.start_of(number).1.max(within.start)..block.end_row.min(within.end)
            })
            .filter(move |row| {
                let Some(row) = index.rows.get(*row) else { return false };
                wanted.get(row.key as usize) == Some(&true) && self.times.holds(row.millisecond)
            })
    }

    fn matches_facets(&self, facets: &Facets) -> bool {
        let filter = self.filter;
        let names_action = |wanted: &String| {
            facets.all_actions().any(|action| match wanted.strip_suffix('*') {
                Some(stem) => action.get(..stem.len()).is_some_and(|start| start.eq_ignore_ascii_case(stem)),
                None => action.eq_ignore_ascii_case(wanted),
            })
        };
        filter.kind.as_ref().map_or(facets.kind != Kind::Outcome, |any| any.0.contains(&facets.kind))
            && any(&filter.verdict, |verdict| facets.verdict == Some(*verdict))
            && any(&filter.reason, |reason| facets.reason == Some(*reason))
            && any(&filter.agent, |name| {
                facets.agent.as_ref().is_some_and(|agent| agent.eq_ignore_ascii_case(name))
            })
            && any(&filter.action, names_action)
            && self.repos.as_ref().is_none_or(|repos| facets.repos.iter().any(|repo| repos.matches(repo)))
    }

    pub fn may_match_line(&self, line: &[u8]) -> bool {
        self.needles.iter().all(|texts| texts.iter().any(|text| text.find(line).is_some()))
    }

    pub fn matches_record(&self, record: &Record<'_>) -> bool {
        let filter = self.filter;
        let changes = || record.accesses.iter().filter_map(Access::ref_change);
        let names_ref = |refs: &Patterns| {
            changes().any(|change| {
                let short = change.branch().or(change.name.strip_prefix("refs/tags/"));
                refs.matches(&change.name) || short.is_some_and(|short| refs.matches(short))
            })
        };
        let names_commit = |sha: &String| {
            let ends = changes().flat_map(|change| change.old.iter().chain(&change.new));
            let blamed = record.accesses.iter().filter_map(|access| access.commit.as_ref());
            let brought = record.detail.as_ref().and_then(|detail| detail.get("commits")?.as_array());
            let brought = brought.into_iter().flatten().filter_map(|commit| commit.as_str());
            ends.chain(blamed).map(String::as_str).chain(brought).any(|commit| commit.starts_with(sha))
        };
        filter.id.is_none_or(|id| id == record.id)
            && self.refs.as_ref().is_none_or(names_ref)
            && (self.commits.is_empty() || self.commits.iter().any(names_commit))
            && any(&filter.host, |host| host.eq_ignore_ascii_case(&record.host))
            && any(&filter.epic, |epic| *epic == record.epic)
            && any(&filter.task, |task| *task == record.task)
            && any(&filter.credential, |credential| *credential == record.credential)
            && any(&filter.grant, |grant| record.grant.split(',').any(|used| used == grant))
    }
}

fn any<T>(filter: &Option<AnyOf<T>>, passes: impl FnMut(&T) -> bool) -> bool {
    filter.as_ref().is_none_or(|any| any.0.iter().any(passes))
}
