//! A logged decision, judged again, and the ways in which a record can fall short for that.

use serde::Serialize;

use super::judge::{Circumstances, Judged, changes_of};
use crate::audit::{Record, Verdict};
use crate::config::Config;
use crate::inspect::LOGGED_PATHS;
use crate::policy::{Denial, Reason};

/// Why a record does not settle what another policy would have done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Doubt {
    NotResolved,
    Fault,
    HeldBack,
    Granted,
    Minted,
    TaskUnknown,
    CutShort,
    ManyFiles,
}

impl Doubt {
    pub const fn meaning(self) -> &'static str {
        match self {
            Self::NotResolved => "refused apart from its accesses, which the log may lack",
            Self::Fault => "ended in a fault, so there is no verdict to compare",
            Self::HeldBack => {
                "held back by a pause, a budget or the address guard, which are not judged again"
            }
            Self::Granted => "allowed by a grant, which is not in the file",
            Self::Minted => "sent with a minted credential, whose narrowing is not in the file",
            Self::TaskUnknown => "the log does not say whether the agent held a task",
            Self::ManyFiles => "its commits may change more files than the log lists",
            Self::CutShort => "denied before its look-ups or commits were judged, which could still deny it",
        }
    }

    /// Set where the logged verdict did not come from judging the logged accesses.
    pub(super) fn barring(record: &Record<'_>) -> Option<Self> {
        match (record.verdict, record.reason, record.denied_access) {
            (Some(Verdict::Error) | None, ..) => Some(Self::Fault),
            (Some(Verdict::Allow), ..) | (_, _, Some(_)) => {
                record.accesses.is_empty().then_some(Self::NotResolved)
            }
            (_, Some(Reason::Paused | Reason::RateLimited | Reason::AddressNotAllowed), None) => {
                Some(Self::HeldBack)
            }
            (_, _, None) => Some(Self::NotResolved),
        }
    }

    /// What stands between `outcome`, reached from the file alone, and what would really have happened.
    /// A denial stays sure where the unknown could only have taken rights away.
    pub(super) fn about(config: &Config, record: &Record<'_>, denial: Option<&Denial>) -> Option<Self> {
        match (record.reason, denial.map(|denial| denial.reason)) {
            (_, Some(Reason::Unauthenticated)) => None,
            (None, None) => {
                (lists_only_some_files(record) && record.policy != config.version).then_some(Self::ManyFiles)
            }
            (None, Some(_)) => (!record.grant.is_empty()).then_some(Self::Granted),
            (Some(Reason::Paused), None | Some(Reason::PlanNotApproved)) => Some(Self::HeldBack),
            (Some(was), Some(Reason::PlanNotApproved)) if was != Reason::PlanNotApproved => {
                Some(Self::TaskUnknown)
            }
            (Some(_), Some(_)) => None,
            (Some(_), None) if !record.credential.is_empty() => Some(Self::Minted),
            (Some(_), None) if lists_only_some_files(record) => Some(Self::ManyFiles),
            (Some(_), None) => record.cut_short.then_some(Self::CutShort),
        }
    }
}

/// What the record's commits changed. Its accesses name only those that were protected at the time.
fn files<'r>(record: &'r Record<'_>) -> impl Iterator<Item = &'r str> {
    let paths = record.detail.as_ref().and_then(|detail| detail.get("paths")?.as_array());
    paths.into_iter().flatten().filter_map(|path| path.as_str())
}

fn lists_only_some_files(record: &Record<'_>) -> bool {
    files(record).count() >= LOGGED_PATHS
}

/// As far as the record tells: it names the task of any allowed write that had one.
pub(super) fn circumstances_of(record: &Record<'_>) -> Circumstances<'static> {
    Circumstances::Supposed { holds_task: !record.task.is_empty() }
}

pub(super) fn judge_again(config: &Config, record: &Record<'_>, circumstances: Circumstances<'_>) -> Judged {
    let configured = config.policy.agents.get(&*record.agent);
    let agent =
        configured.map(|agent| circumstances.minted(agent, &record.credential).unwrap_or(agent.clone()));
    let mut accesses = record.accesses.to_vec();
    accesses.extend(changes_of(config, &record.accesses, files(record)));
    let outcome =
        match &agent {
            Some(agent) => circumstances.decide(config, agent, &accesses),
            None => Err(Denial::new(Reason::Unauthenticated, format!("`agents` has no {}", record.agent))
                .by("agents")),
        };
    Judged { agent, facts: Vec::new(), accesses, outcome }
}
