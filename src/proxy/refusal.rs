//! Denials and faults, in the form that each client shows to its user.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Method, Response, StatusCode, header};
use http_body_util::BodyExt;
use hyper::body::Body as _;
use hyper::ext::ReasonPhrase;
use jiff::Timestamp;

use super::exchange::{Exchange, Logged};
use crate::policy::{Denial, Reason, RefChange};
use crate::resolve::{SecretScanner, Site};
use crate::text::{clipped, printable};
use crate::upstream::Body;
use crate::{audit, github, upstream};

const DENIED: HeaderName = HeaderName::from_static("x-repogate-denied");
const ID: HeaderName = HeaderName::from_static("x-repogate-id");
const MAX_MESSAGE_BYTES: usize = 1000;
/// Clients read a refusal only once they have sent everything. This is how long they are listened to.
const DRAIN_TIME: Duration = Duration::from_secs(10);
const PUSH_DRAIN_TIME: Duration = Duration::from_secs(600);

/// Why a request goes no further.
pub enum Stop {
    Denied(Denial),
    /// Ours or GitHub's.
    Fault(Fault),
}

pub struct Fault {
    status: StatusCode,
    message: String,
    retry_at: Option<Timestamp>,
}

impl Stop {
    pub fn bad_gateway(message: impl ToString) -> Self {
        Self::Fault(Fault { status: StatusCode::BAD_GATEWAY, message: message.to_string(), retry_at: None })
    }

    pub fn unavailable(message: impl ToString, retry_at: Option<Timestamp>) -> Self {
        Self::Fault(Fault { status: StatusCode::SERVICE_UNAVAILABLE, message: message.to_string(), retry_at })
    }

    pub fn message(&self) -> &str {
        let (Self::Denied(Denial { message, .. }) | Self::Fault(Fault { message, .. })) = self;
        message
    }

    fn message_mut(&mut self) -> &mut String {
        let (Self::Denied(Denial { message, .. }) | Self::Fault(Fault { message, .. })) = self;
        message
    }

    /// Messages quote the request, which may be long, or hold a secret or terminal commands.
    fn made_safe(mut self, scanner: &SecretScanner) -> Self {
        *self.message_mut() = printable(clipped(&scanner.blank_out(self.message()), MAX_MESSAGE_BYTES));
        self
    }

    fn status(&self, is_proxy_hop: bool) -> StatusCode {
        match self {
            Self::Fault(fault) => fault.status,
            Self::Denied(denial) => match denial.reason {
                Reason::Unauthenticated if is_proxy_hop => StatusCode::PROXY_AUTHENTICATION_REQUIRED,
                Reason::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
                Reason::Malformed => StatusCode::BAD_REQUEST,
                Reason::RateLimited => StatusCode::TOO_MANY_REQUESTS,
                _ => StatusCode::FORBIDDEN,
            },
        }
    }
}

impl From<Denial> for Stop {
    fn from(denial: Denial) -> Self {
        Self::Denied(denial)
    }
}

impl From<audit::Unwritable> for Stop {
    fn from(_: audit::Unwritable) -> Self {
        Self::unavailable("the audit log cannot be written, so nothing is served; tell the operator", None)
    }
}

impl From<upstream::Error> for Stop {
    fn from(error: upstream::Error) -> Self {
        match error {
            upstream::Error::AddressNotAllowed(_) => {
                let message = format!(
                    "{error}; if it is a mirror, list it in `hosts` as {{host: NAME, private: true}}"
                );
                Denial::new(Reason::AddressNotAllowed, message).by("hosts").into()
            }
            _ => Self::bad_gateway(error),
        }
    }
}

impl From<github::Error> for Stop {
    fn from(error: github::Error) -> Self {
        match error {
            github::Error::TooManyIds { until } => {
                Denial { retry_at: Some(until), ..Denial::new(Reason::RateLimited, error.to_string()) }.into()
            }
            github::Error::RateLimited { until } => {
                Self::unavailable(format!("the request could not be judged: {error}"), Some(until))
            }
            github::Error::NotInstalled(_) => Denial::unresolved(error.to_string()).into(),
            github::Error::Failed(_) => {
                Self::unavailable(format!("the proxy's own call to GitHub failed: {error}"), None)
            }
        }
    }
}

