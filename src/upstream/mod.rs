//! Connections to origins: verified TLS, the address guard, and a pool.

mod body;
mod dial;
mod idle;
mod parent_proxy;
mod pool;

use std::sync::Arc;

use futures_util::FutureExt;
use http::{Request, Response};

pub use body::{Body, BoxError, ReadError, gunzip};
pub use dial::ADMIN_ADDRESS;
pub use idle::Idle;

use crate::config::{Config, HostPort};
use dial::Dialer;
use pool::Pool;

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
    pub async fn open(&self, route: &Route) -> Result<Idle<tokio::net::TcpStream>, Error> {
        dial::in_time(route, self.dialer.open(route)).await
    }

    /// Sends a request once, and follows no redirect. It has a path for its URI, and a `Host` header.
    pub async fn send(&self, route: &Route, mut request: Request<Body>) -> Result<Response<Body>, Error> {
        loop {
            let (mut lease, is_reused) = match self.pool.take(route) {
                Some(lease) => (lease, true),
                None => (self.pool.lease(route, self.dialer.connect(route).boxed().await?), false),
            };
            match lease.send(request).await {
                Ok(response) => return Ok(response.map(|incoming| Body::leased(incoming, lease))),
                // The origin had closed an idle connection, and none of the request was written.
                Err((_, Some(unsent))) if is_reused => request = unsent,
                Err((error, _)) => return Err(Error::Exchange(route.target.clone(), error)),
            }
        }
    }
}
