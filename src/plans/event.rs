//! What happened, and who did it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Act, EpicId, TaskId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Event {
    pub kind: EventKind,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    /// `token:NAME`, `agent:NAME`, `github:LOGIN`, `builtin` or `governor`.
    pub by: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub epic: Option<EpicId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repo: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskId>,
    /// The agent that it was done to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grant: Option<String>,
    /// A minted credential's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credential: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

macro_rules! event_kinds {
    ($($variant:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
        #[derive(strum::Display, strum::EnumIter, strum::IntoStaticStr)]
        pub enum EventKind {
            $(#[serde(rename = $name)] #[strum(serialize = $name)] $variant,)*
        }
    };
}

event_kinds! {
    Created "epic.created",
    Labelled "epic.labelled",
    Kicked "epic.kicked",
    Stuck "epic.stuck",
    Requeued "epic.requeued",
    Replanned "epic.replanned",
    Escalated "epic.escalated",
    Closed "epic.closed",
    Drafted "plan.drafted",
    Edited "plan.edited",
    AwaitsReview "plan.awaits_review",
    Approved "plan.approved",
    Rejected "plan.rejected",
    Claimed "task.claimed",
    Released "task.released",
    Expired "task.expired",
    AwaitsMerge "task.awaits_merge",
    Done "task.done",
    Paused "agent.paused",
    Resumed "agent.resumed",
    Quarantined "agent.quarantined",
    Unquarantined "agent.unquarantined",
    WritesPaused "writes.paused",
    WritesResumed "writes.resumed",
    Granted "grant.made",
    GrantSpent "grant.spent",
    GrantRevoked "grant.revoked",
    GrantExpired "grant.expired",
    Minted "credential.minted",
    CredentialRevoked "credential.revoked",
    CredentialExpired "credential.expired",
    Reloaded "config.reloaded",
}

impl EventKind {
    /// Whether a person has to look.
    pub fn notifies(self) -> bool {
        matches!(self, Self::AwaitsReview | Self::Stuck | Self::Escalated)
    }
}

impl Event {
    pub fn new(kind: EventKind, act: Act<'_>) -> Self {
        Self {
            kind,
            at: act.now,
            by: act.by.to_owned(),
            epic: None,
            repo: None,
            revision: None,
            task: None,
            agent: None,
            grant: None,
            credential: None,
            detail: None,
        }
    }

    pub fn on(&mut self, task: &TaskId) -> &mut Self {
        self.task = Some(task.clone());
        self
    }

    pub fn saying(&mut self, detail: impl Into<String>) -> &mut Self {
        self.detail = Some(detail.into()).filter(|detail| !detail.is_empty());
        self
    }
}
