//! Exchanging an admin token for a browser's session, and ending that.

use std::sync::Arc;

use axum::extract::State;
use axum::response::IntoResponse;
use axum::{Extension, Json};
use http::uri::Authority;
use http::{HeaderMap, StatusCode, header};
use serde::Serialize;
use utoipa::ToSchema;

use crate::admin::auth::{Caller, Tokens, bearer};
use crate::admin::problem::Problem;
use crate::admin::session::{COOKIE_PREFIX, LIFETIME_S, Session};
use crate::audit::Record;
use crate::governor::{Control, Error};

#[derive(Serialize, ToSchema)]
pub struct SignedIn {
    #[serde(flatten)]
    caller: Caller,
    /// The cookie counts only together with this, in the header `X-Repogate-Session`.
    key: String,
}

/// Exchange the bearer token for a session cookie
#[utoipa::path(post, path = "/v1/session", tag = "service", operation_id = "sign_in",
    responses((status = OK, description = "The session", body = SignedIn)))]
pub async fn start(
    control: State<Arc<Control>>,
    Extension(caller): Extension<Caller>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Problem> {
    let no_token = || Problem::new(StatusCode::FORBIDDEN, "a session cannot start another; show the token");
    let token = bearer(&headers).ok_or_else(no_token)?;
    let mut random = [0; 32];
    aws_lc_rs::rand::fill(&mut random)
        .map_err(|_| Error::Fault(anyhow::anyhow!("the system gave no random bytes")))?;
    let Session { key, cookie } = Session::start(&token, random, control.now());
    record(&control, &caller, "session.started");
    Ok((set_cookie(&control, &headers, &cookie, LIFETIME_S), Json(SignedIn { caller, key })))
}

/// End the session
#[utoipa::path(delete, path = "/v1/session", tag = "service", operation_id = "sign_out",
    responses((status = OK, description = "Whose it was", body = Caller)))]
pub async fn end(
    control: State<Arc<Control>>,
    Extension(tokens): Extension<Arc<Tokens>>,
    Extension(caller): Extension<Caller>,
    headers: HeaderMap,
) -> impl IntoResponse {
    tokens.end_session(&headers);
    record(&control, &caller, "session.ended");
    (set_cookie(&control, &headers, "", 0), Json(caller))
}

/// An operator must be able to sign in and look while the log cannot be written.
fn record(control: &Control, caller: &Caller, action: &str) {
    let _ = control.appliance.audit.append(&Record::admin(control.now(), &caller.name, action, "dashboard"));
}

/// Named after the port, so that signing in to one appliance does not sign out of its neighbour.
fn set_cookie(
    control: &Control,
    request: &HeaderMap,
    value: &str,
    max_age: i64,
) -> [(header::HeaderName, String); 1] {
    let text = |name| request.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let port = text(header::HOST).parse::<Authority>().ok().and_then(|host| host.port_u16()).unwrap_or(0);
    let is_https = control.appliance.config().settings.admin.tls.is_some()
        || text(header::ORIGIN).starts_with("https://");
    let secure = if is_https { "; Secure" } else { "" };
    // Without a Path it goes to the folder of this route, below whatever prefix a reverse proxy adds.
    let cookie =
        format!("{COOKIE_PREFIX}_{port}={value}; Max-Age={max_age}; HttpOnly; SameSite=Strict{secure}");
    [(header::SET_COOKIE, cookie)]
}
