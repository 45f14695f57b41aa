//! Counts of epics. They are kept up as epics change, so reading them costs the same at any size.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Epic, Phase, Status};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Tally {
    /// Open epics that have a plan, draft or approved.
    pub active: i64,
    /// Drafts that await a person's approval.
    pub review: i64,
    /// Epics that await the architect.
    pub queued: i64,
    /// Those of the queued that the governor has stopped kicking for.
    pub stuck: i64,
    pub escalated: i64,
    pub closed: i64,
}

impl Tally {
    /// Counts an epic in, with a weight of 1, or out, with -1.
    pub fn count(&mut self, epic: &Epic, weight: i64) {
        let when = |applies: bool| if applies { weight } else { 0 };
        self.active += when(epic.status != Status::Closed && !epic.tasks.is_empty());
        self.review += when(epic.status == Status::Draft && epic.request.is_none());
        self.queued += when(epic.request.is_some());
        self.stuck += when(epic.phase() == Phase::Stuck);
        self.escalated += when(epic.phase() == Phase::Escalated);
        self.closed += when(epic.status == Status::Closed);
    }

    pub fn named(&self) -> [(&'static str, i64); 6] {
        let Self { active, review, queued, stuck, escalated, closed } = *self;
        [
            ("active", active),
            ("review", review),
            ("queued", queued),
            ("stuck", stuck),
            ("escalated", escalated),
            ("closed", closed),
        ]
    }
}
