//! What the proxy and the control plane share while they run.

mod ledger;
mod live;
mod metrics;
pub mod state_folder;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, ensure};
use arc_swap::ArcSwap;
use foldhash::HashMap;
use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus::{Registry, TextEncoder};
use secrecy::SecretString;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub use ledger::{Ledger, SharedPermit};
pub use live::{Identity, Live, Login, fingerprint};
pub use metrics::{Metrics, Quota};

use crate::config::Config;
use crate::policy::{Agent, Denial, Gate, Levers, Usage};
use crate::{audit, github};

pub struct Appliance {
    /// Each request reads one snapshot of this, so a reload is atomic and reaches open connections.
    pub live: ArcSwap<Live>,
    pub gate: ArcSwap<Gate>,
    pub audit: audit::Log,
    pub github: github::Client,
    pub look_ups: github::LookUps,
    pub registry: Registry,
    pub metrics: Metrics,
    pub shutdown: CancellationToken,
    /// Set by the control plane as it starts.
    pub ledger: OnceLock<Arc<dyn Ledger>>,
    levers: ArcSwap<Levers>,
    changes: watch::Sender<()>,
    /// By agent. It outlasts a reload, which therefore refills no budget.
    usage: Mutex<HashMap<String, Usage>>,
    admin_token: SecretString,
    is_serving: AtomicBool,
    reloading: Mutex<()>,
}

impl Appliance {
    /// Reads the secrets, and makes the state folder if there is none.
    pub fn open(config: Config) -> anyhow::Result<Self> {
        let folder = config.state_dir();
        state_folder::create(&folder)?;
        let admin_token = state_folder::token(&folder.join("admin.token"), "rga")?;
        let registry = Registry::new();
        let metrics = Metrics::new(&registry)?;
        let live = Live::new(config, &admin_token)?;
        let audit = audit::Log::open(&folder.join("audit"), &live.config.settings.audit)?;
        audit.register_metrics(&registry)?;
        Ok(Self {
            github: github::Client::new(live.api.clone(), live.shared_credential.clone()),
            look_ups: github::LookUps::new(metrics.look_ups.clone()),
            live: ArcSwap::from_pointee(live),
            gate: ArcSwap::default(),
            ledger: OnceLock::new(),
            levers: ArcSwap::default(),
            changes: watch::Sender::new(()),
            usage: Mutex::default(),
            audit,
            registry,
            metrics,
            shutdown: CancellationToken::new(),
            admin_token,
            is_serving: AtomicBool::new(false),
            reloading: Mutex::new(()),
        })
    }

    pub fn config(&self) -> Arc<Config> {
        self.live.load().config.clone()
    }

    /// Reads the file again. If anything is wrong with it, the old policy stays in force.
    pub fn reload(&self) -> anyhow::Result<()> {
        let _one_at_a_time = self.reloading.lock();
        let outcome = self.read_again().map(|live| {
            self.github.replace(live.api.clone(), live.shared_credential.clone());
            self.live.store(Arc::new(live));
            self.changes.send_replace(());
        });
        self.metrics.reloads.with_label_values(&[if outcome.is_ok() { "applied" } else { "refused" }]).inc();
        outcome
    }

    fn read_again(&self) -> anyhow::Result<Live> {
        let old = self.config();
        let config =
            Config::load(old.file.as_ref().context("this proxy was started without a configuration file")?)?;
        let (before, after) = (&old.settings, &config.settings);
        for (key, is_same) in [
            ("listen", before.listen == after.listen),
            ("admin.listen", before.admin.listen == after.admin.listen),
            ("state_dir", before.state_dir == after.state_dir),
            ("ca", before.ca == after.ca),
            ("git_cache_mb", before.git_cache_mb == after.git_cache_mb),
            ("audit", before.audit == after.audit),
            ("store", before.store == after.store),
        ] {
            ensure!(is_same, "`{key}` changes only at a restart");
        }
        Ok(Live::new(config, &self.admin_token)?.after(&self.live.load()))
    }

    pub fn levers(&self) -> arc_swap::Guard<Arc<Levers>> {
        self.levers.load()
    }

    /// In force for every request that is judged after this returns.
    pub fn set_levers(&self, levers: Levers) {
        self.levers.store(Arc::new(levers));
        self.changes.send_replace(());
    }

    /// Fires after each reload, and each change of the levers.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub fn spend_budget(&self, agent: &Agent, is_write: bool, now: Timestamp) -> Result<(), Denial> {
        if agent.budget.is_none() {
            return Ok(());
        }
        self.usage.lock().entry(agent.name.clone()).or_default().spend(
            agent,
            is_write,
            self.levers().replicas,
            now,
        )
    }

    /// What the agent has used of its budget, on this replica.
    pub fn usage(&self, agent: &Agent, now: Timestamp) -> Option<Usage> {
        agent
            .budget
            .map(|budget| self.usage.lock().get(&agent.name).copied().unwrap_or_default().at(&budget, now))
    }

    pub fn admin_token(&self) -> &SecretString {
        &self.admin_token
    }

    pub fn mark_serving(&self) {
        self.is_serving.store(true, Ordering::Release);
    }

    pub fn is_ready(&self) -> bool {
        self.is_serving.load(Ordering::Acquire)
            && !self.shutdown.is_cancelled()
            && self.audit.health().is_ok()
    }

    pub fn metrics_text(&self) -> String {
        TextEncoder::new().encode_to_string(&self.registry.gather()).unwrap_or_default()
    }
}
