//! What each agent holds of the proxy: connections, memory and turns on the CPU. No agent can take all.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use foldhash::HashMap;
use hyper::body::Body as _;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::appliance::Appliance;
use crate::config::Limits;
use crate::policy::{Denial, Reason};
use crate::upstream::{Body, ReadError};

#[derive(Default)]
pub struct Shares {
    agents: Mutex<HashMap<String, Arc<Share>>>,
    all: Arc<Counts>,
}

#[derive(Default)]
pub struct Share {
    own: Counts,
    all: Arc<Counts>,
    lane: tokio::sync::Mutex<()>,
    /// Cancelled, and replaced, when the agent is quarantined.
    switch: Mutex<CancellationToken>,
}

#[derive(Default)]
struct Counts {
    connections: AtomicUsize,
    buffered: AtomicUsize,
}

/// An amount of one resource, which is given back on drop.
pub struct Held {
    share: Arc<Share>,
    count: fn(&Counts) -> &AtomicUsize,
    amount: usize,
}

impl Shares {
    pub fn of(&self, agent: &str) -> Arc<Share> {
        let new = || Arc::new(Share { all: self.all.clone(), ..Share::default() });
        self.agents.lock().entry(agent.to_owned()).or_insert_with(new).clone()
    }

    pub async fn cut_the_quarantined(&self, appliance: &Appliance, mut changes: watch::Receiver<()>) {
        while changes.changed().await.is_ok() {
            let agents = self.agents.lock();
            for share in appliance.levers().quarantined.iter().filter_map(|name| agents.get(name)) {
                std::mem::take(&mut *share.switch.lock()).cancel();
            }
        }
    }
}

impl Share {
    /// Take this before the login is checked, so that no quarantine falls between the two.
    pub fn cut(&self) -> CancellationToken {
        self.switch.lock().child_token()
    }

    /// Call before parsing `bytes`, and hold the result meanwhile. Others' requests are then served
    /// between any two of this agent's heavy ones, however many connections it floods.
    pub async fn turn_to_parse(&self, bytes: usize) -> Option<tokio::sync::MutexGuard<'_, ()>> {
        const HEAVY_BYTES: usize = 16 << 10;
        if bytes < HEAVY_BYTES {
            return None;
        }
        let turn = self.lane.lock().await;
        tokio::task::yield_now().await;
        Some(turn)
    }

    pub fn connection(self: &Arc<Self>, limits: &Limits) -> Result<Held, Denial> {
        let mut held = Held { share: self.clone(), count: |counts| &counts.connections, amount: 0 };
        held.grow(
            1,
            1,
            [("connections_per_agent", limits.connections_per_agent), ("connections", limits.connections)],
        )?;
        Ok(held)
    }

    pub fn memory(self: &Arc<Self>) -> Held {
        Held { share: self.clone(), count: |counts| &counts.buffered, amount: 0 }
    }
}

impl Held {
    /// [`Body::read_until`], counted as it arrives. The outer error is a share's limit.
    pub async fn read(
        &mut self,
        limits: &Limits,
        body: &mut Body,
        limit: usize,
        mut is_enough: impl FnMut(&[u8]) -> bool,
    ) -> Result<Result<Bytes, ReadError>, Denial> {
        let (mut counted, mut fits) = (0, Ok(()));
        let read = body.read_until(limit, |gathered| {
            fits = self.add_bytes(limits, gathered.len() - std::mem::replace(&mut counted, gathered.len()));
            fits.is_err() || is_enough(gathered)
        });
        let read = read.await;
        fits.map(|()| read)
    }

    /// [`Held::read`] to the end.
    pub async fn read_all(
        &mut self,
        limits: &Limits,
        body: &mut Body,
        limit: usize,
    ) -> Result<Result<Bytes, ReadError>, Denial> {
        if body.size_hint().lower() > limit as u64 {
            return Ok(Err(ReadError::TooLarge(limit)));
        }
        self.read(limits, body, limit, |_| false).await
    }

    pub fn add_bytes(&mut self, limits: &Limits, bytes: usize) -> Result<(), Denial> {
        self.grow(
            bytes,
            1 << 20,
            [("buffered_mb_per_agent", limits.buffered_mb_per_agent), ("buffered_mb", limits.buffered_mb)],
        )
    }

    fn grow(&mut self, amount: usize, unit: usize, limits: [(&str, usize); 2]) -> Result<(), Denial> {
        self.amount += amount;
        let totals = self.counts().map(|count| count.fetch_add(amount, Ordering::Relaxed) + amount);
        let Some(((key, limit), _)) =
            limits.into_iter().zip(totals).find(|((_, limit), total)| *total > limit.saturating_mul(unit))
        else {
            return Ok(());
        };
        let denial = Denial::new(
            Reason::RateLimited,
            format!("`limits.{key}` is {limit}, and that much is in use; try again shortly"),
        );
        Err(Denial { retry_at: Some(jiff::Timestamp::now()), ..denial.by("limits") })
    }

    fn counts(&self) -> [&AtomicUsize; 2] {
        [(self.count)(&self.share.own), (self.count)(&self.share.all)]
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        for count in self.counts().into_iter().filter(|_| self.amount > 0) {
            count.fetch_sub(self.amount, Ordering::Relaxed);
        }
    }
}
