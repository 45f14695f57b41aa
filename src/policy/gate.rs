//! The control plane's say in a verdict: who is paused, and who holds which task.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Access, Agent, Denial, Pattern, Patterns, Reason, RepoName};

/// An immutable snapshot. The control plane publishes a new one before it acknowledges a change.
#[derive(Clone, Debug, Default)]
pub struct Gate {
    paused: HashSet<String>,
    /// By agent, then by repository; the latest claim first.
    held: HashMap<String, HashMap<RepoName, Vec<Arc<Claim>>>>,
    claim_count: usize,
}

/// One agent's exclusive hold on a task, for a time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Lease {
    pub agent: String,
    #[schema(value_type = String, format = DateTime)]
    pub claimed_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
    /// Activity moves `expires_at` to this many seconds later.
    pub term_s: u32,
    /// No activity moves `expires_at` past this.
    #[schema(value_type = String, format = DateTime)]
    pub ends_by: Timestamp,
}

/// The task that a write is made under.
#[derive(Debug)]
pub struct Claim {
    pub epic: String,
    pub task: String,
    pub repo: RepoName,
    /// As the store has it.
    pub lease: Lease,
    /// Empty where the task names none.
    branches: Patterns,
    /// The lease's end with this process's activity counted, in milliseconds. Later snapshots share it.
    expires_ms: Arc<AtomicI64>,
}

impl Claim {
    pub fn new(epic: String, task: String, repo: RepoName, branches: Vec<Pattern>, lease: Lease) -> Self {
        let expires_ms = Arc::new(AtomicI64::new(lease.expires_at.as_millisecond()));
        Self { epic, task, repo, lease, branches: Patterns::granting(branches), expires_ms }
    }

    /// Notes activity, which renews the lease. One that has run out stays so.
    pub fn touch(&self, now: Timestamp) {
        if self.is_live(now) {
            let renewed = now.as_millisecond() + i64::from(self.lease.term_s) * 1000;
            self.expires_ms.fetch_max(renewed.min(self.lease.ends_by.as_millisecond()), Ordering::Relaxed);
        }
    }

    /// Later than the stored lease says, if there was activity since.
    pub fn expires_at(&self) -> Timestamp {
        Timestamp::from_millisecond(self.expires_ms.load(Ordering::Relaxed)).unwrap_or(self.lease.expires_at)
    }

    fn is_live(&self, now: Timestamp) -> bool {
        now.as_millisecond() < self.expires_ms.load(Ordering::Relaxed)
    }

    fn names_branches(&self) -> bool {
        !self.branches.listed().is_empty()
    }
}

impl Gate {
    /// Judges one write that the agent's own rights allow. An agent without `require_plan` needs no
    /// claim, but one that it holds is still named and renewed.
    pub fn admit(
        &self,
        agent: &Agent,
        access: &Access,
        now: Timestamp,
    ) -> Result<Option<Arc<Claim>>, Denial> {
        if self.is_paused(&agent.name) {
            let message = format!(
                "{access}: this agent is paused; an operator lifts that with `repogate agent resume {}`",
                agent.name
            );
            return Err(Denial::new(Reason::Paused, message).by("pause"));
        }
        let held = access.repo.as_ref().map_or(&[][..], |repo| self.held_in(&agent.name, repo));
        let live = || held.iter().filter(|claim| claim.is_live(now));
        let claim = match access.ref_change() {
            None => live().next(),
            Some(change) => live()
                .find(|claim| change.branch().is_some_and(|branch| claim.branches.matches(branch)))
                .or_else(|| live().find(|claim| !claim.names_branches())),
        };
        if claim.is_some() || !agent.require_plan {
            return Ok(claim.cloned());
        }
        let why = match (live().next(), held.first()) {
            (Some(claim), _) => format!(
                "task {} covers only branches that match {}; use such a name, or have the plan changed",
                claim.task, claim.branches
            ),
            (None, Some(claim)) => format!("the lease on task {} has run out; claim it again", claim.task),
            (None, None) => format!(
                "`agents.{}.require_plan` is set, and this agent holds no task of an approved plan there; \
                 claim one from https://repogate.internal/v1/ready",
                agent.name
            ),
        };
        Err(Denial::new(Reason::PlanNotApproved, format!("{access}: {why}")).by("require_plan"))
    }

    pub fn is_paused(&self, agent: &str) -> bool {
        self.paused.contains(agent)
    }

    pub fn claims(&self) -> impl Iterator<Item = &Arc<Claim>> {
        self.held.values().flat_map(HashMap::values).flatten()
    }

    pub fn claim_count(&self) -> usize {
        self.claim_count
    }

    /// This snapshot's copy of a stored lease.
    pub fn claim(&self, epic: &str, task: &str, repo: &RepoName, lease: &Lease) -> Option<&Arc<Claim>> {
        self.held_in(&lease.agent, repo).iter().find(|claim| {
            (claim.epic == epic && claim.task == task)
                && (claim.lease.claimed_at, claim.lease.ends_by) == (lease.claimed_at, lease.ends_by)
        })
    }

