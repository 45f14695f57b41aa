//! Every error of both APIs is `application/problem+json`.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::{HeaderValue, StatusCode, header};
use serde::Serialize;
use utoipa::ToSchema;

use crate::governor::{Control, Error};
use crate::plans::Refusal;
use crate::text::printable;

pub const MEDIA_TYPE: &str = "application/problem+json";

pub type Answer<T> = Result<Json<T>, Problem>;

#[derive(Debug, Serialize, ToSchema)]
pub struct Problem {
    status: u16,
    title: &'static str,
    /// The cause, and where there is one, the mend.
    detail: String,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self {
            status: status.as_u16(),
            title: status.canonical_reason().unwrap_or_default(),
            detail: detail.into(),
        }
    }

    pub fn invalid(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], Json(self)).into_response()
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match &error {
            Error::Refused(Refusal::Invalid(_)) => StatusCode::UNPROCESSABLE_ENTITY,
            Error::Refused(Refusal::Conflict(_)) => StatusCode::CONFLICT,
            Error::Refused(Refusal::NotFound(_)) => StatusCode::NOT_FOUND,
            Error::Refused(Refusal::Forbidden(_)) => StatusCode::FORBIDDEN,
            Error::GitHub(_) | Error::Answer(_) if !error.is_rate_limit() => StatusCode::BAD_GATEWAY,
            Error::Fault(_) => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        if status.is_server_error() {
            tracing::warn!("control plane: {}", printable(&error.to_string()));
        }
        Self::new(status, error.to_string())
    }
}

impl From<crate::store::Error> for Problem {
    fn from(error: crate::store::Error) -> Self {
        Error::from(error).into()
    }
}

/// Answers a call that waits on connections to the store which have been given up.
pub async fn unless_cut_off(
    control: State<Arc<Control>>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    Ok(control.store.unless_given_up(next.run(request)).await?)
}

/// Gives the framework's own refusals (no such path, a bad parameter, too large) the same form, and
/// keeps browsers and caches from making anything more of an answer.
pub async fn tidy(mut response: Response) -> Response {
    let status = response.status();
    let is_problem = response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == MEDIA_TYPE);
    if status.as_u16() >= 400 && !is_problem {
        let (head, body) = response.into_parts();
        let told = axum::body::to_bytes(body, 4096).await.unwrap_or_default();
        let detail = match status {
            StatusCode::NOT_FOUND => "there is no such path".into(),
            StatusCode::METHOD_NOT_ALLOWED => "this path takes another method; see the Allow header".into(),
            _ => String::from_utf8_lossy(&told),
        };
        response = Problem::new(status, detail).into_response();
        response
            .headers_mut()
            .extend(head.headers.get(header::ALLOW).map(|allow| (header::ALLOW, allow.clone())));
    }
    let headers = response.headers_mut();
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
