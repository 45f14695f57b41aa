//! An epic as the admin API shows it.

use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;

use crate::governor::{Control, PAUSED_NOTICE};
use crate::planner::Classification;
use crate::plans::{Epic, Heading, Phase, TaskId};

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

pub fn review(control: &Control, epic: Epic) -> Json<Review> {
    let config = control.appliance.config();
    let writers = config.policy.agents.values().filter(|agent| agent.can_write(&epic.repo));
    let (gated, ungated): (Vec<_>, Vec<_>) = writers.partition(|agent| agent.require_plan);
    Json(Review {
        phase: epic.phase(),
        decompose_pending: epic.request.is_some(),
        notice: current(control, epic.heading()).notice,
        classification: config.settings.classifier.classify(&epic.source.title, &epic.source.labels),
        ready: epic.ready().map(|task| task.spec.id.clone()).collect(),
        gated_writers: gated.iter().map(|agent| agent.name.clone()).collect(),
        ungated_writers: ungated.iter().map(|agent| agent.name.clone()).collect(),
        review_url: control.review_url(epic.id),
        epic,
    })
}

/// With the notice of a paused architect, which no store has.
pub fn current(control: &Control, mut heading: Heading) -> Heading {
    if heading.decompose_pending && control.is_architect_paused() {
        heading.notice = Some(PAUSED_NOTICE.into());
    }
    heading
}
