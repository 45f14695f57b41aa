//! An upstream server that a test works by hand, and bodies that it feeds piece by piece.

use std::sync::{Arc, mpsc};

use axum::body::Body;
use bytes::Bytes;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio_stream::wrappers::UnboundedReceiverStream;

use crate::support::github::HOSTS;
use crate::support::tls::UPSTREAM_CA;
use crate::support::{PATIENCE, Server, run};

pub struct Relay {
    pub server: Server,
    requests: mpsc::Receiver<http::Request<Incoming>>,
    answers: UnboundedSender<http::Response<Body>>,
}

impl Relay {
    pub fn start() -> Self {
        let (arrivals, requests) = mpsc::channel();
        let (answers, queued) = unbounded_channel();
        let queued = Arc::new(tokio::sync::Mutex::new(queued));
        let server = Server::start(Some(UPSTREAM_CA.server_config(&HOSTS)), move |request| {
            arrivals.send(request).unwrap();
            let queued = queued.clone();
            async move { queued.lock().await.recv().await.unwrap_or_default() }
        });
        Self { server, requests, answers }
    }

    pub fn next_request(&self) -> http::Request<Incoming> {
        self.requests.recv_timeout(PATIENCE).unwrap()
    }

    /// Before or after the request has come.
    pub fn answer_with(&self, response: http::Response<Body>) {
        self.answers.send(response).unwrap();
    }
}

/// The body ends when this is dropped.
pub struct Feeder(UnboundedSender<std::io::Result<Frame<Bytes>>>);

impl Feeder {
    pub fn send(&self, text: &str) {
        self.0.send(Ok(Frame::data(text.to_owned().into()))).unwrap();
    }

    pub fn is_abandoned(&self) -> bool {
        self.0.is_closed()
    }

    pub fn end_with(self, trailers: http::HeaderMap) {
        self.0.send(Ok(Frame::trailers(trailers))).unwrap();
    }
}

pub fn pipe() -> (Feeder, Body) {
    let (sender, frames) = unbounded_channel();
    (Feeder(sender), Body::new(StreamBody::new(UnboundedReceiverStream::new(frames))))
}

/// Blocks for the next piece; nothing, at the end.
pub fn next_text(body: &mut Body) -> Option<String> {
    let mut taken = std::mem::take(body);
    let (frame, rest) = run(async move { (taken.frame().await, taken) });
    *body = rest;
    let data = frame?.unwrap().into_data().unwrap();
    if data.is_empty() { next_text(body) } else { Some(String::from_utf8_lossy(&data).into()) }
}
