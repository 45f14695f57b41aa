//! CONNECT. Whatever the client then sends is served as HTTP, inside TLS or not, or else dropped.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{FutureExt, TryFutureExt};
use http::request::Parts;
use http::{Request, Response, Version, header};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use hyper_util::server::conn::auto::upgrade::downcast;
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;

use super::connection::{self, Orders};
use super::exchange::{Exchange, Logged};
use super::refusal::{self, Stop};
use super::{AGENT_API_HOST, Session, pass_through};
use crate::config::HostPort;
use crate::policy::{Access, Agent, Denial};
use crate::upstream::{Body, BoxError, Socket, Tls};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(15);
const TLS_HANDSHAKE_RECORD: u8 = 0x16;

/// Starts serving the tunnel, or gives the refusal.
pub async fn open(session: Session, request: Request<Body>) -> Option<Response<Logged>> {
    let session = Arc::new(session);
    let (mut head, body) = request.into_parts();
    let mut exchange = Exchange::new(session.clone(), &head);
    let tunnels = session.proxy.tunnels.clone();
    match admit(&mut exchange, &mut head).await {
        Ok((upgrade, None)) => {
            // The requests inside are the decisions; the tunnel itself gives nothing.
            exchange.forget();
            tunnels.spawn(run(session, upgrade));
        }
        Ok((upgrade, Some(origin))) => drop(tunnels.spawn(async move {
            if let Ok((_, client)) = Orders::to(&session).unless_given(take_over(upgrade)).await {
                pass_through::run(exchange, client, origin).await;
            }
        })),
        Err(stop) if waits_for_challenge(&head) => return Some(refusal::challenge(exchange, &stop)),
        Err(stop) => return Some(Box::pin(refusal::refuse(exchange, stop, body)).await),
    }
    None
}

/// git holds its password back until it is asked. Logging that would bury real denials.
fn waits_for_challenge(head: &Parts) -> bool {
    let is_git =
        head.headers.get(header::USER_AGENT).is_some_and(|client| client.as_bytes().starts_with(b"git/"));
    is_git && !head.headers.contains_key(header::PROXY_AUTHORIZATION)
}

/// Also gives the connection to the host, if its TLS is to be passed on unopened.
async fn admit(exchange: &mut Exchange, head: &mut Parts) -> Result<(OnUpgrade, Option<Socket>), Stop> {
    let (agent, session) = (exchange.identify()?.agent, exchange.session.clone());
    let target = session.target()?;
    let upgrade = head.extensions.remove().filter(|_| head.version <= Version::HTTP_11);
    let upgrade = upgrade.ok_or_else(|| Denial::malformed("send CONNECT over HTTP/1.1"))?;
    if target.host == AGENT_API_HOST || exchange.live.api.host.owns(&target.host) {
        return Ok((upgrade, None));
    }
    // Boxed, since hudsucker copies the future of every CONNECT several times.
    Ok((upgrade, Box::pin(admit_elsewhere(exchange, &agent, target)).await?))
}

async fn admit_elsewhere(
    exchange: &mut Exchange,
    agent: &Agent,
    target: &HostPort,
) -> Result<Option<Socket>, Stop> {
    if exchange.session.proxy.signed_urls.opens(exchange, agent, target).await {
        return Ok(None);
    }
    exchange.accesses = vec![Access::host(&target.host, target.port)];
    if !exchange.decide(agent, &exchange.accesses)?.host_rule().is_some_and(|rule| rule.tunnel) {
        return Ok(None);
    }
    exchange.appliance().audit.ready().await?;
    let permit = exchange.permit(agent).await?;
    Ok(Some(pass_through::dial(exchange, &permit).await?))
}

async fn run(session: Arc<Session>, upgrade: OnUpgrade) {
    let open = session.proxy.appliance.metrics.tunnels.clone();
    open.inc();
    // How a client's connection ends is the client's business. Each request has its own record.
    let _ = intercept(session, upgrade).await;
    open.dec();
}

/// The client's connection, and the first byte that it sends.
async fn take_over(upgrade: OnUpgrade) -> Result<(Option<u8>, Socket), BoxError> {
    let parts =
        downcast::<TokioIo<TcpStream>>(upgrade.await?).map_err(|_| "the connection is not plain TCP")?;
    // Some clients send their first bytes without waiting for the answer to CONNECT.
    let mut socket = Socket::after(Vec::from(&*parts.read_buf), parts.io.into_inner());
    drop(parts.read_buf);
    let first = poll_fn(|cx| socket.poll_ahead(cx).map_ok(|ahead| ahead.first().copied()));
    Ok((tokio::time::timeout(HANDSHAKE_TIMEOUT, first).await??, socket))
}

async fn intercept(mut session: Arc<Session>, upgrade: OnUpgrade) -> Result<(), BoxError> {
    let mut orders = Orders::to(&session);
    let (first, stream) = orders.unless_given(take_over(upgrade)).await?;
    if first != Some(TLS_HANDSHAKE_RECORD) {
        return Box::pin(connection::serve_http1(session, stream, orders)).await;
    }
    let own = Arc::get_mut(&mut session).ok_or("the CONNECT is still being answered")?;
    let stream = orders.unless_given(handshake(own, stream)).await?;
    if stream.speaks_http2() {
        Box::pin(connection::serve_http2(session, stream, orders)).await
    } else {
        Box::pin(connection::serve_http1(session, stream, orders)).await
    }
}

async fn handshake(session: &mut Session, stream: Socket) -> Result<Tls, BoxError> {
    let host = session.target().map_err(|_| "no target")?.bare_host().to_owned();
    let serves_git = session.proxy.appliance.live.load().api.host.name() == host;
    let acceptor = TlsAcceptor::from(session.proxy.authority.server_config(&host, serves_git)?);
    let accepting = acceptor.accept(stream).map_ok(Tls::new).boxed();
    let stream = tokio::time::timeout(HANDSHAKE_TIMEOUT, accepting).await??;
    let asked_for = stream.server_name();
    session.is_tls = true;
    session.names_another_server =
        asked_for.is_some_and(|name| !name.trim_end_matches('.').eq_ignore_ascii_case(&host));
    Ok(stream)
}
