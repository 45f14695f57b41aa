//! One request and its answer, as the log and the metrics see them. However it ends, it is recorded.

use std::borrow::Cow;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll, ready};
use std::time::Instant;

use bytes::Bytes;
use http::{HeaderValue, Method, Response, StatusCode, Uri};
use http_body_util::BodyExt;
use hyper::body::{Body as HttpBody, Frame, SizeHint};
use jiff::Timestamp;
use tokio::io::{AsyncRead, AsyncWrite};

use super::Session;
use super::refusal::Stop;
use super::shares::Held;
use crate::appliance::{Appliance, Identity, Live};
use crate::audit::{Id, Kind, Record, Verdict};
use crate::inspect::Origin;
use crate::policy::{self, Access, Action, Agent, Denial, Permit, Reason, Subject};
use crate::resolve::push::Push;
use crate::upstream::{Body, BoxError};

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

    /// Checks the connection's login again, so that reloads and levers reach open connections.
    pub fn identify(&mut self) -> Result<Identity, Denial> {
        self.identify_at(self.time)
    }

    fn identify_at(&mut self, now: Timestamp) -> Result<Identity, Denial> {
        let levers = self.appliance().levers();
        let identity = self.session.login.as_ref().and_then(|login| self.live.identify(login, &levers, now));
        let identity = identity.ok_or_else(|| {
            let message = "no agent has that name and secret, or the secret has expired; set HTTPS_PROXY=http://AGENT:SECRET@HOST:PORT";
            Denial::new(Reason::Unauthenticated, message).by("secret")
        })?;
        self.is_identified = true;
        self.credential.clone_from(&identity.agent.credential);
        levers.check_quarantine(&identity.agent)?;
        self.session.place.as_ref().map_err(Denial::clone)?;
        Ok(identity)
    }

    /// The same, under the newest configuration. A client can be as slow as it likes, and must not outwait a change.
    pub fn identify_again(&mut self) -> Result<Identity, Denial> {
        self.live = self.appliance().live.load_full();
        self.identify_at(Timestamp::now())
    }

    /// Judges against the gate and the levers as they are now.
    pub fn decide(&self, agent: &Agent, accesses: &[Access]) -> Result<Permit, Denial> {
        let appliance = self.appliance();
        policy::decide(
            &self.live.config.policy,
            agent,
            accesses,
            &appliance.gate.load(),
            &appliance.levers(),
            Timestamp::now(),
        )
    }

    /// Decides, pays what the request costs, and has a write on disk before it can be forwarded.
    pub async fn permit(&mut self, agent: &Agent) -> Result<Permit, Stop> {
        let permit = self.decide(agent, &self.accesses)?;
        if self.accesses.iter().any(|access| !matches!(access.action, Action::HostRequest | Action::AgentApi))
        {
            self.appliance().spend_budget(agent, self.is_write(), self.time)?;
        }
        if !permit.grants().is_empty() {
            Box::pin(self.use_grants(&permit)).await?;
        }
        self.stage = Stage::Allowed;
        self.blank_out_secrets();
        if let Some(claim) = permit.claim() {
            claim.touch(Timestamp::now());
            self.task = Some((claim.epic.to_string(), claim.task.to_string()));
        }
        if self.is_write() || !permit.grants().is_empty() {
            self.stage = Stage::Committed;
            let written = self.appliance().audit.commit(&self.decision());
            written.await?;
        }
        Ok(permit)
    }

    async fn use_grants(&mut self, permit: &Permit) -> Result<(), Stop> {
        let once: Vec<_> =
            permit.grants().iter().filter(|grant| grant.once).map(|grant| grant.id.clone()).collect();
        if !once.is_empty() {
            let ledger = self.appliance().ledger.get().cloned();
            let unavailable =
                || Stop::unavailable("the store could not record the use of a one-time grant", None);
            if !ledger.ok_or_else(unavailable)?.spend_grants(once).await.map_err(|_| unavailable())? {
                return Err(Denial::new(
                    Reason::ModeTooLow,
                    "the one-time grant for this has just been used",
                )
                .by("grant")
                .into());
            }
        }
        self.grant = permit.grants().iter().map(|grant| grant.id.as_str()).collect::<Vec<_>>().join(",");
        Ok(())
    }

    /// The accesses quote the request, and go to the log once they have been judged.
    pub fn blank_out_secrets(&mut self) {
        for access in &mut self.accesses {
            let quoted = match &mut access.subject {
                Some(Subject::Ref(change)) => [Some(&mut change.name), change.source.as_mut()],
                Some(Subject::Path(text) | Subject::Label(text) | Subject::Secret(text)) => {
                    [Some(text), None]
                }
                Some(Subject::Host(host)) => [host.path.as_mut(), None],
                None => [None, None],
            };
            for text in quoted.into_iter().chain([access.target.as_mut()]).flatten() {
                if let Cow::Owned(blanked) = self.live.scanner.blank_out(text) {
                    *text = blanked;
                }
            }
        }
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

    fn agent_name(&self) -> &str {
        // An unknown name is left out: it may be a secret typed in the wrong place.
        let is_known = |name: &&str| self.is_identified || self.live.config.policy.agents.contains_key(*name);
        self.session.login.as_ref().map(|login| login.name.as_str()).filter(is_known).unwrap_or_default()
    }

    fn verdict(&self) -> (Verdict, Option<&Denial>) {
        match (&self.stop, self.stage) {
            (Some(Stop::Denied(denial)), _) => (Verdict::Deny, Some(denial)),
            (Some(Stop::Fault(_)), _) | (None, Stage::Judging) => (Verdict::Error, None),
            (None, _) => (Verdict::Allow, None),
        }
    }

    fn decision(&self) -> Record<'_> {
        let (verdict, denial) = self.verdict();
        let (epic, task) = self.task.as_ref().map_or(("", ""), |(epic, task)| (epic, task));
        Record {
            time: self.time,
            id: self.id,
            agent: self.agent_name().into(),
            client: Some(self.session.client),
            method: self.method.as_str().into(),
            host: self.session.target.as_ref().map_or("", |target| &target.host).into(),
            path: self.live.scanner.blank_out(self.uri.path()),
            operation: self.operation.as_str().into(),
            accesses: self.accesses.as_slice().into(),
            verdict: Some(verdict),
            reason: denial.map(|denial| denial.reason),
            rule: denial.and_then(|denial| denial.rule).unwrap_or_default().into(),
            denied_access: denial.and_then(|denial| denial.access),
            policy: self.live.config.version.as_str().into(),
            detail: self.detail.clone(),
            epic: epic.into(),
            credential: self.credential.as_deref().unwrap_or_default().into(),
            grant: self.grant.as_str().into(),
            task: task.into(),
            ..Record::default()
        }
    }

    fn last_record(&self) -> Record<'_> {
        let base = match self.stage {
            Stage::Committed => Record {
                kind: Kind::Outcome,
                time: self.time,
                id: self.id,
                agent: self.agent_name().into(),
                ..Record::default()
            },
            _ => self.decision(),
        };
        Record {
            message: self.stop.as_ref().map_or("", Stop::message).into(),
            status: self.status.map(|status| status.as_u16()),
            bytes_in: Some(self.total_in()),
            bytes_out: Some(self.bytes_out),
            duration: Some(self.started.elapsed()),
            github_request_id: self
                .github_request_id
                .as_ref()
                .and_then(|id| id.to_str().ok())
                .unwrap_or_default()
                .into(),
            created: self.created.as_str().into(),
            screened: self.screened,
            ..base
        }
    }

    fn total_in(&self) -> u64 {
        self.bytes_in + self.streamed_in.as_ref().map_or(0, |counter| counter.load(Ordering::Relaxed))
    }

    fn count(&mut self) {
        let (metrics, (verdict, denial)) = (&self.appliance().metrics, self.verdict());
        metrics
            .requests
            .with_label_values(&[
                self.agent_name(),
                verdict.into(),
                denial.map_or("", |denial| denial.reason.into()),
            ])
            .inc();
        metrics.duration.observe(self.started.elapsed().as_secs_f64());
        metrics.bytes_in.inc_by(self.total_in());
        metrics.bytes_out.inc_by(self.bytes_out);
        metrics.screened.inc_by(self.screened);
        self.stage = Stage::Recorded;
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

/// An answer's body, which counts its bytes and carries the exchange to its end.
pub struct Logged {
    body: Body,
    exchange: Option<Box<Exchange>>,
}

impl Logged {
    pub fn unrecorded(body: Body) -> Self {
        Self { body, exchange: None }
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
