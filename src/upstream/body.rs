//! The one body type, for both directions: bytes already in hand, then perhaps a stream.

use std::io::Read;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Bytes, BytesMut};
use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use hyper::body::{Body as HttpBody, Frame, Incoming, SizeHint};

use super::pool::Lease;
use crate::policy::Denial;

pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

#[derive(Default)]
pub struct Body {
    held: Bytes,
    rest: Rest,
}

#[derive(Default)]
enum Rest {
    #[default]
    Ended,
    /// With the upstream connection that it arrives on, which is free again when it ends.
    Incoming(Incoming, Option<Lease>),
    Other(UnsyncBoxBody<Bytes, BoxError>),
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("the body is over the limit of {0} bytes")]
    TooLarge(usize),
    #[error("the body is cut short or garbled: {0}")]
    Broken(BoxError),
}

impl From<ReadError> for Denial {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::TooLarge(limit) => Self::too_large("the size of the body that must be judged", limit),
            ReadError::Broken(_) => Self::malformed(error.to_string()),
        }
    }
}

impl Body {
    pub(super) fn leased(incoming: Incoming, lease: Lease) -> Self {
        let mut body = Self { held: Bytes::new(), rest: Rest::Incoming(incoming, Some(lease)) };
        body.end_if_complete();
        body
    }

    pub fn boxed<B: HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + 'static>(body: B) -> Self {
        Self { held: Bytes::new(), rest: Rest::Other(body.map_err(Into::into).boxed_unsync()) }
    }

    /// Takes bytes until `is_enough` says so or the body ends. The rest can still be streamed.
    pub async fn read_until(
        &mut self,
        limit: usize,
        mut is_enough: impl FnMut(&[u8]) -> bool,
    ) -> Result<Bytes, ReadError> {
        let mut gathered = BytesMut::new();
        while let Some(frame) = self.frame().await {
            let data = frame.map_err(ReadError::Broken)?.into_data().unwrap_or_default();
            if gathered.is_empty() && self.is_end_stream() && data.len() <= limit {
                return Ok(data);
            }
            gathered.extend_from_slice(&data);
            if is_enough(&gathered) {
                break;
            }
            if gathered.len() > limit {
                return Err(ReadError::TooLarge(limit));
            }
        }
        Ok(gathered.freeze())
    }

    pub async fn read_all(&mut self, limit: usize) -> Result<Bytes, ReadError> {
        if self.size_hint().lower() > limit as u64 {
            return Err(ReadError::TooLarge(limit));
        }
        self.read_until(limit, |_| false).await
    }

    /// Puts back what [`Body::read_until`] took, or something in its place.
    pub fn unread(&mut self, bytes: Bytes) {
        self.held = bytes;
    }

    fn end_if_complete(&mut self) {
        if matches!(&self.rest, Rest::Incoming(incoming, _) if incoming.is_end_stream()) {
            self.end();
        }
    }

    fn end(&mut self) {
        if let Rest::Incoming(_, Some(lease)) = std::mem::take(&mut self.rest) {
            lease.give_back();
        }
    }
}

/// Inflates no further than `limit`.
pub fn gunzip(bytes: &[u8], limit: usize) -> Result<Bytes, ReadError> {
    let mut plain = Vec::with_capacity((bytes.len() * 8).min(limit));
    let mut decoder = flate2::bufread::MultiGzDecoder::new(bytes).take(limit as u64 + 1);
    decoder.read_to_end(&mut plain).map_err(|error| ReadError::Broken(error.into()))?;
    if plain.len() > limit { Err(ReadError::TooLarge(limit)) } else { Ok(plain.into()) }
}

impl From<Bytes> for Body {
    fn from(held: Bytes) -> Self {
        Self { held, rest: Rest::Ended }
    }
}

impl From<Incoming> for Body {
    fn from(incoming: Incoming) -> Self {
        Self { held: Bytes::new(), rest: Rest::Incoming(incoming, None) }
    }
}

impl HttpBody for Body {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        if !self.held.is_empty() {
            return Poll::Ready(Some(Ok(Frame::data(std::mem::take(&mut self.held)))));
        }
        let frame = match &mut self.rest {
            Rest::Ended => None,
            Rest::Incoming(incoming, _) => {
                ready!(Pin::new(incoming).poll_frame(cx)).map(|frame| frame.map_err(Into::into))
            }
            Rest::Other(body) => ready!(Pin::new(body).poll_frame(cx)),
        };
        match frame {
            None => self.end(),
            Some(Ok(_)) => self.end_if_complete(),
            Some(Err(_)) => {}
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.held.is_empty()
            && match &self.rest {
                Rest::Ended => true,
                Rest::Incoming(incoming, _) => incoming.is_end_stream(),
                Rest::Other(body) => body.is_end_stream(),
            }
    }

    fn size_hint(&self) -> SizeHint {
        let rest = match &self.rest {
            Rest::Ended => SizeHint::with_exact(0),
            Rest::Incoming(incoming, _) => incoming.size_hint(),
            Rest::Other(body) => body.size_hint(),
        };
        let held = self.held.len() as u64;
        rest.exact().map_or_else(SizeHint::new, |exact| SizeHint::with_exact(exact.saturating_add(held)))
    }
}
