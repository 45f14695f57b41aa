//! One of several processes on the same PostgreSQL store.
//!
//! The store's lock keeps the data right whatever happens here. This keeps each replica's snapshots
//! fresh, has one of them do the governor's work, and withdraws trust from a snapshot that is old.

mod contact;
mod peers;
mod permits;
mod records;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

pub(super) use self::permits::Permits;
pub use self::records::Key;
use self::records::Records;
use super::passes::random_hex;
use super::{Control, Result};
use crate::appliance::Appliance;
use crate::store::{Fleet, Notice, Replica};

const BEAT: Duration = Duration::from_secs(1);
/// How long a snapshot, the lead, or a silent replica is trusted.
const TRUST: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_millis(250);

pub(super) struct Member {
    name: String,
    /// When the snapshots were last known to match the store.
    confirmed: Mutex<Instant>,
    /// From before the database began the term, so this ends first.
    leads_until: Mutex<Instant>,
    /// With when each was last heard.
    peers: watch::Sender<BTreeMap<String, (Replica, Instant)>>,
    store_changed: Notify,
    met_newcomer: Notify,
    /// Held while announcing, so that no announcement follows the goodbye.
    has_left: tokio::sync::Mutex<bool>,
    pub permits: Permits,
    pub records: Records,
}

impl Member {
    pub async fn new(appliance: &Appliance, fleet: Fleet) -> anyhow::Result<Self> {
        let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_else(|_| "replica".into());
        let permits = Permits::default();
        permits.receive(&fleet, None).await?;
        Ok(Self {
            name: format!("{}-{}", host.trim(), random_hex::<4>()?),
            confirmed: Instant::now().into(),
            leads_until: Instant::now().into(),
            peers: watch::Sender::default(),
            store_changed: Notify::new(),
            met_newcomer: Notify::new(),
            has_left: false.into(),
            permits,
            records: Records::open(&appliance.config(), &fleet.id().await?)?,
        })
    }
}

impl Control {
    /// Whether the governor's work is this process's to do.
    pub fn leads(&self) -> bool {
        self.member.as_ref().is_none_or(|member| Instant::now() < *member.leads_until.lock())
    }

    /// Goes on through a shutdown, since requests are judged until the proxy has drained.
    pub(super) async fn stay_in_step(self: Arc<Self>) {
        let Some(member) = &self.member else { return };
        tokio::join!(
            self.watch_contact(member),
            self.keep("notices", RETRY, |fleet| self.listen(member, fleet)),
            self.keep("store", RETRY, |_| self.follow_store(member)),
            self.keep("announce", RETRY, |fleet| self.announce(member, fleet)),
            self.keep("lead", BEAT, |fleet| self.seek_lead(member, fleet)),
            self.keep("permits", RETRY, |fleet| member.permits.send(fleet)),
            self.keep("ship", RETRY, |fleet| member.records.ship(&self.appliance, &member.name, fleet)),
            self.keep("gather", RETRY, |fleet| member.records.gather(fleet)),
            self.keep("prune", 30 * BEAT, |fleet| self.prune(fleet)),
        );
    }

    /// Once the proxy has drained: hands over the last records, and tells the others not to wait.
    pub async fn leave(&self) {
        let (Some(member), Some(fleet)) = (&self.member, self.store.fleet()) else { return };
        let goodbye = async {
            *member.has_left.lock().await = true;
            fleet.lead(&member.name, Duration::ZERO).await?;
            fleet.tell(&Notice::Gone(member.name.clone())).await?;
            member.records.ship(&self.appliance, &member.name, fleet).await
        };
        if let Ok(outcome) = tokio::time::timeout(TRUST, goodbye).await {
            self.attempt("ship", outcome);
        }
    }

    /// Runs a job again and again, with a rest between. Of a run of failures, only the first is reported.
    async fn keep<F: Future<Output = Result<()>>>(
        &self,
        job: &str,
        rest: Duration,
        run: impl Fn(Fleet) -> F,
    ) {
        let mut is_failing = false;
        while let Some(fleet) = self.store.fleet() {
            let outcome =
                self.store.unless_given_up(run(fleet)).await.unwrap_or_else(|error| Err(error.into()));
            if is_failing && outcome.is_err() {
                self.metrics.failures.with_label_values(&[job]).inc();
            } else {
                is_failing = self.attempt(job, outcome).is_none();
            }
            tokio::time::sleep(rest).await;
        }
    }

    async fn listen(&self, member: &Member, fleet: Fleet) -> Result<()> {
        let mut notices = fleet.listen().await?;
        // After a failover, the same versions may stand for other changes.
        *self.shown.lock().await = None;
        member.store_changed.notify_one();
        member.permits.receive(&fleet, None).await?;
        // Its own announcements come back each beat, so silence means a dead connection.
        while let Some(notice) = tokio::time::timeout(TRUST, notices.next()).await.unwrap_or(Ok(None))? {
            match notice {
                Notice::Changed => member.store_changed.notify_one(),
                Notice::Here(replica) => member.hear(replica),
                Notice::Gone(name) => member.peers.send_modify(|peers| drop(peers.remove(&name))),
                Notice::Permits(id) => member.permits.receive(&fleet, Some(id)).await?,
            }
        }
        Ok(())
    }

    async fn follow_store(&self, member: &Member) -> Result<()> {
        loop {
            self.catch_up().await?;
            let _ = tokio::time::timeout(BEAT, member.store_changed.notified()).await;
        }
    }

    async fn seek_lead(&self, member: &Member, fleet: Fleet) -> Result<()> {
        let term = if self.appliance.shutdown.is_cancelled() { Duration::ZERO } else { TRUST };
        let asked = Instant::now();
        let leads = fleet.lead(&member.name, term).await?;
        *member.leads_until.lock() = if leads { asked + term } else { asked };
        Ok(())
    }

    async fn prune(&self, fleet: Fleet) -> Result<()> {
        if self.leads() {
            fleet.prune().await?;
        }
        Ok(())
    }
}
