//! What people do to a plan: write it, edit it, approve it, reject it, give it up.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Act, Cause, Epic, EventKind, Execution, Phase, Refusal, Request, Status, Task, TaskId, TaskSpec, graph,
    note,
};
use crate::planner::Tier;
use crate::policy::Pattern;

/// What is left out stays as it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, default)]
pub struct TaskEdit {
    pub title: Option<String>,
    pub execution: Option<Execution>,
    pub depends_on: Option<Vec<TaskId>>,
    #[schema(value_type = Option<Vec<String>>)]
    pub branches: Option<Vec<Pattern>>,
    pub tier: Option<Tier>,
}

impl Epic {
    /// Replaces the unfinished tasks. A closed epic starts afresh.
    pub fn write_plan(&mut self, plan: Vec<TaskSpec>, act: Act<'_>) -> Result<(), Refusal> {
        let tasks = self.tasks_from(plan, act)?;
        if self.status == Status::Closed {
            (self.replans, self.rejected) = (0, None);
        }
        self.new_revision(tasks, act);
        self.record(act, EventKind::Drafted, |event| event);
        self.record(act, EventKind::AwaitsReview, |event| event);
        Ok(())
    }

    pub fn add_task(&mut self, spec: TaskSpec, act: Act<'_>) -> Result<(), Refusal> {
        let id = spec.id.clone();
        let mut tasks = self.tasks.clone();
        tasks.push(Task::new(classified(spec, act)?));
        self.edit(tasks, &id, "added".into(), act)
    }

    pub fn edit_task(&mut self, id: &TaskId, edit: TaskEdit, act: Act<'_>) -> Result<(), Refusal> {
        let old = &self.unfinished(id)?.spec;
        let new = graph::checked(TaskSpec {
            title: edit.title.unwrap_or_else(|| old.title.clone()),
            execution: edit.execution.unwrap_or(old.execution),
            depends_on: edit.depends_on.unwrap_or_else(|| old.depends_on.clone()),
            branches: edit.branches.unwrap_or_else(|| old.branches.clone()),
            tier: edit.tier.or(old.tier),
            ..old.clone()
        })?;
        let differences = [
            ("title", new.title != old.title),
            ("execution", new.execution != old.execution),
            ("depends_on", new.depends_on != old.depends_on),
            ("branches", new.branches != old.branches),
            ("tier", new.tier != old.tier),
        ];
        let changed: Vec<_> =
            differences.iter().filter(|(_, differs)| *differs).map(|(key, _)| *key).collect();
        if changed.is_empty() {
            return Ok(());
        }
        let mut tasks = self.tasks.clone();
        if let Some(task) = tasks.iter_mut().find(|task| task.spec.id == *id) {
            task.spec = new;
        }
        self.edit(tasks, id, format!("changed {}", changed.join(", ")), act)
    }

    /// Tasks that depended on it inherit its dependencies.
    pub fn remove_task(&mut self, id: &TaskId, act: Act<'_>) -> Result<(), Refusal> {
        let inherited = &self.unfinished(id)?.spec.depends_on;
        let mut tasks = self.tasks.clone();
        tasks.retain(|task| task.spec.id != *id);
        for needs in tasks.iter_mut().map(|task| &mut task.spec.depends_on).filter(|needs| needs.contains(id))
        {
            needs.retain(|needed| needed != id && !inherited.contains(needed));
            needs.extend(inherited.iter().cloned());
        }
        self.edit(tasks, id, "removed".into(), act)
    }

    pub fn approve(&mut self, revision: u32, act: Act<'_>) -> Result<(), Refusal> {
        self.expect_revision(Some(revision))?;
        self.expect_open()?;
        if self.tasks.is_empty() {
            return Err(Refusal::Conflict(format!("epic {} has no plan to approve yet", self.id)));
        }
        if self.status == Status::Approved && self.escalated.is_none() {
            return Ok(());
        }
        self.status = Status::Approved;
        self.approved = Some(act.signed(""));
        (self.request, self.rejected, self.escalated) = (None, None, None);
        self.progress_at = act.now;
        self.record(act, EventKind::Approved, |event| event);
        self.close_if_finished(act);
        Ok(())
    }

