//! The governor's clockwork. Its errands, which wait on the network, never hold up its tick.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::{Mutex, Notify};

use super::merges::MergeWatch;
use super::notify::Notifier;
use super::polling::Poller;
use super::{Control, Result, actor};
use crate::plans::{Act, Duty, Epic, seconds_after};
use crate::store::{CredentialTerms, GrantTerms, NOTIFY};

const TICK: Duration = Duration::from_secs(1);
/// Epics per duty and tick.
const BATCH: u16 = 200;
/// Errands per duty and round: few enough to finish before they come up for a retry.
const ERRANDS: u16 = 10;
const PRUNING_INTERVAL_S: u32 = 3600;
pub(super) const RETRY_S: u32 = 120;

pub struct Governor {
    control: Arc<Control>,
    stall_scan: Periodic,
    pruning: Periodic,
    poller: Mutex<Poller>,
    merges: MergeWatch,
    notifier: Notifier,
}

impl Governor {
    pub fn new(control: Arc<Control>) -> anyhow::Result<Self> {
        let notifier = Notifier::default();
        notifier.check(&control)?;
        Ok(Self {
            control,
            stall_scan: Periodic::default(),
            pruning: Periodic::default(),
            poller: Mutex::default(),
            merges: MergeWatch::new(),
            notifier,
        })
    }

    /// Until the appliance shuts down.
    pub async fn run(self) {
        let control = &self.control;
        tokio::spawn(control.clone().stay_in_step());
        let [tick, errands] = &control.wake;
        let ticks = repeat(control, tick, || self.tick_in_turn());
        let errands = repeat(control, errands, || self.errands_in_turn());
        control.appliance.shutdown.run_until_cancelled(async { tokio::join!(ticks, errands) }).await;
    }

    /// A replica that does not lead only stores what its own proxy has seen.
    async fn tick_in_turn(&self) {
        if self.control.leads() {
            return self.tick().await;
        }
        self.control.attempt("lease", self.store_activity().await);
    }

    async fn errands_in_turn(&self) {
        if self.control.leads() {
            self.errands().await;
        }
    }

    /// Leases, grants, credentials, stalls, the architect and old history.
    pub async fn tick(&self) {
        let control = &self.control;
        control.attempt("store", control.catch_up().await);
        control.attempt("lease", self.store_activity().await);
        control.attempt("lease", control.expire_leases().await);
        control.attempt("grant", control.sweep::<GrantTerms>().await);
        control.attempt("credential", control.sweep::<CredentialTerms>().await);
        control.attempt("replan", self.scan_for_stalls().await);
        control.attempt("architect", control.ask_architect().await);
        control.attempt(
            "history",
            self.pruning.run(control.now(), PRUNING_INTERVAL_S, control.prune_history()).await,
        );
    }

    /// Labels, merges, status comments and notifications.
    pub async fn errands(&self) {
        let control = &self.control;
        let interval = control.appliance.config().settings.governor.poll_interval_s.get();
        let github = async {
            self.poller.lock().await.poll_if_due(control).await;
            self.run_due(Duty::WatchMerge.into(), interval, ERRANDS, |id| self.merges.check(control, id))
                .await;
            // GitHub limits bursts of writes, and agents share the credential.
            self.run_due(Duty::UpdateComment.into(), RETRY_S, 1, |id| control.update_comment(id)).await;
        };
        tokio::join!(github, self.run_due(NOTIFY, RETRY_S, ERRANDS, |id| self.notifier.deliver(control, id)));
    }

    async fn run_due<F: Future<Output = Result<()>>>(
        &self,
        duty: &str,
        retry_s: u32,
        limit: u16,
        errand: impl Fn(i64) -> F,
    ) {
        let control = &self.control;
        for subject in control.attempt(duty, control.take_due(duty, retry_s, limit).await).unwrap_or_default()
        {
            control.attempt(duty, errand(subject).await);
        }
    }

    /// The proxy renews leases in memory. A crash loses at most a tenth of a term of that.
    async fn store_activity(&self) -> Result<()> {
        let gate = self.control.appliance.gate.load_full();
        for claim in gate.claims() {
            if claim.expires_at() > seconds_after(claim.lease.expires_at, claim.lease.term_s / 10)
                && let Ok(id) = claim.epic.parse()
            {
                self.control.change(id, actor::GOVERNOR, |_, _| Ok(())).await?;
            }
        }
        Ok(())
    }

    async fn scan_for_stalls(&self) -> Result<()> {
        let (config, now) = (self.control.appliance.config(), self.control.now());
        let replan = &config.settings.governor.replan;
        if !replan.enabled {
            return Ok(());
        }
        let idle_since = seconds_after(now, -i64::from(replan.stall_threshold_s.get()));
        let scan = self.control.for_each_due(Duty::WatchStall, idle_since, Epic::replan_if_stalled);
        self.stall_scan.run(now, replan.interval_s.get(), scan).await
    }
}

/// When a job last finished.
#[derive(Default)]
struct Periodic(Mutex<Option<Timestamp>>);

impl Periodic {
    /// `job` gives whether it has finished. If not, it goes on at the next tick.
    async fn run(
        &self,
        now: Timestamp,
        interval_s: u32,
        job: impl Future<Output = Result<bool>>,
    ) -> Result<()> {
        let mut last = self.0.lock().await;
        if last.is_none_or(|last| seconds_after(last, interval_s) <= now) && job.await? {
            *last = Some(now);
        }
        Ok(())
    }
}

async fn repeat<F: Future<Output = ()>>(control: &Control, wake: &Notify, job: impl Fn() -> F) {
    loop {
        let _ = control.store.unless_given_up(job()).await;
        let _ = tokio::time::timeout(TICK, wake.notified()).await;
    }
}

impl Control {
    /// Each epic gets a step of its own, so that one which fails holds up no other. `apply` sees it
    /// under the lock, and must itself check that the duty is still due. Gives whether none is left.
    pub(super) async fn for_each_due(
        self: &Arc<Self>,
        duty: Duty,
        time: Timestamp,
        apply: impl Fn(&mut Epic, Act<'_>),
    ) -> Result<bool> {
        let due = self.store.read().await?.due(duty.into(), time, BATCH).await?;
        let mut is_finished = due.len() < BATCH.into();
        for id in due {
            let changed = self.change(id, actor::GOVERNOR, |epic, act| {
                apply(epic, act);
                Ok(())
            });
            is_finished &= self.attempt(duty.into(), changed.await).is_some();
        }
        Ok(is_finished)
    }
}
