//! What agents reach at `https://repogate.internal`. Nothing here can approve a plan.

mod views;

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, Query, State};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post, put};
use axum::{Extension, Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::body::{Body, Plan};
use super::paging::{Limit, bad_cursor};
use super::problem::{self, Answer, Problem};
use crate::governor::{Control, TaskRef, numbered};
use crate::plans::EpicId;
use crate::policy::Agent;

const MAX_WAIT_S: u64 = 50;

type Plane = State<Arc<Control>>;
type Who = Extension<Arc<Agent>>;

pub fn router(control: Arc<Control>) -> Router {
    Router::new()
        .route("/v1/ready", get(ready))
        .route("/v1/claims", get(claims))
        .route("/v1/tasks/{id}/claim", post(claim))
        .route("/v1/tasks/{id}/renew", post(renew))
        .route("/v1/tasks/{id}/done", post(done))
        .route("/v1/tasks/{id}/release", post(release))
        .route("/v1/kicks", get(kicks))
        .route("/v1/epics/{id}/plan", put(submit_plan))
        .layer(from_fn_with_state(control.clone(), problem::unless_cut_off))
        .layer(map_response(hide_faults))
        .layer(map_response(problem::tidy))
        .with_state(control)
}

/// The cause of a fault may name paths and hosts. It has gone to the operator's log.
async fn hide_faults(response: Response) -> Response {
    match response.status() {
        status if status.is_server_error() => {
            Problem::new(status, "the control plane cannot serve this now; try again later").into_response()
        }
        _ => response,
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Listing {
    limit: Limit,
    cursor: Option<String>,
}

async fn ready(
    control: Plane,
    agent: Who,
    Query(Listing { limit, cursor }): Query<Listing>,
) -> Answer<views::Offers> {
    let place = |cursor: String| {
        let (epic, place) = cursor.split_once('.')?;
        epic.parse().ok().zip(place.parse().ok())
    };
    let after = cursor.map_or(Some((0, 0)), place).ok_or_else(bad_cursor)?;
    let mut offers = control.ready(&agent, after, limit.to_fetch()).await?;
    let next = limit.cut(&mut offers, |offer| format!("{}.{}", offer.live.place.0, offer.live.place.1));
    Ok(Json(views::offers(&control, &agent, offers, next)))
}

async fn claims(control: Plane, agent: Who) -> Answer<views::Offers> {
    Ok(Json(views::offers(&control, &agent, control.held_by(&agent).await?, None)))
}

async fn claim(control: Plane, agent: Who, Path(name): Path<TaskRef>) -> Answer<views::Detail> {
    views::detail(&name, control.claim(&agent, &name).await?)
}

async fn renew(control: Plane, agent: Who, Path(name): Path<TaskRef>) -> Answer<views::Detail> {
    views::detail(&name, control.renew(&agent, &name).await?)
}

async fn release(control: Plane, agent: Who, Path(name): Path<TaskRef>) -> Answer<views::Detail> {
    views::detail(&name, control.release(&agent, &name).await?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Done {
    #[serde(alias = "pr")]
    pull_request: Option<Value>,
}

async fn done(
    control: Plane,
    agent: Who,
    Path(name): Path<TaskRef>,
    Body(done): Body<Done>,
) -> Answer<views::Detail> {
    let unreadable = || Problem::invalid("pull_request: give its number or its URL");
    let text = done.pull_request.map(|named| named.as_str().map_or_else(|| named.to_string(), String::from));
    let pull = text.map(|text| numbered(&text, "pull").ok_or_else(unreadable)).transpose()?;
    views::detail(&name, control.done(&agent, &name, pull).await?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Patience {
    wait: Option<u64>,
}

async fn kicks(control: Plane, agent: Who, Query(patience): Query<Patience>) -> Answer<Value> {
    let wait = Duration::from_secs(patience.wait.unwrap_or(30).min(MAX_WAIT_S));
    let kicks: Vec<_> =
        control.kicks(&agent, wait).await?.into_iter().map(|epic| views::kick(&control, epic)).collect();
    Ok(Json(json!({"kicks": kicks, "paused": control.is_architect_paused()})))
}

async fn submit_plan(
    control: Plane,
    agent: Who,
    Path(id): Path<EpicId>,
    Body(plan): Body<Plan>,
) -> Answer<Value> {
    let epic = control.submit_plan(&agent, id, plan.revision, plan.tasks).await?;
    Ok(Json(
        json!({"epic": epic.id, "revision": epic.revision, "status": epic.status, "phase": epic.phase()}),
    ))
}
