//! Single tasks. With `?revision=`, a step is refused if the plan has changed since it was read.

use axum::extract::{Path, Query};
use serde::Deserialize;
use utoipa::IntoParams;

use super::epics::{AtRevision, change};
use super::views::Review;
use super::{Plane, Who};
use crate::admin::body::Body;
use crate::admin::problem::Answer;
use crate::plans::{EpicId, TaskEdit, TaskId, TaskSpec};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct Named {
    #[param(value_type = i64)]
    id: EpicId,
    #[param(value_type = String)]
    task: TaskId,
}

type Read = Query<AtRevision>;

/// Add a task, as a new draft revision
#[utoipa::path(post, path = "/v1/epics/{id}/tasks", tag = "tasks", operation_id = "add_task",
    params(("id" = i64, Path), AtRevision), request_body = TaskSpec,
    responses((status = OK, description = "The epic", body = Review)))]
pub async fn add(
    control: Plane,
    who: Who,
    id: Path<EpicId>,
    read: Read,
    Body(task): Body<TaskSpec>,
) -> Answer<Review> {
    change(control, who, *id, read.revision, |epic, act| epic.add_task(task, act)).await
}

/// Retitle, retag or rewire a task, as a new draft revision
#[utoipa::path(patch, path = "/v1/epics/{id}/tasks/{task}", tag = "tasks", operation_id = "edit_task",
    params(Named, AtRevision), request_body = TaskEdit,
    responses((status = OK, description = "The epic", body = Review)))]
pub async fn edit(
    control: Plane,
    who: Who,
    at: Path<Named>,
    read: Read,
    Body(edit): Body<TaskEdit>,
) -> Answer<Review> {
    change(control, who, at.id, read.revision, |epic, act| epic.edit_task(&at.task, edit, act)).await
}

/// Remove a task, as a new draft revision
///
/// Its dependents inherit its dependencies.
#[utoipa::path(delete, path = "/v1/epics/{id}/tasks/{task}", tag = "tasks", operation_id = "remove_task",
    params(Named, AtRevision), responses((status = OK, description = "The epic", body = Review)))]
pub async fn remove(control: Plane, who: Who, at: Path<Named>, read: Read) -> Answer<Review> {
    change(control, who, at.id, read.revision, |epic, act| epic.remove_task(&at.task, act)).await
}

/// Finish a task as a person
#[utoipa::path(post, path = "/v1/epics/{id}/tasks/{task}/done", tag = "tasks", operation_id = "finish_task",
    params(Named, AtRevision), responses((status = OK, description = "The epic", body = Review)))]
pub async fn done(control: Plane, who: Who, at: Path<Named>, read: Read) -> Answer<Review> {
    change(control, who, at.id, read.revision, |epic, act| epic.done_by_person(&at.task, act)).await
}

/// Take a task back from the agent that holds it
#[utoipa::path(post, path = "/v1/epics/{id}/tasks/{task}/release", tag = "tasks", operation_id = "release_task",
    params(Named, AtRevision), responses((status = OK, description = "The epic", body = Review)))]
pub async fn release(control: Plane, who: Who, at: Path<Named>, read: Read) -> Answer<Review> {
    change(control, who, at.id, read.revision, |epic, act| epic.release(&at.task, None, act)).await
}
