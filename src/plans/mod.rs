//! Epics, their tasks and the review gate, as a state machine. No I/O; time is passed in.
//!
//! An [`Epic`] changes only through its methods. Each takes an [`Act`], either refuses or applies in
//! full, and leaves [`Event`]s for the caller to store with the result.

mod agenda;
pub mod builtin;
mod epic;
mod event;
mod graph;
mod heading;
mod requests;
mod review;
mod summary;
mod task;
mod task_list;
#[cfg(test)]
mod tests;
mod work;

use jiff::{SignedDuration, Timestamp};

pub use agenda::Duty;
pub use epic::{Epic, EpicId, Issue, Phase, Signature, Status, StatusComment};
pub use event::{Event, EventKind};
pub use graph::MAX_TASKS;
pub use heading::Heading;
pub use requests::{Cause, MAX_KICKS, Request};
pub use review::TaskEdit;
pub use summary::Tally;
pub use task::{Execution, Task, TaskId, TaskSpec, TaskState};
pub use work::PullState;

use crate::planner::ClassifierSettings;

/// The settings that transitions depend on.
#[derive(Clone, Debug)]
pub struct Rules {
    pub lease_s: u32,
    pub lease_cap_s: u32,
    pub review_hold_s: u32,
    pub kick_interval_s: u32,
    pub stall_threshold_s: u32,
    pub max_replans: u32,
    pub auto_approve: bool,
    /// The built-in architect cannot read a reason, so a rejection leaves its plan to a person.
    pub architect_takes_feedback: bool,
    pub classifier: ClassifierSettings,
}

/// Who does something, when, and under which rules.
#[derive(Clone, Copy)]
pub struct Act<'a> {
    pub by: &'a str,
    pub now: Timestamp,
    pub rules: &'a Rules,
}

/// Why a step was not taken. The epic is as it was.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// It could never be taken as written.
    #[error("{0}")]
    Invalid(String),
    /// It does not fit the present state.
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Forbidden(String),
}

pub fn seconds_after(time: Timestamp, seconds: impl Into<i64>) -> Timestamp {
    time.checked_add(SignedDuration::from_secs(seconds.into())).unwrap_or(Timestamp::MAX)
}

const MAX_NOTE_BYTES: usize = 4000;

/// Free text that is kept with a step, trimmed.
pub fn note(key: &str, text: &str) -> Result<String, Refusal> {
    if text.len() > MAX_NOTE_BYTES {
        return Err(Refusal::Invalid(format!("`{key}` is over the limit of {MAX_NOTE_BYTES} bytes")));
    }
    Ok(text.trim().to_owned())
}
