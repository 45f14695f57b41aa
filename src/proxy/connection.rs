//! HTTP inside a tunnel, until the client leaves or the connection is ordered to end.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use http::{Request, Response};
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

use super::exchange::Logged;
use super::{Session, headers, pipeline};
use crate::upstream::{Body, BoxError, Tls};

const MAX_STREAMS: u32 = 256;

enum Order {
    /// A quarantine: close at once.
    Cut,
    /// A shutdown: finish the requests in flight, and close.
    Drain,
}

/// In a set, each is polled only when it has been woken. Each poll of a token takes its locks.
pub struct Orders(FuturesUnordered<BoxFuture<'static, Order>>);

impl Orders {
    pub fn to(session: &Session) -> Self {
        let on = |token: &CancellationToken, order| token.clone().cancelled_owned().map(|()| order).boxed();
        let shutdown = &session.proxy.appliance.shutdown;
        Self([on(&session.cut, Order::Cut), on(shutdown, Order::Drain)].into_iter().collect())
    }

    /// For a step before any request, where either order ends the connection.
    pub async fn unless_given<T>(
        &mut self,
        step: impl Future<Output = Result<T, BoxError>>,
    ) -> Result<T, BoxError> {
        tokio::select! {
            biased;
            _ = self.0.next() => Err("the connection was ordered to end".into()),
            outcome = step => outcome,
        }
    }
}

/// Boxed, since hyper moves a request's future about, and keeps room for one on each idle connection.
fn respond(
    session: Arc<Session>,
    request: Request<Incoming>,
) -> impl Future<Output = Result<Response<Logged>, Infallible>> {
    Box::pin(pipeline::handle(session, request.map(Body::from))).map(Ok)
}

/// hyper's connections of the two versions share no trait.
macro_rules! drive {
    ($builder:expr, $session:expr, $stream:expr, $orders:expr $(, $adapt:ident)?) => {{
        let service = service_fn(move |request| respond($session.clone(), request));
        let mut connection = pin!($builder.serve_connection(TokioIo::new($stream), service)$(.$adapt())?);
        loop {
            tokio::select! {
                biased;
                order = $orders.0.next() => match order {
                    Some(Order::Drain) => connection.as_mut().graceful_shutdown(),
                    Some(Order::Cut) | None => return Ok(()),
                },
                outcome = connection.as_mut() => return Ok(outcome?),
            }
        }
    }};
}

pub async fn serve_http1(
    session: Arc<Session>,
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    mut orders: Orders,
) -> Result<(), BoxError> {
    drive!(http1::Builder::new().header_read_timeout(None), session, stream, orders, with_upgrades)
}

pub async fn serve_http2(session: Arc<Session>, mut stream: Tls, mut orders: Orders) -> Result<(), BoxError> {
    // The client's preface comes unasked, so our settings can leave with the answer to its own.
    stream.hold_one_flush();
    drive!(
        http2::Builder::new(TokioExecutor::new())
            .max_concurrent_streams(MAX_STREAMS)
            .max_header_list_size(2 * headers::MAX_BYTES as u32),
        session,
        stream,
        orders
    )
}
