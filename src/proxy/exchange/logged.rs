//! The body that a client is sent.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use hyper::body::{Body as HttpBody, Frame, SizeHint};

use super::{Exchange, Stop};
use crate::upstream::{Body, BoxError};

/// An answer's body, which counts its bytes and carries the exchange to its end.
pub struct Logged {
    pub(super) body: Body,
    pub(super) exchange: Option<Box<Exchange>>,
}

impl Logged {
    pub fn unrecorded(body: Body) -> Self {
        Self { body, exchange: None }
    }

    pub fn was_allowed(&self) -> bool {
        self.exchange.is_some()
    }
}

impl HttpBody for Logged {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(cx));
        match (&mut self.exchange, &frame) {
            (Some(exchange), Some(Ok(frame))) => {
                exchange.bytes_out += frame.data_ref().map_or(0, Bytes::len) as u64
            }
            (Some(exchange), Some(Err(error))) => {
                exchange.stop = Some(Stop::bad_gateway(format!("the answer was cut short: {error}")))
            }
            _ => {}
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
