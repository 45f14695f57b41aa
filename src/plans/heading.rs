//! What a list shows of an epic. It is stored beside the epic, so a page costs the same however large the plans.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Epic, EpicId, Phase, Status};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Heading {
    pub id: EpicId,
    pub repo: String,
    pub issue: u32,
    pub title: String,
    pub status: Status,
    pub phase: Phase,
    pub revision: u32,
    pub decompose_pending: bool,
    /// Why nothing is happening, where that needs a person.
    pub notice: Option<String>,
    pub task_count: usize,
    pub done_count: usize,
}

impl Epic {
    pub fn heading(&self) -> Heading {
        Heading {
            id: self.id,
            repo: self.repo.to_string(),
            issue: self.issue,
            title: self.source.title.clone(),
            status: self.status,
            phase: self.phase(),
            revision: self.revision,
            decompose_pending: self.request.is_some(),
            notice: match &self.request {
                Some(request) => request.stuck.as_ref().map(|why| format!("Stuck: {why}.")),
                None => {
                    self.escalated.as_ref().map(|escalation| format!("Escalated: {}.", escalation.reason))
                }
            },
            task_count: self.tasks.len(),
            done_count: self.tasks.iter().filter(|task| task.is_done()).count(),
        }
    }
}
