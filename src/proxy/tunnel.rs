//! CONNECT. Whatever the client then sends is served as HTTP, inside TLS or not, or else dropped.

use std::convert::Infallible;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use http::request::Parts;
use http::{Request, Response, Version, header};
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::upgrade::downcast;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::exchange::{Exchange, Logged};
use super::refusal::{self, Stop};
use super::{AGENT_API_HOST, Session, headers, pass_through, pipeline};
use crate::policy::{Access, Denial};
use crate::upstream::{Body, BoxError, Socket, Tls};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(15);
const TLS_HANDSHAKE_RECORD: u8 = 0x16;
const MAX_STREAMS: u32 = 256;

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
            if let Ok((_, client)) = take_over(&session, upgrade).await {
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
    if target.host == AGENT_API_HOST
        || exchange.live.api.host.owns(&target.host)
        || session.proxy.signed_urls.opens(exchange, &agent, target).await
    {
        return Ok((upgrade, None));
    }
    exchange.accesses = vec![Access::host(&target.host, target.port)];
    if !exchange.decide(&agent, &exchange.accesses)?.host_rule().is_some_and(|rule| rule.tunnel) {
        return Ok((upgrade, None));
    }
    exchange.appliance().audit.ready().await?;
    let permit = exchange.permit(&agent).await?;
    Ok((upgrade, Some(Box::pin(pass_through::dial(exchange, &permit)).await?)))
}

async fn run(session: Arc<Session>, upgrade: OnUpgrade) {
    let (open, client, cut) =
        (session.proxy.appliance.metrics.tunnels.clone(), session.client, session.cut.clone());
    open.inc();
    tokio::select! {
        biased;
        () = cancelled(cut) => {}
        outcome = intercept(session, upgrade) => if let Err(error) = outcome {
            tracing::debug!("the tunnel from {client} ended: {error}");
        },
    }
    open.dec();
}

/// Polled only when it has been woken, since each poll of a token takes its locks.
async fn cancelled(token: CancellationToken) {
    FuturesUnordered::from_iter([token.cancelled_owned()]).next().await;
}

/// The client's connection, and the first byte that it sends.
async fn take_over(session: &Session, upgrade: OnUpgrade) -> Result<(Option<u8>, Socket), BoxError> {
    let parts =
        downcast::<TokioIo<TcpStream>>(upgrade.await?).map_err(|_| "the connection is not plain TCP")?;
    // Some clients send their first bytes without waiting for the answer to CONNECT.
    let mut socket = Socket::after(Vec::from(&*parts.read_buf), parts.io.into_inner());
    drop(parts.read_buf);
    let first = poll_fn(|cx| socket.poll_ahead(cx).map_ok(|ahead| ahead.first().copied()));
    let first = tokio::time::timeout(HANDSHAKE_TIMEOUT, first);
    let first =
        session.proxy.appliance.shutdown.run_until_cancelled(first).await.ok_or("shutting down")???;
    Ok((first, socket))
}

async fn intercept(session: Arc<Session>, upgrade: OnUpgrade) -> Result<(), BoxError> {
    let (first, stream) = take_over(&session, upgrade).await?;
    let mut session = Arc::into_inner(session).ok_or("the CONNECT is still being answered")?;
    if first != Some(TLS_HANDSHAKE_RECORD) {
        return Box::pin(serve_http1(session, stream)).await;
    }
    let stream = Box::pin(handshake(&mut session, stream)).await?;
    if stream.speaks_http2() {
        Box::pin(serve_http2(session, stream)).await
    } else {
        Box::pin(serve_http1(session, stream)).await
    }
}

async fn handshake(session: &mut Session, stream: Socket) -> Result<Tls, BoxError> {
    let host = session.target().map_err(|_| "no target")?.bare_host().to_owned();
    let serves_git = session.proxy.appliance.live.load().api.host.name() == host;
    let acceptor = TlsAcceptor::from(session.proxy.authority.server_config(&host, serves_git)?);
    let stream = tokio::time::timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream)).await??;
    let asked_for = stream.get_ref().1.server_name();
    session.is_tls = true;
    session.names_another_server =
        asked_for.is_some_and(|name| !name.trim_end_matches('.').eq_ignore_ascii_case(&host));
    Ok(Tls::new(stream))
}

/// Boxed, since hyper moves a request's future about, and keeps room for one on each idle connection.
fn respond(
    session: Arc<Session>,
    request: Request<Incoming>,
) -> impl Future<Output = Result<Response<Logged>, Infallible>> {
    Box::pin(pipeline::handle(session, request.map(Body::from))).map(Ok)
}

/// Runs a connection of either HTTP version. At shutdown it finishes its requests and closes.
macro_rules! drive {
    ($builder:expr, $session:expr, $stream:expr $(, $adapt:ident)?) => {{
        let session = Arc::new($session);
        let shutdown = session.proxy.appliance.shutdown.clone();
        let service = service_fn(move |request| respond(session.clone(), request));
        let mut connection = pin!($builder.serve_connection(TokioIo::new($stream), service)$(.$adapt())?);
        tokio::select! {
            biased;
            outcome = connection.as_mut() => return Ok(outcome?),
            () = cancelled(shutdown) => connection.as_mut().graceful_shutdown(),
        }
        Ok(connection.await?)
    }};
}

async fn serve_http1(
    session: Session,
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
) -> Result<(), BoxError> {
    drive!(http1::Builder::new().header_read_timeout(None), session, stream, with_upgrades)
}

async fn serve_http2(
    session: Session,
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
) -> Result<(), BoxError> {
    drive!(
        http2::Builder::new(TokioExecutor::new())
            .max_concurrent_streams(MAX_STREAMS)
            .max_header_list_size(2 * headers::MAX_BYTES as u32),
        session,
        stream
    )
}
