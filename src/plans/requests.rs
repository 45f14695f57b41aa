//! Asking the architect: kicks, its answer, and replanning what has stalled.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Act, Epic, EventKind, Refusal, Status, TaskSpec, graph, note, seconds_after};

pub const MAX_KICKS: u8 = 3;

/// A plan that the architect owes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Request {
    pub cause: Cause,
    /// What the architect is told.
    pub reason: String,
    pub kicks: u8,
    /// The last kick has not been fetched yet.
    pub kick_waiting: bool,
    /// When the next kick is due, or after the last one, the end of the wait.
    #[schema(value_type = String, format = DateTime)]
    pub due_at: Timestamp,
    /// Why kicking has stopped. A late answer is still taken.
    pub stuck: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    New,
    Rejected,
    Stalled,
    /// A person wants another plan.
    Asked,
}

impl Request {
    pub(super) fn new(cause: Cause, reason: String, now: Timestamp) -> Self {
        Self { cause, reason, kicks: 0, kick_waiting: false, due_at: now, stuck: None }
    }
}

impl Epic {
    /// The request, if it is time to act on it.
    pub fn due_request(&self, now: Timestamp) -> Option<&Request> {
        self.request.as_ref().filter(|request| request.stuck.is_none() && request.due_at <= now)
    }

    /// Kicks if one is due; when the last has gone unanswered for as long, gives up.
    pub fn kick(&mut self, act: Act<'_>) {
        let Some(kicks) = self.due_request(act.now).map(|request| request.kicks + 1) else { return };
        if kicks > MAX_KICKS {
            return self.give_up(format!("the architect did not answer {MAX_KICKS} kicks"), act);
        }
        if let Some(request) = &mut self.request {
            (request.kicks, request.kick_waiting) = (kicks, true);
            request.due_at = seconds_after(act.now, act.rules.kick_interval_s);
        }
        self.record(act, EventKind::Kicked, |event| event.saying(format!("{kicks} of {MAX_KICKS}")));
    }

    /// Whether a kick was waiting. Each is handed over once.
    pub fn take_kick(&mut self) -> bool {
        self.request.as_mut().is_some_and(|request| std::mem::take(&mut request.kick_waiting))
    }

    pub fn give_up(&mut self, why: String, act: Act<'_>) {
        if let Some(request) = self.request.as_mut().filter(|request| request.stuck.is_none()) {
            request.stuck = Some(why.clone());
            self.record(act, EventKind::Stuck, |event| event.saying(why));
        }
    }

    /// Starts the kicks over, for an architect that is back.
    pub fn requeue(&mut self, act: Act<'_>) {
        if let Some(request) = self.request.take_if(|request| request.kicks > 0 || request.stuck.is_some()) {
            self.request = Some(Request::new(request.cause, request.reason, act.now));
            self.record(act, EventKind::Requeued, |event| event);
        }
    }

    /// A person asks for another plan. It does not count towards the cap.
    pub fn ask_again(&mut self, reason: &str, act: Act<'_>) -> Result<(), Refusal> {
        let reason = note("reason", reason)?;
        self.expect_open()?;
        self.record(act, EventKind::Requeued, |event| event.saying(&reason));
        let request = match self.request.take() {
            Some(unanswered) if reason.is_empty() => {
                Request::new(unanswered.cause, unanswered.reason, act.now)
            }
            _ => Request::new(Cause::Asked, reason, act.now),
        };
        self.withdraw("another plan was asked for", act);
        self.request = Some(request);
        Ok(())
    }

    /// The architect's plan. Only the first plan for an insider's issue can skip review.
    pub fn answer(&mut self, plan: Vec<TaskSpec>, act: Act<'_>) -> Result<(), Refusal> {
        let unasked = || Refusal::Conflict(format!("epic {} is not waiting for a plan", self.id));
        let cause = self.request.as_ref().ok_or_else(unasked)?.cause;
        let tasks = self.tasks_from(plan, act)?;
        let is_same = graph::remaining_work(&tasks) == graph::remaining_work(&self.tasks);
        self.new_revision(tasks, act);
        self.record(act, EventKind::Drafted, |event| event);
        if cause == Cause::Stalled && is_same {
            self.escalate("the plan stalled, and the architect returned the same one".into(), act);
        } else if cause == Cause::New && act.rules.auto_approve && !self.source.outsider {
            self.approve(self.revision, Act { by: "planning.plan_auto_approve", ..act })?;
        } else {
            self.record(act, EventKind::AwaitsReview, |event| event);
        }
        Ok(())
    }

    /// Since when no task has changed state, for a plan that ought to be moving.
    pub fn idle_since(&self) -> Option<Timestamp> {
        (self.status == Status::Approved && self.escalated.is_none()).then_some(self.progress_at)
    }

    pub fn replan_if_stalled(&mut self, act: Act<'_>) {
        let threshold = act.rules.stall_threshold_s;
        let Some(since) = self.idle_since().filter(|since| seconds_after(*since, threshold) <= act.now)
        else {
            return;
        };
        let why = format!("no task has changed state since {since:.0}");
        if self.replans >= act.rules.max_replans {
            return self.escalate(format!("{why}, after {} replans", self.replans), act);
        }
        self.replans += 1;
        self.record(act, EventKind::Replanned, |event| event.saying(&why));
        self.withdraw("the plan stalled", act);
        self.progress_at = act.now;
        self.request = Some(Request::new(Cause::Stalled, why, act.now));
    }

    fn escalate(&mut self, why: String, act: Act<'_>) {
        self.escalated = Some(act.signed(&why));
        self.record(act, EventKind::Escalated, |event| event.saying(why));
    }
}