    pub fn set_paused(&mut self, agents: impl IntoIterator<Item = String>) {
        self.paused = agents.into_iter().collect();
    }

    /// Puts `claims` in the place of those that `outdated` picks. A lease that goes on keeps its activity.
    pub fn replace_claims(&mut self, outdated: impl Fn(&Claim) -> bool, mut claims: Vec<Claim>) {
        for claim in &mut claims {
            if let Some(earlier) = self.claim(&claim.epic, &claim.task, &claim.repo, &claim.lease) {
                earlier.expires_ms.fetch_max(claim.lease.expires_at.as_millisecond(), Ordering::Relaxed);
                claim.expires_ms = earlier.expires_ms.clone();
            }
        }
        self.held.retain(|_, repos| {
            repos.retain(|_, held| {
                held.retain(|claim| !outdated(claim));
                !held.is_empty()
            });
            !repos.is_empty()
        });
        for claim in claims {
            let repos = self.held.entry(claim.lease.agent.clone()).or_default();
            let held = repos.entry(claim.repo.clone()).or_default();
            let place = held.partition_point(|other| other.lease.claimed_at > claim.lease.claimed_at);
            held.insert(place, Arc::new(claim));
        }
        self.claim_count = self.claims().count();
    }

    fn held_in(&self, agent: &str, repo: &RepoName) -> &[Arc<Claim>] {
        self.held.get(agent).and_then(|repos| repos.get(repo)).map_or(&[], Vec::as_slice)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::{Action, RefChange, Subject};

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn claim(task: &str, branches: &[&str]) -> Claim {
        let lease = Lease {
            agent: "worker".into(),
            claimed_at: at(0),
            expires_at: at(10),
            term_s: 10,
            ends_by: at(25),
        };
        let branches = branches.iter().map(|branch| branch.parse().unwrap()).collect();
        Claim::new("1".into(), task.into(), "acme/widgets".parse().unwrap(), branches, lease)
    }

    fn holding(claims: Vec<Claim>) -> Gate {
        let mut gate = Gate::default();
        gate.replace_claims(|_| true, claims);
        gate
    }

    fn push(gate: &Gate, agent: &str, repo: &str, name: &str, second: i64) -> Result<String, Reason> {
        let agent = Agent { name: agent.into(), require_plan: true, ..Agent::default() };
        let change = RefChange { name: name.into(), ..RefChange::default() };
        let access = Access::new(repo.parse().unwrap(), Action::RefWrite).on(Subject::Ref(Box::new(change)));
        let claim = gate.admit(&agent, &access, at(second)).map_err(|denial| denial.reason)?.unwrap();
        claim.touch(at(second));
        Ok(claim.task.clone())
    }

    #[test]
    fn a_claim_covers_its_holder_repository_and_branches() {
        let gate = holding(vec![claim("a", &["agent/a-*"])]);
        assert_eq!(push(&gate, "worker", "acme/widgets", "refs/heads/agent/a-1", 1), Ok("a".into()));
        for (agent, repo, name) in [
            ("other", "acme/widgets", "refs/heads/agent/a-1"),
            ("worker", "acme/docs", "refs/heads/agent/a-1"),
            ("worker", "acme/widgets", "refs/heads/agent/b"),
            ("worker", "acme/widgets", "refs/tags/agent/a-1"),
        ] {
            assert_eq!(
                push(&gate, agent, repo, name, 1),
                Err(Reason::PlanNotApproved),
                "{agent} {repo} {name}"
            );
        }
    }

    #[test]
    fn a_write_goes_to_the_task_that_names_its_branch() {
        let gate = holding(vec![claim("named", &["agent/x"]), claim("any", &[])]);
        assert_eq!(push(&gate, "worker", "acme/widgets", "refs/heads/agent/x", 1), Ok("named".into()));
        assert_eq!(push(&gate, "worker", "acme/widgets", "refs/heads/agent/y", 1), Ok("any".into()));
    }

    #[test]
    fn activity_renews_across_snapshots_up_to_the_cap() {
        let mut gate = holding(vec![claim("a", &[])]);
        for (second, allowed) in [(9, true), (18, true), (24, true), (25, false)] {
            assert_eq!(
                push(&gate, "worker", "acme/widgets", "refs/heads/x", second).is_ok(),
                allowed,
                "{second}"
            );
            gate.replace_claims(|_| true, vec![claim("a", &[])]);
        }
    }

    #[test]
    fn late_activity_does_not_revive_a_lease() {
        let claim = claim("a", &[]);
        claim.touch(at(10));
        assert_eq!(claim.expires_at(), at(10));
    }

    #[test]
    fn a_pause_outranks_a_claim() {
        let mut gate = holding(vec![claim("a", &[])]);
        gate.set_paused(["worker".to_owned()]);
        assert_eq!(push(&gate, "worker", "acme/widgets", "refs/heads/x", 1), Err(Reason::Paused));
    }
}
