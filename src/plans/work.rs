//! What happens to the tasks of an approved plan: claims, leases and finishing.

use std::collections::HashSet;

use jiff::Timestamp;

use super::{
    Act, Epic, EpicId, EventKind, Execution, Refusal, Status, Task, TaskId, TaskState, seconds_after,
};
use crate::policy::RepoName;
use crate::policy::gate::{Claim, Lease};

/// How a pull request that a task waited for has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PullState {
    Merged,
    Closed,
    Missing,
}

impl Task {
    /// What the gate must know of this task, if it is held.
    pub fn claim(&self, epic: EpicId, repo: &RepoName) -> Option<Claim> {
        let (task, branches) = (self.spec.id.to_string(), self.spec.branches.clone());
        Some(Claim::new(epic.to_string(), task, repo.clone(), branches, self.lease.clone()?))
    }

    pub(super) fn drop_lease(&mut self) {
        if self.lease.take().is_some() {
            self.state = TaskState::Open;
        }
    }
}

impl Epic {
    /// The tasks that an agent could claim now.
    pub fn ready(&self) -> impl Iterator<Item = &Task> {
        let done: HashSet<_> =
            self.tasks.iter().filter(|task| task.is_done()).map(|task| &task.spec.id).collect();
        self.tasks.iter().filter(move |task| {
            (self.status == Status::Approved && task.state == TaskState::Open)
                && task.spec.execution == Execution::AgentSuitable
                && task.spec.depends_on.iter().all(|needed| done.contains(needed))
        })
    }

    /// Refuses the holder too: two sandboxes may share one agent's name.
    pub fn claim(&mut self, id: &TaskId, agent: &str, act: Act<'_>) -> Result<(), Refusal> {
        let task = self.task(id)?;
        if !self.ready().any(|ready| ready.spec.id == *id) {
            let why = match task.holder() {
                Some(holder) if holder == agent => "is already held by this agent",
                Some(_) => "is held by another agent",
                None => "is not ready",
            };
            return Err(Refusal::Conflict(format!("task {id} {why}")));
        }
        let task = self.task_mut(id)?;
        let ends_by = seconds_after(act.now, act.rules.lease_cap_s);
        task.state = TaskState::Claimed;
        task.lease = Some(Lease {
            agent: agent.to_owned(),
            claimed_at: act.now,
            expires_at: seconds_after(act.now, act.rules.lease_s).min(ends_by),
            term_s: act.rules.lease_s,
            ends_by,
        });
        self.progressed(act, EventKind::Claimed, id, Some(agent.to_owned()), "");
        Ok(())
    }

    pub fn renew(&mut self, id: &TaskId, agent: &str, act: Act<'_>) -> Result<(), Refusal> {
        let until = seconds_after(act.now, self.lease_of(id, agent)?.term_s);
        self.extend_lease(id, until);
        Ok(())
    }

    /// Counts activity. That is not progress, and never passes the cap.
    pub fn extend_lease(&mut self, id: &TaskId, until: Timestamp) {
        if let Some(lease) = self.task_mut(id).ok().and_then(|task| task.lease.as_mut()) {
            lease.expires_at = lease.expires_at.max(until).min(lease.ends_by);
        }
    }

    /// `holder` is the agent that gives the task back; without one, a person takes it back.
    pub fn release(&mut self, id: &TaskId, holder: Option<&str>, act: Act<'_>) -> Result<(), Refusal> {
        if let Some(agent) = holder {
            self.lease_of(id, agent)?;
        } else if self.task(id)?.lease.is_none() {
            return Err(Refusal::Conflict(format!("nobody holds task {id}")));
        }
        self.end_leases(|task| task.spec.id == *id, EventKind::Released, "", act);
        Ok(())
    }

    pub fn expire_leases(&mut self, act: Act<'_>) {
        let has_run_out = |task: &Task| task.lease.as_ref().is_some_and(|lease| lease.expires_at <= act.now);
        self.end_leases(has_run_out, EventKind::Expired, "", act);
    }

