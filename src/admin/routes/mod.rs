//! The admin API's routes, by the role that each needs. The OpenAPI document is made from this table.

mod agents;
mod audit;
mod epics;
mod events;
mod github;
mod passes;
mod pauses;
mod service;
mod tasks;
mod views;
mod webhook;

use std::sync::Arc;

use axum::middleware::{from_fn_with_state, map_response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use http::StatusCode;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, Info, OpenApi, Ref, ResponseBuilder};
use utoipa::{PartialSchema, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::auth::{self, Caller, Tokens};
use super::dashboard::sign_in;
use super::problem::{self, Problem};
use crate::config::control::Role;
use crate::governor::Control;

type Routes = OpenApiRouter<Arc<Control>>;
type Plane = axum::extract::State<Arc<Control>>;
type Who = Extension<Caller>;

pub fn router(control: Arc<Control>) -> anyhow::Result<Router> {
    let open = Routes::new()
        .routes(routes!(service::healthz))
        .routes(routes!(service::readyz))
        .routes(routes!(service::metrics))
        .routes(routes!(webhook::receive));
    let viewer = Routes::new()
        .routes(routes!(sign_in::start, sign_in::end))
        .routes(routes!(service::whoami))
        .routes(routes!(service::config))
        .routes(routes!(service::planning))
        .routes(routes!(service::replicas))
        .routes(routes!(service::plan))
        .routes(routes!(github::repos))
        .routes(routes!(github::issues))
        .routes(routes!(github::quota))
        .routes(routes!(epics::list))
        .routes(routes!(epics::show))
        .routes(routes!(epics::read_plan))
        .routes(routes!(agents::list))
        .routes(routes!(agents::show))
        .routes(routes!(audit::list))
        .routes(routes!(audit::follow::stream))
        .routes(routes!(audit::summary))
        .routes(routes!(audit::head))
        .routes(routes!(audit::show))
        .routes(routes!(audit::explain))
        .routes(routes!(passes::list_grants))
        .routes(routes!(passes::list_credentials))
        .routes(routes!(pauses::list))
        .routes(routes!(events::list))
        .routes(routes!(events::stream));
    let reviewer = Routes::new()
        .routes(routes!(epics::create))
        .routes(routes!(epics::write_plan))
        .routes(routes!(epics::approve))
        .routes(routes!(epics::reject))
        .routes(routes!(epics::replan))
        .routes(routes!(epics::close))
        .routes(routes!(tasks::add))
        .routes(routes!(tasks::edit, tasks::remove))
        .routes(routes!(tasks::done))
        .routes(routes!(tasks::release));
    let admin = Routes::new()
        .routes(routes!(agents::pause))
        .routes(routes!(agents::resume))
        .routes(routes!(agents::quarantine))
        .routes(routes!(agents::unquarantine))
        .routes(routes!(pauses::pause))
        .routes(routes!(pauses::resume))
        .routes(routes!(passes::grant))
        .routes(routes!(passes::revoke_grant))
        .routes(routes!(passes::mint))
        .routes(routes!(passes::revoke_credential))
        .routes(routes!(service::reload));

    let guarded = needing(Role::Viewer, viewer).merge(needing(Role::Reviewer, reviewer));
    let (guarded, mut document) = guarded.merge(needing(Role::Admin, admin)).split_for_parts();
    let (open, open_document) = open.split_for_parts();
    document.merge(open_document);
    let document = Arc::new(completed(document));
    let tokens = Arc::new(Tokens::new(control.appliance.clone())?);
    let guarded = guarded
        .route("/v1/openapi.json", get(async move || Json(document)))
        .fallback(async || StatusCode::NOT_FOUND)
        .layer(from_fn_with_state(tokens, auth::authenticate));
    let all = open.merge(guarded).layer(from_fn_with_state(control.clone(), problem::unless_cut_off));
    Ok(all.layer(map_response(problem::tidy)).with_state(control))
}

fn needing(role: Role, mut routes: Routes) -> Routes {
    for operation in operations(routes.get_openapi_mut()) {
        operation.security = Some(vec![SecurityRequirement::new("token", [role.to_string()])]);
    }
    routes.route_layer(from_fn_with_state(role, auth::authorize))
}

fn completed(mut document: OpenApi) -> OpenApi {
    document.info = Info::new("repogate admin API", env!("CARGO_PKG_VERSION"));
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    components.schemas.insert(Problem::name().into(), Problem::schema());
    let content = Content::new(Some(Ref::from_schema_name(Problem::name())));
    let refusal = ResponseBuilder::new().description("Why not").content(problem::MEDIA_TYPE, content).build();
    for operation in operations(&mut document) {
        operation.responses.responses.insert("default".into(), refusal.clone().into());
    }
    document
}

fn operations(document: &mut OpenApi) -> impl Iterator<Item = &mut utoipa::openapi::path::Operation> {
    let paths = document.paths.paths.values_mut();
    paths
        .flat_map(|path| [&mut path.get, &mut path.put, &mut path.post, &mut path.patch, &mut path.delete])
        .flatten()
}
