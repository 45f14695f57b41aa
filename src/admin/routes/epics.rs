//! Epics and their plans.

use axum::Json;
use axum::extract::{Path, Query};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::views::{Review, current, review};
use super::{Plane, Who};
use crate::admin::body::{Body, Plan, Reason};
use crate::admin::paging::Limit;
use crate::admin::problem::Answer;
use crate::governor::Error;
use crate::plans::{Act, Epic, EpicId, Heading, Phase, Refusal};
use crate::policy::RepoName;
use crate::store::EpicFilter;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewEpic {
    #[schema(value_type = String, example = "acme/widgets")]
    repo: RepoName,
    issue: u32,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    /// The revision that was read.
    revision: i64,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    phase: Option<Phase>,
    #[param(value_type = Option<String>)]
    repo: Option<RepoName>,
    #[serde(default)]
    #[param(value_type = Option<u16>, minimum = 1, maximum = 500)]
    limit: Limit,
    /// The `next` of the page before.
    #[param(value_type = Option<String>)]
    cursor: Option<EpicId>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AtRevision {
    /// The revision that is meant. Left out, the present one.
    pub revision: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub struct EpicPage {
    epics: Vec<Heading>,
    next: Option<String>,
}

/// List epics, the newest first
#[utoipa::path(get, path = "/v1/epics", tag = "epics", operation_id = "list_epics", params(Listing),
    responses((status = OK, description = "A page", body = EpicPage)))]
pub async fn list(control: Plane, Query(listing): Query<Listing>) -> Answer<EpicPage> {
    let Listing { phase, repo, limit, cursor } = listing;
    let mut read = control.store.read().await?;
    let mut epics = read
        .headings(&EpicFilter { phase, repo, issue: None }, cursor.unwrap_or(EpicId::MAX), limit.to_fetch())
        .await?;
    let next = limit.cut(&mut epics, |epic| epic.id.to_string());
    Ok(Json(EpicPage { epics: epics.into_iter().map(|epic| current(&control, epic)).collect(), next }))
}

/// Plan an issue
///
/// An issue has one epic, so asking again gives the same one.
#[utoipa::path(post, path = "/v1/epics", tag = "epics", operation_id = "create_epic", request_body = NewEpic,
    responses((status = OK, description = "The epic", body = Review)))]
pub async fn create(control: Plane, who: Who, Body(new): Body<NewEpic>) -> Answer<Review> {
    Ok(review(&control, control.plan_issue(new.repo, new.issue, &who.name).await?))
}

/// Read an epic
#[utoipa::path(get, path = "/v1/epics/{id}", tag = "epics", operation_id = "get_epic", params(("id" = i64, Path)),
    responses((status = OK, description = "The epic", body = Review)))]
pub async fn show(control: Plane, Path(id): Path<EpicId>) -> Answer<Review> {
    Ok(review(&control, control.epic(id).await?))
}

/// Read any revision of the plan, in the form that PUT takes
#[utoipa::path(get, path = "/v1/epics/{id}/plan", tag = "epics", params(("id" = i64, Path), AtRevision),
    responses((status = OK, description = "The plan", body = Plan)))]
pub async fn read_plan(control: Plane, Path(id): Path<EpicId>, Query(at): Query<AtRevision>) -> Answer<Plan> {
    let revision = at.revision.unwrap_or(control.epic(id).await?.revision);
    let tasks = control.store.read().await?.revision(id, revision).await?;
    let missing = || Error::from(Refusal::NotFound(format!("epic {id} has no revision {revision}")));
    Ok(Json(Plan { revision: Some(revision), tasks: tasks.ok_or_else(missing)? }))
}

/// Replace the unfinished tasks, as a new draft revision
#[utoipa::path(put, path = "/v1/epics/{id}/plan", tag = "epics", params(("id" = i64, Path)), request_body = Plan,
    responses((status = OK, description = "The epic", body = Review)))]
pub async fn write_plan(
    control: Plane,
    who: Who,
    Path(id): Path<EpicId>,
    Body(plan): Body<Plan>,
) -> Answer<Review> {
    change(control, who, id, plan.revision, |epic, act| epic.write_plan(plan.tasks, act)).await
}

/// Approve the plan
///
/// 409 unless `revision` is the present one.
#[utoipa::path(post, path = "/v1/epics/{id}/approve", tag = "epics", params(("id" = i64, Path)),
    request_body = Approval, responses((status = OK, description = "The epic", body = Review)))]
pub async fn approve(
    control: Plane,
    who: Who,
    Path(id): Path<EpicId>,
    Body(read): Body<Approval>,
) -> Answer<Review> {
    let revision = read.revision.try_into().unwrap_or(0);
    change(control, who, id, None, |epic, act| epic.approve(revision, act)).await
}

/// Return the plan to draft, end its claims, and tell the architect why
#[utoipa::path(post, path = "/v1/epics/{id}/reject", tag = "epics", params(("id" = i64, Path)),
    request_body = Reason, responses((status = OK, description = "The epic", body = Review)))]
pub async fn reject(
    control: Plane,
    who: Who,
    Path(id): Path<EpicId>,
    Body(why): Body<Reason>,
) -> Answer<Review> {
    change(control, who, id, None, |epic, act| epic.reject(&why.reason, act)).await
}

/// Ask the architect again, as for an epic that is stuck
#[utoipa::path(post, path = "/v1/epics/{id}/replan", tag = "epics", params(("id" = i64, Path)),
    request_body = Reason, responses((status = OK, description = "The epic", body = Review)))]
pub async fn replan(
    control: Plane,
    who: Who,
    Path(id): Path<EpicId>,
    Body(why): Body<Reason>,
) -> Answer<Review> {
    change(control, who, id, None, |epic, act| epic.ask_again(&why.reason, act)).await
}

/// Give the epic up
#[utoipa::path(post, path = "/v1/epics/{id}/close", tag = "epics", params(("id" = i64, Path)),
    request_body = Reason, responses((status = OK, description = "The epic", body = Review)))]
pub async fn close(
    control: Plane,
    who: Who,
    Path(id): Path<EpicId>,
    Body(why): Body<Reason>,
) -> Answer<Review> {
    change(control, who, id, None, |epic, act| epic.close(&why.reason, act)).await
}

pub async fn change(
    control: Plane,
    who: Who,
    id: EpicId,
    revision: Option<u32>,
    apply: impl FnOnce(&mut Epic, Act<'_>) -> Result<(), Refusal>,
) -> Answer<Review> {
    let checked =
        |epic: &mut Epic, act: Act<'_>| epic.expect_revision(revision).and_then(|()| apply(epic, act));
    Ok(review(&control, control.change(id, &who.name, checked).await?))
}