    /// With a pull request, the task finishes when that merges, and is held meanwhile.
    pub fn done(&mut self, id: &TaskId, agent: &str, pull: Option<u32>, act: Act<'_>) -> Result<(), Refusal> {
        let mut lease = self.lease_of(id, agent)?.clone();
        let task = self.task_mut(id)?;
        match (pull, task.state) {
            (None, TaskState::AwaitingMerge) => Err(Refusal::Conflict(format!(
                "task {id} finishes when its pull request merges; release it to start over"
            ))),
            (None, _) => self.finish(id, String::new(), act),
            // Naming a pull request again does not buy more time.
            (Some(_), TaskState::AwaitingMerge) if task.pull_request == pull => Ok(()),
            (Some(number), state) => {
                if state != TaskState::AwaitingMerge {
                    lease.ends_by = seconds_after(act.now, act.rules.review_hold_s);
                    lease.expires_at = lease.ends_by;
                }
                (task.state, task.lease, task.pull_request) = (TaskState::AwaitingMerge, Some(lease), pull);
                let detail = format!("pull request {number}");
                self.progressed(act, EventKind::AwaitsMerge, id, Some(agent.to_owned()), &detail);
                Ok(())
            }
        }
    }

    /// A person finishes a task of an approved plan, whoever it was meant for.
    pub fn done_by_person(&mut self, id: &TaskId, act: Act<'_>) -> Result<(), Refusal> {
        let task = self.task(id)?;
        if task.is_done() {
            return Ok(());
        }
        if self.status != Status::Approved {
            return Err(Refusal::Conflict(format!("epic {} is {}, not approved", self.id, self.status)));
        }
        let is_pending = |needed: &&TaskId| self.task(needed).is_ok_and(|task| !task.is_done());
        if let Some(needed) = task.spec.depends_on.iter().find(is_pending) {
            return Err(Refusal::Conflict(format!("task {id} depends on {needed}, which is not done")));
        }
        self.finish(id, String::new(), act)
    }

    pub fn pull_ended(&mut self, number: u32, state: PullState, act: Act<'_>) -> Result<(), Refusal> {
        let waiting = self.tasks.iter().filter(|task| task.awaited_pull() == Some(number));
        for id in waiting.map(|task| task.spec.id.clone()).collect::<Vec<_>>() {
            let why = match state {
                PullState::Merged => {
                    self.finish(&id, format!("pull request {number} merged"), act)?;
                    continue;
                }
                PullState::Closed => format!("pull request {number} was closed without merging"),
                PullState::Missing => format!("pull request {number} does not exist"),
            };
            self.task_mut(&id)?.pull_request = None;
            let waited = |task: &Task| task.spec.id == id && task.state == TaskState::AwaitingMerge;
            self.end_leases(waited, EventKind::Released, &why, act);
        }
        Ok(())
    }

    pub(super) fn end_claims(&mut self, why: &str, act: Act<'_>) {
        self.end_leases(|_| true, EventKind::Released, why, act);
    }

    pub(super) fn close_if_finished(&mut self, act: Act<'_>) {
        if self.status != Status::Closed && self.tasks.iter().all(Task::is_done) {
            self.status = Status::Closed;
            (self.request, self.escalated) = (None, None);
            self.record(act, EventKind::Closed, |event| event.saying("every task is done"));
        }
    }

    fn finish(&mut self, id: &TaskId, why: String, act: Act<'_>) -> Result<(), Refusal> {
        let task = self.task_mut(id)?;
        let holder = task.lease.take().map(|lease| lease.agent);
        (task.state, task.finished) = (TaskState::Done, Some(act.signed(&why)));
        self.progressed(act, EventKind::Done, id, holder, &why);
        self.close_if_finished(act);
        Ok(())
    }

    fn end_leases(&mut self, pick: impl Fn(&Task) -> bool, kind: EventKind, why: &str, act: Act<'_>) {
        let mut ended = Vec::new();
        for task in self.tasks.iter_mut().filter(|task| task.lease.is_some() && pick(task)) {
            ended.push((task.spec.id.clone(), task.holder().map(String::from)));
            task.drop_lease();
        }
        for (id, holder) in ended {
            self.progressed(act, kind, &id, holder, why);
        }
    }

    fn progressed(&mut self, act: Act<'_>, kind: EventKind, id: &TaskId, holder: Option<String>, why: &str) {
        self.progress_at = act.now;
        self.record(act, kind, |event| {
            event.agent = holder;
            event.on(id).saying(why)
        });
    }

    fn lease_of(&self, id: &TaskId, agent: &str) -> Result<&Lease, Refusal> {
        let lease = self.task(id)?.lease.as_ref().filter(|lease| lease.agent == agent);
        lease.ok_or_else(|| Refusal::Conflict(format!("this agent does not hold task {id}")))
    }
}
