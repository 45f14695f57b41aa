//! Connections to origins: verified TLS, the address guard, and a pool.

mod body;
mod dial;
mod parent_proxy;
mod pool;
mod socket;
mod tls;

use std::sync::Arc;

use futures_util::FutureExt;
use http::{Method, Request, Response};
use hyper::body::Body as _;

pub use body::{Body, BoxError, ReadError, gunzip};
pub use dial::ADMIN_ADDRESS;
pub use socket::{Socket, take_bytes_read};
pub use tls::{Tls, crypto};

use crate::config::{Config, HostPort};
use dial::Dialer;
use pool::Pool;

/// After this long unused, a connection may be closed by the origin just as a request goes out on it.
const MAY_BE_CLOSING: std::time::Duration = std::time::Duration::from_millis(10);

/// Connections are shared only between requests that agree on all of this.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Route {
    pub target: HostPort,
    pub wire: Wire,
    /// The host may resolve to a private address.
    pub private: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wire {
    Plain,
    Tls,
    /// HTTP/2 if the origin offers it, for gRPC and its trailers.
    TlsHttp2,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} resolves to a loopback, private or link-local address")]
    AddressNotAllowed(HostPort),
    #[error("cannot connect to {0}: {1}")]
    Connect(HostPort, std::io::Error),
    #[error("the exchange with {0} failed: {1}")]
    Exchange(HostPort, BoxError),
}

pub struct Upstream {
    dialer: Dialer,
    pool: Arc<Pool>,
}

impl Upstream {
    pub fn new(config: &Config) -> anyhow::Result<Self> {
        Ok(Self { dialer: Dialer::new(config)?, pool: Arc::default() })
    }

    /// A bare connection, under the address guard.
    pub async fn open(&self, route: &Route) -> Result<Socket, Error> {
        dial::in_time(route, self.dialer.open(route)).await
    }

    /// Sends a write at most once, and follows no redirect. It has a path for its URI, and a `Host` header.
    pub async fn send(&self, route: &Route, mut request: Request<Body>) -> Result<Response<Body>, Error> {
        loop {
            let (mut lease, idle) = match self.pool.take(route) {
                Some((lease, idle)) => (lease, Some(idle)),
                None => (self.pool.lease(route, self.dialer.connect(route).boxed().await?), None),
            };
            let spare = idle.filter(|idle| *idle > MAY_BE_CLOSING).and_then(|_| copy_of_read(&request));
            request = match (lease.send(request).await, spare) {
                (Ok(response), _) => return Ok(response.map(|incoming| Body::leased(incoming, lease))),
                // The origin had closed an idle connection, and none of the request was written.
                (Err((_, Some(unsent))), _) if idle.is_some() => *unsent,
                (Err(_), Some(spare)) => *spare,
                (Err((error, _)), None) => return Err(Error::Exchange(route.target.clone(), error)),
            };
        }
    }
}

/// Only a read can be sent again.
fn copy_of_read(request: &Request<Body>) -> Option<Box<Request<Body>>> {
    (matches!(*request.method(), Method::GET | Method::HEAD) && request.body().is_end_stream()).then(|| {
        let mut copy = Box::new(Request::new(Body::default()));
        (*copy.method_mut(), *copy.uri_mut(), *copy.headers_mut()) =
            (request.method().clone(), request.uri().clone(), request.headers().clone());
        copy
    })
}
