//! One task: what a plan says about it, and how far it has come.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use super::Signature;
use crate::planner::Tier;
use crate::policy::Pattern;
use crate::policy::gate::Lease;
use crate::text::{clipped, unknown_name};

/// Chosen by a plan's author, and unique within its epic.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
pub struct TaskId(String);

impl TaskId {
    const MAX_BYTES: usize = 64;

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn numbered(number: usize) -> Self {
        Self(format!("t{number}"))
    }

    pub(super) fn with_suffix(&self, suffix: &str) -> Self {
        Self(format!("{}{suffix}", clipped(&self.0, Self::MAX_BYTES.saturating_sub(suffix.len()))))
    }
}

impl FromStr for TaskId {
    type Err = String;
    fn from_str(typed: &str) -> Result<Self, String> {
        let id = typed.trim();
        let fits_a_url = id.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.:".contains(&b));
        if (1..=Self::MAX_BYTES).contains(&id.len()) && fits_a_url && !matches!(id, "." | "..") {
            return Ok(Self(id.to_owned()));
        }
        Err(format!(
            "{:?} cannot be a task's id: use up to 64 letters, digits and `-_.:`",
            clipped(typed, 80)
        ))
    }
}

/// People and models number their tasks as often as they name them.
impl<'de> Deserialize<'de> for TaskId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "a task's id is a string or a whole number")]
        enum Written {
            Text(String),
            Number(u64),
        }
        match Written::deserialize(deserializer)? {
            Written::Text(text) => text.parse().map_err(serde::de::Error::custom),
            Written::Number(number) => Ok(Self(number.to_string())),
        }
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Who may do a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Execution {
    AgentSuitable,
    HumanRequired,
}

impl FromStr for Execution {
    type Err = String;
    fn from_str(typed: &str) -> Result<Self, String> {
        match typed.trim().to_lowercase().replace('-', "_").as_str() {
            "agent_suitable" => Ok(Self::AgentSuitable),
            "human_required" => Ok(Self::HumanRequired),
            _ => Err(unknown_name("execution", clipped(typed, 80), ["agent_suitable", "human_required"])),
        }
    }
}

crate::text::deserialize_by_parsing!(Execution);

/// A task as a plan states it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskSpec {
    pub id: TaskId,
    pub title: String,
    pub execution: Execution,
    #[serde(default)]
    pub depends_on: Vec<TaskId>,
    /// Globs. Where there are any, the holder writes no other ref.
    #[serde(default, deserialize_with = "null_as_empty")]
    #[schema(value_type = Vec<String>)]
    pub branches: Vec<Pattern>,
    /// Left out, it is classified from the title.
    #[serde(default)]
    pub tier: Option<Tier>,
    /// Why the task is there, and why it is tagged as it is.
    #[serde(default)]
    pub reasons: Vec<String>,
}

fn null_as_empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Pattern>, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TaskState {
    Open,
    Claimed,
    /// Its holder has named a pull request, which has not merged yet.
    AwaitingMerge,
    Done,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Task {
    #[serde(flatten)]
    pub spec: TaskSpec,
    pub state: TaskState,
    pub lease: Option<Lease>,
    /// Outlives the lease: if it merges, the task is done whoever holds it.
    pub pull_request: Option<u32>,
    pub finished: Option<Signature>,
}

impl Task {
    pub(super) fn new(spec: TaskSpec) -> Self {
        Self { spec, state: TaskState::Open, lease: None, pull_request: None, finished: None }
    }

    pub fn is_done(&self) -> bool {
        self.state == TaskState::Done
    }

    pub fn holder(&self) -> Option<&str> {
        self.lease.as_ref().map(|lease| lease.agent.as_str())
    }

    /// The pull request whose merge would finish this task.
    pub fn awaited_pull(&self) -> Option<u32> {
        self.pull_request.filter(|_| !self.is_done())
    }
}
