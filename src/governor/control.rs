//! What the APIs and the governor share: the store, the clock, and the gate that mirrors the store.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use jiff::Timestamp;
use serde::Serialize;
use tokio::runtime::Handle;
use tokio::sync::{Mutex, Notify, watch};
use utoipa::ToSchema;

use super::fleet::Member;
use super::ledger::StoreLedger;
use super::logs::Readers;
use super::metrics::Metrics;
use super::mirror::{Mirror, News};
use super::{Error, PerConfig, Result};
use crate::appliance::Appliance;
use crate::planner::Registry;
use crate::plans::{Act, Epic, EpicId, Refusal, Tally};
use crate::store::{Head, Link, Reader, SQLITE_FILE, Store, Touched};

pub const PAUSED_NOTICE: &str =
    "Architect is paused — this plan won't be built until you resume the architect agent.";

pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

pub struct Control {
    pub appliance: Arc<Appliance>,
    pub store: Store,
    /// The admin port as it was bound.
    pub local_url: OnceLock<String>,
    clock: Clock,
    /// The version of the store that the gate shows. Held from the start of a change until its gate is
    /// out, so that gates follow the order of commits. The store's own lock keeps the data right.
    pub(super) shown: Arc<Mutex<Option<i64>>>,
    pub(super) head: watch::Sender<Head>,
    /// Brings the next tick, and the next round of errands, forward.
    pub(super) wake: [Notify; 2],
    pub(super) metrics: Metrics,
    /// None on SQLite.
    pub(super) member: Option<Member>,
    pub(super) mirror: parking_lot::Mutex<Mirror>,
    pub(super) readers: Arc<Readers>,
    skills: PerConfig<Registry>,
}

/// Planning at a glance.
#[derive(Debug, Serialize, ToSchema)]
pub struct Summary {
    #[serde(flatten)]
    pub epics: Tally,
    pub claims: i64,
    pub architect: String,
    pub architect_paused: bool,
    /// Queued plans wait for a paused architect.
    pub paused: bool,
    /// The warning that goes with `paused`, or a hint while there is no epic.
    pub notice: Option<&'static str>,
}

impl Control {
    /// Opens the store and publishes the first gate.
    pub async fn open(appliance: Arc<Appliance>, clock: Clock) -> anyhow::Result<Arc<Self>> {
        let store = Store::configured(&appliance.config()).await?;
        let member = match store.fleet() {
            Some(fleet) => Some(Member::new(&appliance, fleet).await?),
            None => None,
        };
        let unmoved = appliance.config().state_dir().join(SQLITE_FILE);
        if member.is_some() && unmoved.exists() && store.is_new().await? {
            let unmoved = unmoved.display();
            tracing::warn!(
                "store.url is empty, and {unmoved} is not in force; `repogate store move` brings it over"
            );
        }
        let control = Self {
            metrics: Metrics::register(&appliance.registry)?,
            readers: Readers::new(appliance.audit.folder()),
            member,
            mirror: Default::default(),
            appliance,
            store,
            local_url: OnceLock::new(),
            clock,
            shown: Arc::default(),
            head: watch::Sender::default(),
            wake: Default::default(),
            skills: PerConfig::default(),
        };
        control.catch_up().await?;
        let control = Arc::new(control);
        let ledger = StoreLedger { control: Arc::downgrade(&control), runtime: Handle::current() };
        control.appliance.ledger.get_or_init(|| Arc::new(ledger));
        Ok(control)
    }

    /// To the millisecond, as the store's indexes and the gate keep time.
    pub fn now(&self) -> Timestamp {
        let now = (self.clock)();
        Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now)
    }

    /// Wakes at each change.
    pub fn changes(&self) -> watch::Receiver<Head> {
        self.head.subscribe()
    }

    pub fn skills(&self) -> Result<Arc<Registry>> {
        Ok(self.skills.get(self.appliance.config(), |config| config.skills())?)
    }

    pub async fn epic(&self, id: EpicId) -> Result<Epic> {
        self.store.read().await?.epic(id).await?.ok_or_else(|| no_epic(id))
    }

    /// One change to one epic. It is durable, logged and in force on the wire when this returns.
    pub async fn change(
        self: &Arc<Self>,
        id: EpicId,
        by: &str,
        apply: impl FnOnce(&mut Epic, Act<'_>) -> std::result::Result<(), Refusal>,
    ) -> Result<Epic> {
        let mut step = self.begin(by).await?;
        let epic = step.change(id, apply).await?;
        step.commit().await?;
        Ok(epic)
    }

    pub fn is_architect_paused(&self) -> bool {
        self.appliance.gate.load().is_paused(&self.appliance.config().settings.planning.architect)
    }

    pub fn summary(&self) -> Summary {
        let epics = self.head.borrow().tally;
        let architect_paused = self.is_architect_paused();
        let paused = architect_paused && epics.queued > 0;
        let hint = "Nothing is planned yet. Plan an issue with `repogate epic create`, or add the plan label on GitHub.";
        Summary {
            epics,
            claims: self.appliance.gate.load().claim_count().try_into().unwrap_or(i64::MAX),
            architect: self.appliance.config().settings.planning.architect.clone(),
            architect_paused,
            paused,
            notice: paused.then_some(PAUSED_NOTICE).or((epics == Tally::default()).then_some(hint)),
        }
    }

    pub fn metrics_text(&self) -> String {
        self.metrics.show(&self.summary());
        self.metrics.show_fleet(&self.appliance.levers(), self.leads());
        self.appliance.metrics_text()
    }

    pub fn review_url(&self, id: EpicId) -> String {
        let config = self.appliance.config();
        let base = config.settings.admin.public_url.as_ref().or(self.local_url.get());
        format!("{}/#/epics/{id}", base.map_or("", |base| base.trim().trim_end_matches('/')))
    }

    /// Brings the gate up to date with changes that this process did not see through.
    pub async fn catch_up(&self) -> Result<()> {
        let asked = Instant::now();
        // With nothing new, it need not queue behind changes that wait for the store's lock.
        let version = self.store.read().await?.head().await?.version;
        if version != self.head.borrow().version || self.shown.try_lock().is_ok_and(|shown| shown.is_none()) {
            let mut shown = self.shown.lock().await;
            let mut read = self.store.read().await?;
            let head = read.head().await?;
            self.show(&mut read, head, &mut shown).await?;
        }
        self.confirm(asked);
        Ok(())
    }

    pub(super) async fn show(
        &self,
        read: &mut Reader<impl Link>,
        head: Head,
        shown: &mut Option<i64>,
    ) -> Result<()> {
        if *shown != Some(head.version) {
            let touched = match shown.filter(|shown| *shown < head.version) {
                Some(shown) => read.touched_after(shown).await?,
                None => Touched::everything(),
            };
            self.publish(News::read(read, touched, self.now()).await?);
            self.head.send_replace(head);
            *shown = Some(head.version);
        }
        Ok(())
    }

    /// For a job that will be tried again. Gives its result if there is one.
    pub(super) fn attempt<T>(&self, job: &str, outcome: Result<T>) -> Option<T> {
        let report = |error: &Error| {
            self.metrics.failures.with_label_values(&[job]).inc();
            tracing::warn!("governor: {job}: {}", crate::text::printable(&error.to_string()));
        };
        outcome.inspect_err(report).ok()
    }
}

pub(super) fn no_epic(id: EpicId) -> Error {
    Refusal::NotFound(format!("there is no epic {id}")).into()
}
