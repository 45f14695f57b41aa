//! Requests to hosts that do not get our token: those in `hosts`, and storage at signed URLs.

use http::request::Parts;
use http::{HeaderValue, Response, StatusCode, Version, header};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;

use super::exchange::{Exchange, Logged};
use super::headers;
use super::refusal::Stop;
use super::signed_urls::Link;
use crate::policy::{Agent, Permit};
use crate::resolve::host_access;
use crate::upstream::{Body, Route, Wire};

pub async fn serve(
    exchange: &mut Exchange,
    agent: &Agent,
    mut head: Parts,
    body: &mut Body,
) -> Result<Response<Body>, Stop> {
    let target = exchange.session.target()?.clone();
    exchange.accesses =
        vec![host_access(&target.host, target.port, exchange.session.is_tls, &head.method, head.uri.path())];
    let permit = exchange.permit(agent).await?;

    // No other upgrade is relayed: it would be a tunnel.
    let is_websocket = head
        .headers
        .get(header::UPGRADE)
        .is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket"));
    headers::strip_hop_by_hop(&mut head.headers);
    if let Some(rule) = permit.host_rule() {
        if rule.methods.is_some() {
            headers::refuse_method_override(&head.headers)?;
        }
        head.headers.extend(
            rule.header
                .as_ref()
                .and_then(|key| exchange.live.headers.get(key))
                .cloned()
                .map(|(name, value)| (Some(name), value)),
        );
    }
    if is_websocket {
        ask_for_websocket(&mut head.headers);
    }
    let wire = match (exchange.session.is_tls, head.version) {
        (false, _) => Wire::Plain,
        (true, Version::HTTP_2) => Wire::TlsHttp2,
        (true, _) => Wire::Tls,
    };
    let route = Route { target, wire, private: permit.private_address() };
    let mut response = forward(exchange, &permit, &route, head, body).await?;
    match (response.status() == StatusCode::SWITCHING_PROTOCOLS, is_websocket) {
        (true, true) => ask_for_websocket(response.headers_mut()),
        (true, false) => return Err(Stop::bad_gateway("the host switched protocols unasked")),
        (false, _) => {}
    }
    Ok(response)
}

pub async fn fetch_signed(
    exchange: &mut Exchange,
    agent: &Agent,
    link: &Link,
    mut head: Parts,
    body: &mut Body,
) -> Result<Response<Body>, Stop> {
    exchange.accesses.clone_from(&link.accesses);
    let permit = exchange.permit(agent).await?;
    // Other headers stay out too: a store may take them as orders, such as to copy from another object.
    headers::keep_for_github(&mut head.headers)?;
    head.headers.extend(link.headers.clone());
    headers::strip_hop_by_hop(&mut head.headers);
    head.uri = link.uri.clone();
    let route = exchange.live.api.route(exchange.session.target()?.clone());
    forward(exchange, &permit, &route, head, body).await
}

async fn forward(
    exchange: &mut Exchange,
    _: &Permit,
    route: &Route,
    head: Parts,
    body: &mut Body,
) -> Result<Response<Body>, Stop> {
    let request = headers::outgoing(head, route, exchange.metered(std::mem::take(body)))?;
    let api = exchange.live.api.clone();
    let mut response = api.upstream.send(route, request).await?;
    headers::strip_hop_by_hop(response.headers_mut());
    *response.version_mut() = Version::HTTP_11;
    Ok(response)
}

fn ask_for_websocket(headers: &mut http::HeaderMap) {
    headers.insert(header::CONNECTION, HeaderValue::from_static("upgrade"));
    headers.insert(header::UPGRADE, HeaderValue::from_static("websocket"));
}

/// Joins the two ends of a WebSocket.
pub fn relay(
    mut exchange: Box<Exchange>,
    client: OnUpgrade,
    mut response: Response<Body>,
) -> Response<Logged> {
    let origin = hyper::upgrade::on(&mut response);
    exchange.session.proxy.tunnels.clone().spawn(async move {
        if let Ok((client, origin)) = tokio::try_join!(client, origin) {
            exchange.relay(TokioIo::new(client), TokioIo::new(origin)).await;
        }
    });
    response.map(Logged::unrecorded)
}
