//! Which logged decisions another policy would change. Takes records one at a time, in bounded memory.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::judge::Judged;
use super::logged::{self, Doubt};
use crate::audit::{Id, Kind, Record};
use crate::config::Config;
use crate::policy::{Access, Action, Reason, Subject};

/// An agent chooses the names that it is denied, and so how many groups there could be.
const MAX_GROUPS: usize = 10_000;

#[derive(Debug, Default, Serialize)]
pub struct Replay {
    /// The version of the policy that is tried.
    pub policy: String,
    pub requests: u64,
    /// Includes denials that keep their verdict under another reason.
    pub unchanged: u64,
    pub newly_denied: u64,
    pub newly_allowed: u64,
    /// Allowed as far as the log shows. Each group names its doubt.
    pub perhaps_allowed: u64,
    pub not_judged: BTreeMap<Doubt, u64>,
    /// Changed decisions that are counted above, but came too late for a group of their own.
    pub ungrouped: u64,
    #[serde(serialize_with = "in_order")]
    groups: BTreeMap<Likeness, Group>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Shift {
    NewlyDenied,
    NewlyAllowed,
    PerhapsAllowed,
}

/// What the decisions of a group share.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Likeness {
    pub shift: Shift,
    pub agent: String,
    pub action: Option<Action>,
    /// The repository or the host.
    pub place: String,
    /// Of whichever verdict is the denial.
    pub reason: Reason,
    pub rule: String,
    pub doubt: Option<Doubt>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Group {
    #[serde(flatten)]
    pub like: Likeness,
    pub count: u64,
    pub first: Timestamp,
    pub last: Timestamp,
    /// The latest, for `repogate explain`.
    pub example: Id,
}

impl Replay {
    pub fn new(config: &Config) -> Self {
        Self { policy: config.version.clone(), ..Self::default() }
    }

    pub fn add(&mut self, config: &Config, record: &Record<'_>) {
        if record.kind != Kind::Request {
            return;
        }
        self.requests += 1;
        match compare(config, record) {
            Ok(None) => self.unchanged += 1,
            Ok(Some(like)) => self.group(like, record),
            Err(doubt) => *self.not_judged.entry(doubt).or_default() += 1,
        }
    }

    pub fn changed(&self) -> u64 {
        self.newly_denied + self.newly_allowed + self.perhaps_allowed
    }

    /// By shift, and then the largest first.
    pub fn groups(&self) -> Vec<&Group> {
        sorted(&self.groups)
    }

    fn group(&mut self, like: Likeness, record: &Record<'_>) {
        *match like.shift {
            Shift::NewlyDenied => &mut self.newly_denied,
            Shift::NewlyAllowed => &mut self.newly_allowed,
            Shift::PerhapsAllowed => &mut self.perhaps_allowed,
        } += 1;
        let (time, id) = (record.time, record.id);
        if let Some(group) = self.groups.get_mut(&like) {
            group.count += 1;
            group.first = group.first.min(time);
            (group.last, group.example) = (group.last, group.example).max((time, id));
        } else if self.groups.len() < MAX_GROUPS {
            self.groups.insert(like.clone(), Group { like, count: 1, first: time, last: time, example: id });
        } else {
            self.ungrouped += 1;
        }
    }
}

/// Nothing, if the verdict stays.
fn compare(config: &Config, record: &Record<'_>) -> Result<Option<Likeness>, Doubt> {
    Doubt::barring(record).map_or(Ok(()), Err)?;
    let Judged { accesses, outcome, .. } =
        logged::judge_again(config, record, logged::circumstances_of(record));
    let denial = outcome.err();
    let doubt = Doubt::about(config, record, denial.as_ref());
    let (shift, reason, rule, index) = match (record.reason, denial, doubt) {
        (None, _, Some(doubt)) | (_, _, Some(doubt @ Doubt::HeldBack)) => return Err(doubt),
        // Where the same rights were in force, the credential's narrowing is what denied it.
        (_, _, Some(Doubt::Minted)) if record.policy == config.version => return Ok(None),
        (Some(was), _, Some(_)) => (Shift::PerhapsAllowed, was, &*record.rule, record.denied_access),
        (Some(was), None, None) => (Shift::NewlyAllowed, was, &*record.rule, record.denied_access),
        (None, Some(denial), None) => {
            (Shift::NewlyDenied, denial.reason, denial.rule.unwrap_or_default(), denial.access)
        }
        (None, None, None) | (Some(_), Some(_), None) => return Ok(None),
    };
    let access = index.and_then(|index| accesses.get(index));
    Ok(Some(Likeness {
        shift,
        agent: record.agent.to_string(),
        action: access.map(|access| access.action),
        place: access.map(place).unwrap_or_default(),
        reason,
        rule: rule.to_owned(),
        doubt,
    }))
}

fn place(access: &Access) -> String {
    match (&access.repo, &access.subject) {
        (Some(repo), _) => repo.to_string(),
        (_, Some(Subject::Host(host))) => format!("{}:{}", host.name, host.port),
        _ => String::new(),
    }
}

fn sorted(groups: &BTreeMap<Likeness, Group>) -> Vec<&Group> {
    let mut groups: Vec<_> = groups.values().collect();
    groups.sort_by_key(|group| (group.like.shift, std::cmp::Reverse(group.count)));
    groups
}

fn in_order<S: Serializer>(groups: &BTreeMap<Likeness, Group>, serializer: S) -> Result<S::Ok, S::Error> {
    sorted(groups).serialize(serializer)
}
