//! Which headers cross the proxy.

use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::request::Parts;
use http::{Method, Request, Uri, Version};
use hyper::body::Body as _;

use crate::config::HostPort;
use crate::policy::Denial;
use crate::upstream::{Body, Route, Wire};

pub const MAX_BYTES: usize = 64 << 10;

pub fn check_size(headers: &HeaderMap) -> Result<(), Denial> {
    let bytes: usize = headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum();
    if bytes > MAX_BYTES { Err(Denial::too_large("the size of the headers", MAX_BYTES)) } else { Ok(()) }
}

fn is_hop_by_hop(name: &HeaderName) -> bool {
    matches!(
        name.as_str(),
        "connection"
            | "keep-alive"
            | "proxy-connection"
            | "proxy-authorization"
            | "proxy-authenticate"
            | "transfer-encoding"
            | "upgrade"
            | "http2-settings"
            | "alt-svc"
    )
}

fn retain(headers: &mut HeaderMap, keep: impl Fn(&HeaderName) -> bool) {
    let unwanted: smallvec::SmallVec<[_; 4]> = headers.keys().filter(|name| !keep(name)).cloned().collect();
    for name in unwanted {
        headers.remove(name);
    }
}

pub fn strip_hop_by_hop(headers: &mut HeaderMap) {
    let listed = headers
        .get_all(header::CONNECTION)
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|value| value.split(','));
    let listed: Vec<_> = listed.filter_map(|name| HeaderName::try_from(name.trim()).ok()).collect();
    retain(headers, |name| !is_hop_by_hop(name) && (name == header::TE || !listed.contains(name)));
}

/// For hosts that get a credential of ours, or must get none.
pub fn strip_credentials(headers: &mut HeaderMap) {
    strip_hop_by_hop(headers);
    headers.remove(header::AUTHORIZATION);
    headers.remove(header::COOKIE);
}

pub fn refuse_method_override(headers: &HeaderMap) -> Result<(), Denial> {
    let is_override = |name: &&HeaderName| {
        name.as_str().starts_with('x')
            && name.as_str().contains("method")
            && matches!(
                &*name.as_str().replace('_', "-"),
                "x-http-method-override" | "x-http-method" | "x-method-override"
            )
    };
    match headers.keys().find(is_override) {
        Some(name) => Err(Denial::malformed(format!(
            "the header {name} could change the request's method; send the method itself"
        ))),
        None => Ok(()),
    }
}

/// GitHub gets only the headers that its clients need, so none can redirect or re-authorise a request.
pub fn keep_for_github(headers: &mut HeaderMap) -> Result<(), Denial> {
    refuse_method_override(headers)?;
    retain(headers, |name| {
        let name = name.as_str();
        matches!(
            name,
            "host"
                | "accept"
                | "accept-encoding"
                | "accept-language"
                | "user-agent"
                | "content-type"
                | "content-encoding"
                | "range"
                | "cache-control"
                | "pragma"
                | "git-protocol"
                | "graphql-features"
                | "time-zone"
                | "x-github-api-version"
                | "x-github-next-global-id"
        ) || name.starts_with("if-")
    });
    Ok(())
}

pub fn clean_github_answer(headers: &mut HeaderMap) {
    retain(headers, |name| !is_hop_by_hop(name) && name != header::SET_COOKIE);
}

/// The request as the origin gets it: the path as the client sent it, the checked host, and framing of our own.
pub fn outgoing(mut head: Parts, route: &Route, body: Body) -> Result<Request<Body>, Denial> {
    let HostPort { host, port } = &route.target;
    let is_default_port = *port == if route.wire == Wire::Plain { 80 } else { 443 };
    if !is_default_port
        || head.headers.get(header::HOST).is_none_or(|named| named != host.as_str())
        || head.headers.len() != head.headers.keys_len()
    {
        let name = if is_default_port {
            HeaderValue::from_str(host)
        } else {
            HeaderValue::try_from(route.target.to_string())
        };
        head.headers
            .insert(header::HOST, name.map_err(|_| Denial::malformed("the host is not a valid name"))?);
    }
    match body.size_hint().exact() {
        Some(length) if length > 0 || !matches!(head.method, Method::GET | Method::HEAD) => {
            head.headers.insert(header::CONTENT_LENGTH, length.into())
        }
        _ => head.headers.remove(header::CONTENT_LENGTH),
    };
    if head.uri.authority().is_some() {
        head.uri = head.uri.path_and_query().cloned().map_or_else(Uri::default, Uri::from);
    }
    head.version = Version::HTTP_11;
    Ok(Request::from_parts(head, body))
}