/// Records the refusal and gives its answer. `unread` is what is left of the request's body.
pub async fn refuse(mut exchange: Box<Exchange>, stop: Stop, unread: Body) -> Response<Logged> {
    let live = exchange.live.clone();
    let stop = stop.made_safe(&live.scanner);
    exchange.blank_out_secrets();
    let response = render(&exchange, &stop);
    let is_push_report = response.status() == StatusCode::OK;
    let recorded = exchange.refuse(stop, response).await;
    if is_push_report {
        drain(unread, PUSH_DRAIN_TIME).await;
    } else if !unread.is_end_stream() {
        tokio::spawn(drain(unread, DRAIN_TIME));
    }
    recorded.unwrap_or_else(|stop| unrecorded(&stop))
}

/// A 407 that is one step of signing in, and no decision.
pub fn challenge(exchange: Box<Exchange>, stop: &Stop) -> Response<Logged> {
    let response = render(&exchange, stop);
    exchange.forget();
    response.map(Logged::unrecorded)
}

/// The answer when not even a refusal can be logged.
pub fn unrecorded(stop: &Stop) -> Response<Logged> {
    let (kind, body) = as_json(&format!("repogate: {}", stop.message()), stop.status(false));
    with_head(stop.status(false), kind, body).map(Logged::unrecorded)
}

async fn drain(mut body: Body, patience: Duration) {
    let _ = tokio::time::timeout(patience, async { while let Some(Ok(_)) = body.frame().await {} }).await;
}

fn render(exchange: &Exchange, stop: &Stop) -> Response<Body> {
    let (text, retry_at) = match stop {
        Stop::Denied(denial) => (
            format!("repogate denied this ({}): {} [id {}]", denial.reason, denial.message, exchange.id),
            denial.retry_at,
        ),
        Stop::Fault(fault) => {
            (format!("repogate could not serve this: {} [id {}]", fault.message, exchange.id), fault.retry_at)
        }
    };
    let is_connect = exchange.method == Method::CONNECT;
    let status = stop.status(is_connect || !exchange.session.is_tunnel);
    let path = exchange.uri.path();
    let site =
        exchange.session.target.as_ref().and_then(|target| exchange.live.api.host.locate(&target.host, path));
    let mut response = if let Some(report) = push_report(exchange, stop, &text) {
        with_head(StatusCode::OK, "application/x-git-receive-pack-result", report.into())
    } else if is_connect || matches!(site, Some((Site::Web, _))) && !path.contains("/info/lfs/") {
        with_head(status, "text/plain; charset=utf-8", format!("{text}\n").into())
    } else {
        let (kind, body) = as_json(&text, status);
        with_head(
            status,
            if path.contains("/info/lfs/") { "application/vnd.git-lfs+json" } else { kind },
            body,
        )
    };

    // The status line is all that most clients show of a refused CONNECT.
    if is_connect && let Ok(phrase) = ReasonPhrase::try_from(text) {
        response.extensions_mut().insert(phrase);
    }
    let headers = response.headers_mut();
    headers.extend(HeaderValue::try_from(exchange.id.to_string()).map(|id| (ID, id)));
    if let Stop::Denied(denial) = stop {
        headers.insert(DENIED, HeaderValue::from_static(denial.reason.into()));
    }
    if let (StatusCode::TOO_MANY_REQUESTS, Some(at)) = (status, retry_at) {
        headers.insert("x-ratelimit-remaining", 0.into());
        headers.insert("x-ratelimit-reset", at.as_second().into());
    }
    if status == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
        headers.insert(header::PROXY_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"repogate\""));
    }
    headers.extend(
        retry_at
            .map(|at| (header::RETRY_AFTER, (at.as_second() - Timestamp::now().as_second()).max(1).into())),
    );
    response
}

fn push_report(exchange: &Exchange, stop: &Stop, text: &str) -> Option<Vec<u8>> {
    let Stop::Denied(denial) = stop else { return None };
    let culprit = denial.access.and_then(|index| exchange.accesses.get(index)?.ref_change());
    let push = exchange.push.as_ref().filter(|push| !push.changes.is_empty())?;
    let is_listed =
        culprit.is_some_and(|culprit| push.changes.iter().any(|change| change.name == culprit.name));
    push.refusal(|change: &RefChange| match culprit {
        Some(culprit) if is_listed && culprit.name != change.name => {
            format!(
                "repogate denied the whole push ({}) because of {} [id {}]",
                denial.reason, culprit.name, exchange.id
            )
        }
        _ => text.to_owned(),
    })
}

/// GitHub's own form of an error.
fn as_json(text: &str, status: StatusCode) -> (&'static str, Bytes) {
    (
        "application/json; charset=utf-8",
        serde_json::json!({"message": text, "status": status.as_str()}).to_string().into(),
    )
}

fn with_head(status: StatusCode, content_type: &'static str, body: Bytes) -> Response<Body> {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