    pub fn reject(&mut self, reason: &str, act: Act<'_>) -> Result<(), Refusal> {
        let reason = note("reason", reason)?;
        self.expect_open()?;
        self.record(act, EventKind::Rejected, |event| event.saying(&reason));
        self.withdraw("the plan was rejected", act);
        self.rejected = Some(act.signed(&reason));
        if act.rules.architect_takes_feedback || self.tasks.is_empty() {
            self.request = Some(Request::new(Cause::Rejected, reason, act.now));
        }
        Ok(())
    }

    /// Gives the epic up, whatever is unfinished.
    pub fn close(&mut self, reason: &str, act: Act<'_>) -> Result<(), Refusal> {
        let reason = note("reason", reason)?;
        if self.status != Status::Closed {
            self.end_claims("the epic was closed", act);
            self.status = Status::Closed;
            (self.request, self.escalated) = (None, None);
            self.record(act, EventKind::Closed, |event| event.saying(reason));
        }
        Ok(())
    }

    /// Back to a draft that nobody holds a task of, and that nobody has been asked about.
    pub(super) fn withdraw(&mut self, why: &str, act: Act<'_>) {
        self.end_claims(why, act);
        self.status = Status::Draft;
        (self.request, self.approved, self.escalated) = (None, None, None);
    }

    pub(super) fn new_revision(&mut self, tasks: Vec<Task>, act: Act<'_>) {
        self.withdraw("the plan changed", act);
        self.tasks = tasks;
        self.tasks.iter_mut().for_each(Task::drop_lease);
        self.revision += 1;
    }

    /// The finished tasks, then `plan`. A task that it repeats, by id and title, keeps its progress.
    pub(super) fn tasks_from(&self, plan: Vec<TaskSpec>, act: Act<'_>) -> Result<Vec<Task>, Refusal> {
        graph::check_count(plan.len())?;
        let earlier = if self.status == Status::Closed { &[] } else { self.tasks.as_slice() };
        let mut finished: Vec<_> = earlier.iter().filter(|task| task.is_done()).cloned().collect();
        let by_id: HashMap<_, _> = earlier.iter().map(|task| (&task.spec.id, task)).collect();
        let mut open = Vec::new();
        for spec in plan {
            let spec = classified(spec, act)?;
            match by_id.get(&spec.id).filter(|task| task.spec.title == spec.title) {
                Some(same) if same.is_done() => {}
                same => {
                    open.push(Task { pull_request: same.and_then(|t| t.pull_request), ..Task::new(spec) })
                }
            }
        }
        // Where new work reuses a finished task's id, the finished one steps aside.
        let reused: HashSet<_> = open.iter().map(|task| task.spec.id.clone()).collect();
        let kept: HashSet<_> = finished.iter().map(|task| task.spec.id.clone()).collect();
        let step_aside = |id: &mut TaskId| {
            if reused.contains(id) {
                *id = id.with_suffix(&format!(".r{}", self.revision));
            }
        };
        for task in &mut finished {
            task.spec.depends_on.retain(|needed| kept.contains(needed));
            task.spec.depends_on.iter_mut().for_each(step_aside);
            step_aside(&mut task.spec.id);
        }
        finished.append(&mut open);
        graph::ordered(finished)
    }

    fn edit(&mut self, tasks: Vec<Task>, id: &TaskId, what: String, act: Act<'_>) -> Result<(), Refusal> {
        self.expect_open()?;
        let was_in_review = self.phase() == Phase::Review;
        self.new_revision(graph::ordered(tasks)?, act);
        self.record(act, EventKind::Edited, |event| event.on(id).saying(what));
        if !was_in_review {
            self.record(act, EventKind::AwaitsReview, |event| event);
        }
        Ok(())
    }

    fn unfinished(&self, id: &TaskId) -> Result<&Task, Refusal> {
        let finished = || Refusal::Conflict(format!("task {id} is done, and stays as it is"));
        Some(self.task(id)?).filter(|task| !task.is_done()).ok_or_else(finished)
    }
}

fn classified(spec: TaskSpec, act: Act<'_>) -> Result<TaskSpec, Refusal> {
    let mut spec = graph::checked(spec)?;
    spec.tier = spec.tier.or_else(|| Some(act.rules.classifier.classify(&spec.title, &[""; 0]).tier));
    Ok(spec)
}
