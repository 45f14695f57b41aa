//! Idle connections. Each carries one exchange at a time, so bulk transfers never share one.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use futures_util::future::Either;
use futures_util::{FutureExt, TryFutureExt};
use http::{Request, Response, Uri, header};
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use parking_lot::Mutex;

use super::{Body, BoxError, Route};

/// Under the minute after which origins commonly hang up, so that a request rarely meets the close.
const MAX_IDLE: Duration = Duration::from_secs(45);
const MAX_IDLE_PER_ROUTE: usize = 1024;
const MAX_ROUTES: usize = 1024;

pub enum Sender {
    Http1(http1::SendRequest<Body>),
    Http2(http2::SendRequest<Body>),
}

/// With the request, if none of it was sent.
type Failure = (BoxError, Option<Box<Request<Body>>>);

type Shelf = Mutex<Vec<(Sender, Instant)>>;

#[derive(Default)]
pub struct Pool {
    shelves: Mutex<HashMap<Route, Arc<Shelf>>>,
}

/// A connection in use. Dropping it closes the connection.
pub struct Lease {
    sender: Sender,
    shelf: Weak<Shelf>,
}

impl Pool {
    /// With how long it has been idle.
    pub fn take(&self, route: &Route) -> Option<(Lease, Duration)> {
        let shelves = self.shelves.lock();
        let shelf = shelves.get(route)?;
        let mut idle = shelf.lock();
        let (sender, since) =
            idle.iter().rposition(|(sender, _)| sender.is_ready()).map(|index| idle.remove(index))?;
        let unused = since.elapsed();
        if unused > MAX_IDLE {
            idle.retain(|(_, since)| since.elapsed() <= MAX_IDLE);
            return None;
        }
        Some((Lease { sender, shelf: Arc::downgrade(shelf) }, unused))
    }

    pub fn lease(&self, route: &Route, sender: Sender) -> Lease {
        let mut shelves = self.shelves.lock();
        if shelves.len() >= MAX_ROUTES {
            shelves.clear();
        }
        let shelf = shelves.entry(route.clone()).or_default();
        shelf.lock().retain(|(sender, _)| !sender.is_closed());
        Lease { sender, shelf: Arc::downgrade(shelf) }
    }
}

impl Sender {
    fn is_ready(&self) -> bool {
        match self {
            Self::Http1(sender) => sender.is_ready(),
            Self::Http2(sender) => sender.is_ready(),
        }
    }

    fn is_closed(&self) -> bool {
        match self {
            Self::Http1(sender) => sender.is_closed(),
            Self::Http2(sender) => sender.is_closed(),
        }
    }
}

impl Lease {
    /// Not `async`, so that its future keeps no room for the request.
    pub fn send(
        &mut self,
        request: Request<Body>,
    ) -> impl Future<Output = Result<Response<Incoming>, Failure>> {
        match &mut self.sender {
            Sender::Http1(sender) => Either::Left(sender.try_send_request(request).map_err(|mut error| {
                let unsent = error.take_message().map(Box::new);
                (error.into_error().into(), unsent)
            })),
            Sender::Http2(sender) => {
                Either::Right(send_over_http2(sender, request).boxed().map_err(|error| (error, None)))
            }
        }
    }

    pub fn give_back(self) {
        if let Some(shelf) = self.shelf.upgrade() {
            let mut idle = shelf.lock();
            if idle.len() < MAX_IDLE_PER_ROUTE {
                idle.push((self.sender, Instant::now()));
            }
        }
    }
}

async fn send_over_http2(
    sender: &mut http2::SendRequest<Body>,
    mut request: Request<Body>,
) -> Result<Response<Incoming>, BoxError> {
    let host = request.headers_mut().remove(header::HOST);
    let uri = Uri::builder().scheme("https").authority(host.as_ref().map_or(&[][..], |host| host.as_bytes()));
    *request.uri_mut() = uri.path_and_query(request.uri().to_string()).build()?;
    Ok(sender.send_request(request).await?)
}

#[cfg(test)]
mod tests {
    use hyper_util::rt::TokioIo;

    use super::*;
    use crate::config::HostPort;
    use crate::upstream::Wire;

    #[tokio::test]
    async fn idle_connections_and_their_hosts_are_bounded() {
        let pool = Pool::default();
        let route = |port| Route {
            target: HostPort { host: "a.test".into(), port },
            wire: Wire::Plain,
            private: false,
        };
        let lease = async |port| {
            let (sender, _) = http1::handshake(TokioIo::new(tokio::io::duplex(1).0)).await.unwrap();
            pool.lease(&route(port), Sender::Http1(sender))
        };
        let in_use = futures_util::future::join_all((0..1100).map(|_| lease(0))).await;
        in_use.into_iter().for_each(Lease::give_back);
        assert_eq!(pool.shelves.lock()[&route(0)].lock().len(), 1024);
        for port in 1..1100 {
            lease(port).await.give_back();
            assert!(pool.shelves.lock().len() <= 1024);
        }
    }
}
