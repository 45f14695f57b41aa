//! Puts accesses to [`decide`], in the circumstances that the asker knows or supposes.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use super::world::Fact;
use crate::audit::{Record, Verdict};
use crate::config::Config;
use crate::inspect::brings_commits;
use crate::policy::gate::{Claim, Lease};
use crate::policy::{Access, Action, Agent, Denial, Gate, Levers, Permit, Reason, Subject, decide};

/// What a verdict depends on beside the file.
#[derive(Clone, Copy)]
pub enum Circumstances<'a> {
    /// Those of a running proxy.
    Live { gate: &'a Gate, levers: &'a Levers, now: Timestamp },
    /// No pause and no grant. The agent holds a task wherever it writes, or holds none.
    Supposed { holds_task: bool },
}

/// One request under one configuration.
pub(super) struct Judged {
    /// Nothing, if the configuration has no such agent.
    pub agent: Option<Arc<Agent>>,
    pub facts: Vec<Fact>,
    pub accesses: Vec<Access>,
    pub outcome: Result<Permit, Denial>,
}

/// A verdict with its grounds.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Ruling {
    /// `allow`, `deny`, or for a logged fault `error`.
    #[schema(value_type = String)]
    pub verdict: Verdict,
    #[schema(value_type = Option<String>)]
    pub reason: Option<Reason>,
    /// The setting that decided.
    pub rule: Option<String>,
    pub message: Option<String>,
}

impl Circumstances<'_> {
    pub(super) fn decide(
        self,
        config: &Config,
        agent: &Agent,
        accesses: &[Access],
    ) -> Result<Permit, Denial> {
        match self {
            Self::Live { gate, levers, now } => decide(&config.policy, agent, accesses, gate, levers, now),
            Self::Supposed { holds_task } => {
                let gate = if holds_task { gate_with_tasks(agent, accesses) } else { Gate::default() };
                decide(&config.policy, agent, accesses, &gate, &Levers::default(), Timestamp::UNIX_EPOCH)
            }
        }
    }

    /// The agent as it is for resolving a request.
    pub(super) fn widened(self, agent: &Arc<Agent>) -> Arc<Agent> {
        match self {
            Self::Live { levers, now, .. } => levers.widened(agent, now),
            Self::Supposed { .. } => agent.clone(),
        }
    }

    /// The rights of a minted credential, if it is still known.
    pub(super) fn minted(self, agent: &Agent, id: &str) -> Option<Arc<Agent>> {
        let Self::Live { levers, .. } = self else { return None };
        let id = Some(id).filter(|id| !id.is_empty())?;
        let minted = levers.minted.values().find(|minted| minted.id == id)?;
        Some(Arc::new(Agent { credential: Some(minted.id.clone()), ..minted.narrowing.apply(agent) }))
    }
}

/// What inspecting would add to `accesses`, had their new commits changed `files`.
pub(super) fn changes_of<'f>(
    config: &Config,
    accesses: &[Access],
    files: impl Iterator<Item = &'f str>,
) -> Vec<Access> {
    let moved = accesses.iter().find(|access| brings_commits(access) && access.action != Action::WikiWrite);
    let is_known = |subject: &Subject| accesses.iter().any(|access| access.subject.as_ref() == Some(subject));
    let protected =
        files.filter(|file| config.policy.protects_path(file)).map(|file| Subject::Path(file.to_owned()));
    protected
        .filter(|subject| !is_known(subject))
        .filter_map(|subject| Some(moved?.clone().on(subject)))
        .collect()
}

fn gate_with_tasks(agent: &Agent, accesses: &[Access]) -> Gate {
    let lease = Lease {
        agent: agent.name.clone(),
        claimed_at: Timestamp::UNIX_EPOCH,
        expires_at: Timestamp::MAX,
        term_s: 0,
        ends_by: Timestamp::MAX,
    };
    let repos: BTreeSet<_> = accesses.iter().filter_map(|access| access.repo.clone()).collect();
    let claim = |repo| Claim::new(String::new(), String::new(), repo, Vec::new(), lease.clone());
    let mut gate = Gate::default();
    gate.replace_claims(|_| true, repos.into_iter().map(claim).collect());
    gate
}

impl Ruling {
    pub(super) fn of(outcome: &Result<Permit, Denial>) -> Self {
        let denial = outcome.as_ref().err();
        Self {
            verdict: if denial.is_some() { Verdict::Deny } else { Verdict::Allow },
            reason: denial.map(|denial| denial.reason),
            rule: denial.and_then(|denial| denial.rule).map(String::from),
            message: denial.map(|denial| denial.message.clone()),
        }
    }

    pub(super) fn logged(record: &Record<'_>) -> Self {
        let text = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        Self {
            verdict: record.verdict.unwrap_or(Verdict::Error),
            reason: record.reason,
            rule: text(&record.rule),
            message: text(&record.message),
        }
    }
}

/// "deny mode-too-low".
impl fmt::Display for Ruling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.verdict.into())?;
        self.reason.map_or(Ok(()), |reason| write!(f, " {reason}"))
    }
}
