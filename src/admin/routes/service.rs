//! The appliance as a whole: probes, metrics, settings, the planning summary and the skill planner.

use axum::Json;
use axum::response::IntoResponse;
use http::{StatusCode, header};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Plane, Who};
use crate::admin::auth::Caller;
use crate::admin::body::Body;
use crate::admin::problem::{Answer, Problem};
use crate::config::Settings;
use crate::governor::{Control, Summary};
use crate::planner::{self, ExecutionPlan, Options};
use crate::plans::{Event, EventKind};
use crate::policy::Contact;
use crate::store::Replica;

#[derive(Serialize, ToSchema)]
pub struct Effective {
    /// The digest that audit records name.
    version: String,
    /// With defaults filled in. It says where secrets are, and holds none.
    #[schema(value_type = Object)]
    settings: Settings,
    warnings: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Replicas {
    /// The one that answers, then those that it has heard from in the last seconds.
    replicas: Vec<Replica>,
    /// The one that answers has lost touch with the store, and so with the others.
    cut_off: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Intent {
    intent: String,
}

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "service", responses((status = OK, description = "It is", body = str)))]
pub async fn healthz() -> &'static str {
    "ok\n"
}

/// Whether the proxy takes requests
#[utoipa::path(get, path = "/readyz", tag = "service", responses((status = OK, description = "It does", body = str)))]
pub async fn readyz(control: Plane) -> Result<&'static str, Problem> {
    let why =
        "the proxy is starting or stopping, cannot write its log, or has long been cut off from the store";
    (control.appliance.is_ready() && control.appliance.levers().contact != Contact::Lost)
        .then_some("ready\n")
        .ok_or_else(|| Problem::new(StatusCode::SERVICE_UNAVAILABLE, why))
}

/// Prometheus metrics
#[utoipa::path(get, path = "/metrics", tag = "service", responses((status = OK, description = "All", body = str)))]
pub async fn metrics(control: Plane) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], control.metrics_text())
}

/// The caller's name and role
#[utoipa::path(get, path = "/v1/whoami", tag = "service",
    responses((status = OK, description = "The caller", body = Caller)))]
pub async fn whoami(who: Who) -> Json<Caller> {
    Json(who.0)
}

/// The configuration in force
#[utoipa::path(get, path = "/v1/config", tag = "service",
    responses((status = OK, description = "The configuration", body = Effective)))]
pub async fn config(control: Plane) -> Json<Effective> {
    effective(&control)
}

/// Read the configuration file again
///
/// If it has a mistake, the answer names it and the old configuration stays.
#[utoipa::path(post, path = "/v1/reload", tag = "service",
    responses((status = OK, description = "The new configuration", body = Effective)))]
pub async fn reload(control: Plane, who: Who) -> Answer<Effective> {
    let appliance = control.appliance.clone();
    let reloaded = tokio::task::spawn_blocking(move || appliance.reload()).await;
    reloaded
        .unwrap_or_else(|error| Err(error.into()))
        .map_err(|error| Problem::invalid(format!("{error:#}")))?;
    let mut step = control.begin(&who.name).await?;
    let event =
        Event { detail: Some(step.config.version.clone()), ..Event::new(EventKind::Reloaded, step.act()) };
    step.record(event).await?;
    step.commit().await?;
    Ok(effective(&control))
}

/// The planning summary
#[utoipa::path(get, path = "/v1/planning", tag = "service",
    responses((status = OK, description = "The summary", body = Summary)))]
pub async fn planning(control: Plane) -> Json<Summary> {
    Json(control.summary())
}

/// The replicas that share the store
#[utoipa::path(get, path = "/v1/replicas", tag = "service",
    responses((status = OK, description = "As this one knows them", body = Replicas)))]
pub async fn replicas(control: Plane) -> Json<Replicas> {
    Json(Replicas {
        replicas: control.replicas(),
        cut_off: control.appliance.levers().contact != Contact::Fresh,
    })
}

/// Run the skill planner on an intent; nothing is stored
#[utoipa::path(post, path = "/v1/plan", tag = "service", request_body = Intent,
    responses((status = OK, description = "The plan", body = ExecutionPlan)))]
pub async fn plan(control: Plane, Body(asked): Body<Intent>) -> Answer<ExecutionPlan> {
    let plan = planner::plan(&asked.intent, &*control.skills()?, Options::default());
    plan.map(Json).map_err(|error| Problem::invalid(error.to_string()))
}

fn effective(control: &Control) -> Json<Effective> {
    let current = control.appliance.config();
    let settings =
        Settings { classifier: current.settings.classifier.effective(), ..current.settings.clone() };
    Json(Effective { version: current.version.clone(), settings, warnings: current.warnings() })
}
