//! Pausing the writes to one repository, or all writes.

use axum::Json;
use serde::Deserialize;
use utoipa::ToSchema;

use super::{Plane, Who};
use crate::admin::body::Body;
use crate::admin::problem::{Answer, Problem};
use crate::policy::RepoName;
use crate::store::{Hold, Pauses};

/// Either `repo` or `all`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Writes {
    #[schema(value_type = Option<String>)]
    repo: Option<RepoName>,
    #[serde(default)]
    all: bool,
    #[serde(default)]
    reason: String,
}

/// List all pauses and quarantines
#[utoipa::path(get, path = "/v1/pauses", tag = "levers", operation_id = "list_pauses",
    responses((status = OK, description = "Those in force", body = Pauses)))]
pub async fn list(control: Plane) -> Answer<Pauses> {
    Ok(Json(control.store.read().await?.pauses().await?))
}

/// Pause the writes to one repository, or all writes
#[utoipa::path(post, path = "/v1/pause", tag = "levers", operation_id = "pause_writes", request_body = Writes,
    responses((status = OK, description = "The pauses in force", body = Pauses)))]
pub async fn pause(control: Plane, who: Who, Body(writes): Body<Writes>) -> Answer<Pauses> {
    control.hold(writes.hold()?, &writes.reason, &who.name).await?;
    list(control).await
}

/// Lift one such pause; the others stay
#[utoipa::path(post, path = "/v1/resume", tag = "levers", operation_id = "resume_writes", request_body = Writes,
    responses((status = OK, description = "The pauses in force", body = Pauses)))]
pub async fn resume(control: Plane, who: Who, Body(writes): Body<Writes>) -> Answer<Pauses> {
    control.lift(writes.hold()?, &writes.reason, &who.name).await?;
    list(control).await
}

impl Writes {
    fn hold(&self) -> Result<Hold<'_>, Problem> {
        match (&self.repo, self.all) {
            (Some(repo), false) => Ok(Hold::Repo(repo)),
            (None, true) => Ok(Hold::AllWrites),
            _ => Err(Problem::invalid("give either `repo`, or `all: true`")),
        }
    }
}
