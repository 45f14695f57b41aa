//! JSON bodies, whatever their `Content-Type`, with errors that name the field.

use axum::extract::{FromRequest, Request};
use http::StatusCode;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::ToSchema;

use super::problem::Problem;
use crate::plans::TaskSpec;
use crate::text::clipped;

const MAX_BYTES: usize = 2 << 20;

/// An empty body reads as `{}`.
pub struct Body<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        parse(&bytes(request, MAX_BYTES).await?).map(Self)
    }
}

pub async fn bytes(request: Request, limit: usize) -> Result<bytes::Bytes, Problem> {
    let read = axum::body::to_bytes(request.into_body(), limit);
    let read = tokio::time::timeout(std::time::Duration::from_secs(30), read).await;
    let read =
        read.map_err(|_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time"))?;
    read.map_err(|error| match error.into_inner().is::<http_body_util::LengthLimitError>() {
        true => Problem::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the body is over the limit of {limit} bytes"),
        ),
        false => Problem::new(StatusCode::BAD_REQUEST, "the body was cut short"),
    })
}

pub fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Problem> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii();
    let not_json = |error| Problem::new(StatusCode::BAD_REQUEST, format!("the body is not JSON: {error}"));
    let mut json = serde_json::Deserializer::from_slice(if body.is_empty() { b"{}" } else { body });
    let value =
        serde_path_to_error::deserialize(&mut json).map_err(|error| match error.inner().is_data() {
            true => Problem::invalid(clipped(&error.to_string(), 500)),
            false => not_json(error.into_inner()),
        })?;
    json.end().map_err(not_json).map(|()| value)
}

#[derive(Deserialize, serde::Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    /// If given, the plan is refused unless the epic is still at this revision.
    pub revision: Option<u32>,
    pub tasks: Vec<TaskSpec>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reason {
    #[serde(default)]
    pub reason: String,
}
