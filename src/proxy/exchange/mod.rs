//! One request and its answer, as the log and the metrics see them. However it ends, it is recorded.

mod logged;
mod record;
mod verdict;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use bytes::Bytes;
use http::{HeaderValue, Method, Response, StatusCode, Uri};
use http_body_util::BodyExt;
use hyper::body::Body as _;
use jiff::Timestamp;
use tokio::io::{AsyncRead, AsyncWrite};

pub use logged::Logged;

use super::Session;
use super::refusal::Stop;
use super::shares::Held;
use crate::appliance::{Appliance, Live};
use crate::audit::Id;
use crate::inspect::Origin;
use crate::policy::Access;
use crate::resolve::push::Push;
use crate::upstream::Body;

pub struct Exchange {
    pub session: Arc<Session>,
    /// The configuration that judges this request.
    pub live: Arc<Live>,
    pub id: Id,
    pub method: Method,
    pub uri: Uri,
    /// The bodies that this request has in memory.
    pub memory: Held,
    pub operation: String,
    pub accesses: Vec<Access>,
    /// Kept so that a refusal can name each ref.
    pub push: Option<Push>,
    pub github_request_id: Option<HeaderValue>,
    pub created: String,
    /// The commits and paths that inspecting found.
    pub detail: Option<serde_json::Value>,
    /// Whose cache is behind once this request has been forwarded.
    pub pushed_to: Option<Origin>,
    pub screened: u64,
    pub bytes_in: u64,
    pub bytes_out: u64,
    streamed_in: Option<Arc<AtomicU64>>,
    pub time: Timestamp,
    started: Instant,
    is_identified: bool,
    task: Option<(String, String)>,
    credential: Option<String>,
    grant: String,
    stop: Option<Stop>,
    status: Option<StatusCode>,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Judging,
    Allowed,
    /// A write's decision is on disk, and its outcome is still to come.
    Committed,
    Recorded,
}

impl Exchange {
    pub fn new(session: Arc<Session>, head: &http::request::Parts) -> Box<Self> {
        let (appliance, time) = (&session.proxy.appliance, Timestamp::now());
        Box::new(Self {
            live: appliance.live.load_full(),
            id: appliance.audit.next_id(time),
            memory: session.share.memory(),
            session,
            method: head.method.clone(),
            uri: head.uri.clone(),
            operation: String::new(),
            accesses: Vec::new(),
            push: None,
            github_request_id: None,
            created: String::new(),
            detail: None,
            pushed_to: None,
            screened: 0,
            bytes_in: 0,
            bytes_out: 0,
            streamed_in: None,
            time,
            started: Instant::now(),
            is_identified: false,
            task: None,
            credential: None,
            grant: String::new(),
            stop: None,
            status: None,
            stage: Stage::Judging,
        })
    }

    pub fn appliance(&self) -> &Appliance {
        &self.session.proxy.appliance
    }

    pub fn is_write(&self) -> bool {
        self.accesses.iter().any(|access| access.action.is_write())
    }

    /// Counts a request's body as it is sent on.
    pub fn metered(&mut self, body: Body) -> Body {
        if let Some(length) = body.size_hint().exact() {
            self.bytes_in = length;
            return body;
        }
        self.bytes_in = 0;
        let counter = self.streamed_in.insert(Arc::default()).clone();
        Body::boxed(body.map_frame(move |frame| {
            counter.fetch_add(frame.data_ref().map_or(0, Bytes::len) as u64, Ordering::Relaxed);
            frame
        }))
    }

    /// The record is written when the answer's body has been sent, or given up.
    pub fn answer(mut self: Box<Self>, response: Response<Body>) -> Response<Logged> {
        self.status = Some(response.status());
        response.map(|body| Logged { body, exchange: Some(self) })
    }

    /// Has a refusal on disk before the client hears of it.
    pub async fn refuse(
        mut self: Box<Self>,
        stop: Stop,
        response: Response<Body>,
    ) -> Result<Response<Logged>, Stop> {
        (self.stop, self.status) = (Some(stop), Some(response.status()));
        self.bytes_out = response.body().size_hint().lower();
        let written = self.appliance().audit.commit(&self.last_record());
        self.count();
        written.await?;
        Ok(response.map(Logged::unrecorded))
    }

    pub fn forget(mut self: Box<Self>) {
        self.stage = Stage::Recorded;
    }

    /// Joins two streams. The record is written when they close.
    pub async fn relay(
        &mut self,
        mut client: impl AsyncRead + AsyncWrite + Unpin,
        mut origin: impl AsyncRead + AsyncWrite + Unpin,
    ) {
        self.status = Some(if self.method == Method::CONNECT {
            StatusCode::OK
        } else {
            StatusCode::SWITCHING_PROTOCOLS
        });
        let (mut changes, shutdown) = (self.appliance().changes(), self.appliance().shutdown.clone());
        if self.grant.is_empty() {
            changes.mark_changed();
        }
        let mut copying = std::pin::pin!(tokio::io::copy_bidirectional(&mut client, &mut origin));
        loop {
            tokio::select! {
                copied = &mut copying => return (self.bytes_in, self.bytes_out) = copied.unwrap_or_default(),
                () = shutdown.cancelled() => return,
                // There will be no next request to judge, so this one is judged again.
                _ = changes.changed() => if let Err(denial) = self.identify_again().and_then(|now| self.decide(&now.agent, &self.accesses)) {
                    return self.abandon(denial.into());
                },
            }
        }
    }

    /// For a refusal that the client can no longer be told.
    pub fn abandon(&mut self, stop: Stop) {
        self.stop = Some(stop);
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if let Some(origin) = self.pushed_to.take().filter(|_| self.stage == Stage::Committed) {
            self.session.proxy.inspector.refresh_later(origin);
        }
        if self.stage != Stage::Recorded {
            // A record that cannot be written now is kept, and later requests are refused until it is.
            let _ = self.appliance().audit.append(&self.last_record());
            self.count();
        }
    }
}
