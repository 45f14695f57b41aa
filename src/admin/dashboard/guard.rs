//! Keeps other web sites, which an operator's browser also visits, away from the admin port.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use http::uri::Authority;
use http::{HeaderName, HeaderValue, StatusCode};
use reqwest::Url;

use crate::admin::problem::Problem;
use crate::appliance::Appliance;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

/// Deliveries are signed, and often come through a tunnel with a name of its own.
const WEBHOOK: &str = "/v1/webhooks/github";

#[derive(Clone)]
pub struct Port {
    pub appliance: Arc<Appliance>,
    pub is_tls: bool,
}

pub async fn refuse_other_sites(
    port: State<Port>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let config = port.appliance.config();
    let public = config.settings.admin.public_url.as_deref().and_then(|url| Url::parse(url).ok());
    // With TLS, a rebound name fails on the certificate.
    let may_be_rebound = !port.is_tls && request.uri().path() != WEBHOOK;
    if may_be_rebound && header(&request, "host").is_some_and(|host| !is_our_name(host, public.as_ref())) {
        let why =
            "the admin port answers to an IP address, to localhost and to the host in `admin.public_url`";
        return Err(Problem::new(StatusCode::MISDIRECTED_REQUEST, why));
    }
    if is_from_another_site(&request, public.as_ref()) {
        return Err(Problem::new(StatusCode::FORBIDDEN, "pages of other sites may not call the admin port"));
    }
    Ok(next.run(request).await)
}

pub async fn confine_page(mut response: Response) -> Response {
    let headers = [
        ("content-security-policy", POLICY),
        ("cross-origin-opener-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        ("referrer-policy", "same-origin"),
    ];
    let typed = headers.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)));
    response.headers_mut().extend(typed);
    response
}

/// A name that nobody else can point at this port.
fn is_our_name(host: &str, public: Option<&Url>) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().to_ascii_lowercase();
    name == "localhost"
        || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || public.and_then(Url::host_str) == Some(&name)
}

/// Following a link is let through: it carries no session key, and notifications link to plans.
fn is_from_another_site(request: &Request, public: Option<&Url>) -> bool {
    let follows_link = request.method().is_safe() && header(request, "sec-fetch-mode") == Some("navigate");
    match (header(request, "sec-fetch-site"), header(request, "origin")) {
        (Some(site), _) => !matches!(site, "same-origin" | "none") && !follows_link,
        (None, Some(origin)) => {
            let is_own =
                origin.split_once("://").is_some_and(|(_, host)| Some(host) == header(request, "host"));
            !is_own && public.is_none_or(|public| public.origin().ascii_serialization() != origin)
        }
        (None, None) => false,
    }
}

/// One that is not ASCII reads as empty, which no check accepts.
fn header<'r>(request: &'r Request, name: &str) -> Option<&'r str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}
