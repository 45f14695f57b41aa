//! An issue, its plan and where that stands.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Act, Cause, Event, EventKind, Refusal, Request, Task, TaskId, TaskSpec};
use crate::policy::RepoName;

pub type EpicId = i64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Epic {
    pub id: EpicId,
    #[schema(value_type = String)]
    pub repo: RepoName,
    pub issue: u32,
    /// The issue as it was when the plan was asked for. Strangers write this.
    pub source: Issue,
    pub requested: Signature,
    pub status: Status,
    /// Rises with every change to what the tasks say.
    pub revision: u32,
    /// Every task comes after those that it depends on.
    pub tasks: Vec<Task>,
    /// What the architect has been asked, until it answers.
    pub request: Option<Request>,
    pub approved: Option<Signature>,
    /// The last rejection, until the next approval.
    pub rejected: Option<Signature>,
    /// Set until a person edits, approves, rejects, requeues or closes the epic.
    pub escalated: Option<Signature>,
    pub replans: u32,
    /// The stall clock runs from here.
    #[schema(value_type = String, format = DateTime)]
    pub progress_at: Timestamp,
    /// Present once the issue has been seen with a label.
    pub comment: Option<StatusComment>,
    #[serde(skip)]
    events: Vec<Event>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Issue {
    pub title: String,
    pub body: String,
    pub author: String,
    /// The author is neither owner, member nor collaborator.
    pub outsider: bool,
    pub labels: Vec<String>,
    pub url: String,
}

/// Who took a step, when, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Signature {
    pub by: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StatusComment {
    /// GitHub's id for it, once posted.
    pub id: Option<u64>,
    /// Hidden in its text, so that it can be found if the answer to posting it is lost.
    pub marker: String,
    /// The status that it shows.
    pub shows: String,
    /// Attempts to update it that have failed in a row.
    #[serde(default)]
    pub failures: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Draft,
    Approved,
    Closed,
}

/// What an epic waits for.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::IntoStaticStr,
    clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Phase {
    Queued,
    Stuck,
    Review,
    Approved,
    Escalated,
    Closed,
}

impl Act<'_> {
    pub fn signed(self, reason: impl Into<String>) -> Signature {
        Signature { by: self.by.to_owned(), at: self.now, reason: reason.into() }
    }
}

impl Epic {
    /// A draft without tasks, queued for the architect.
    pub fn new(id: EpicId, repo: RepoName, issue: u32, source: Issue, act: Act<'_>) -> Self {
        let mut epic = Self {
            id,
            repo,
            issue,
            source,
            requested: act.signed(""),
            status: Status::Draft,
            revision: 1,
            tasks: Vec::new(),
            request: Some(Request::new(Cause::New, String::new(), act.now)),
            approved: None,
            rejected: None,
            escalated: None,
            replans: 0,
            progress_at: act.now,
            comment: None,
            events: Vec::new(),
        };
        epic.record(act, EventKind::Created, |event| event.saying(format!("from issue {issue}")));
        epic
    }

    /// From now on the issue carries a status comment.
    pub fn mark_labelled(&mut self, marker: String, act: Act<'_>) {
        if self.comment.is_none() {
            self.comment = Some(StatusComment { id: None, marker, shows: String::new(), failures: 0 });
            self.record(act, EventKind::Labelled, |event| event);
        }
    }

    pub fn phase(&self) -> Phase {
        match (&self.request, self.status) {
            (_, Status::Closed) => Phase::Closed,
            _ if self.escalated.is_some() => Phase::Escalated,
            (Some(request), _) if request.stuck.is_some() => Phase::Stuck,
            (Some(_), _) => Phase::Queued,
            (None, Status::Draft) => Phase::Review,
            (None, Status::Approved) => Phase::Approved,
        }
    }

    pub fn plan(&self) -> Vec<TaskSpec> {
        self.tasks.iter().map(|task| task.spec.clone()).collect()
    }

    pub fn task(&self, id: &TaskId) -> Result<&Task, Refusal> {
        self.tasks.iter().find(|task| task.spec.id == *id).ok_or_else(|| no_task(self.id, id))
    }

    pub(super) fn task_mut(&mut self, id: &TaskId) -> Result<&mut Task, Refusal> {
        self.tasks.iter_mut().find(|task| task.spec.id == *id).ok_or_else(|| no_task(self.id, id))
    }

    /// What has happened since the epic was loaded.
    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    pub(super) fn record(
        &mut self,
        act: Act<'_>,
        kind: EventKind,
        fill: impl FnOnce(&mut Event) -> &mut Event,
    ) {
        let mut event = Event {
            epic: Some(self.id),
            repo: Some(self.repo.to_string()),
            revision: Some(self.revision),
            ..Event::new(kind, act)
        };
        fill(&mut event);
        self.events.push(event);
    }

    /// Refuses a step that was decided on from another revision than the present one.
    pub fn expect_revision(&self, read: Option<u32>) -> Result<(), Refusal> {
        match read {
            Some(read) if read != self.revision => Err(Refusal::Conflict(format!(
                "epic {} is at revision {}, not {read}; read it again",
                self.id, self.revision
            ))),
            _ => Ok(()),
        }
    }

    pub(super) fn expect_open(&self) -> Result<(), Refusal> {
        if self.status == Status::Closed {
            return Err(Refusal::Conflict(format!("epic {} is closed; a new plan reopens it", self.id)));
        }
        Ok(())
    }
}

fn no_task(epic: EpicId, id: &TaskId) -> Refusal {
    Refusal::NotFound(format!("epic {epic} has no task {id}"))
}
