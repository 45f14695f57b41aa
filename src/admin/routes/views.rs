//! An epic as the admin API shows it.

use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;

use crate::governor::{Control, PAUSED_NOTICE};
use crate::planner::Classification;
use crate::plans::{Epic, EpicId, Phase, Status, TaskId};

/// An epic with all that a review needs.
#[derive(Serialize, ToSchema)]
pub struct Review {
    #[serde(flatten)]
    epic: Epic,
    phase: Phase,
    decompose_pending: bool,
    /// Why nothing is happening, where that needs a person.
    notice: Option<String>,
    /// Of the issue as a whole.
    classification: Classification,
    /// The tasks that an agent could claim now.
    ready: Vec<TaskId>,
    /// Agents that approval lets write to the repository.
    gated_writers: Vec<String>,
    /// Agents that can write to the repository without any plan.
    ungated_writers: Vec<String>,
    review_url: String,
}

/// An epic in a list.
#[derive(Serialize, ToSchema)]
pub struct Brief {
    id: EpicId,
    repo: String,
    issue: u32,
    title: String,
    status: Status,
    phase: Phase,
    revision: u32,
    decompose_pending: bool,
    notice: Option<String>,
    task_count: usize,
    done_count: usize,
}

pub fn review(control: &Control, epic: Epic) -> Json<Review> {
    let config = control.appliance.config();
    let writers = config.policy.agents.values().filter(|agent| agent.can_write(&epic.repo));
    let (gated, ungated): (Vec<_>, Vec<_>) = writers.partition(|agent| agent.require_plan);
    Json(Review {
        phase: epic.phase(),
        decompose_pending: epic.request.is_some(),
        notice: notice(control, &epic),
        classification: config.settings.classifier.classify(&epic.source.title, &epic.source.labels),
        ready: epic.ready().map(|task| task.spec.id.clone()).collect(),
        gated_writers: gated.iter().map(|agent| agent.name.clone()).collect(),
        ungated_writers: ungated.iter().map(|agent| agent.name.clone()).collect(),
        review_url: control.review_url(epic.id),
        epic,
    })
}

pub fn brief(control: &Control, epic: Epic) -> Brief {
    Brief {
        id: epic.id,
        repo: epic.repo.to_string(),
        issue: epic.issue,
        status: epic.status,
        phase: epic.phase(),
        revision: epic.revision,
        decompose_pending: epic.request.is_some(),
        notice: notice(control, &epic),
        task_count: epic.tasks.len(),
        done_count: epic.tasks.iter().filter(|task| task.is_done()).count(),
        title: epic.source.title,
    }
}

fn notice(control: &Control, epic: &Epic) -> Option<String> {
    match &epic.request {
        Some(_) if control.is_architect_paused() => Some(PAUSED_NOTICE.into()),
        Some(request) => request.stuck.as_ref().map(|why| format!("Stuck: {why}.")),
        None => epic.escalated.as_ref().map(|escalation| format!("Escalated: {}.", escalation.reason)),
    }
}
