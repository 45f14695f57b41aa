//! The control plane's Prometheus metrics.

use prometheus::core::Collector;
use prometheus::{IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry};
use strum::IntoEnumIterator;

use super::Summary;
use crate::plans::EventKind;
use crate::policy::{Contact, Levers};

pub struct Metrics {
    epics: IntGaugeVec,
    architect_paused: IntGauge,
    waiting: IntGauge,
    claims: IntGauge,
    replicas: IntGauge,
    leads: IntGauge,
    cut_off: IntGauge,
    pub events: IntCounterVec,
    pub failures: IntCounterVec,
}

impl Metrics {
    pub fn register(registry: &Registry) -> prometheus::Result<Self> {
        fn added<C: Collector + Clone + 'static>(registry: &Registry, made: C) -> prometheus::Result<C> {
            registry.register(Box::new(made.clone())).map(|()| made)
        }
        let gauge = |name, help| added(registry, IntGauge::new(name, help)?);
        let counters =
            |name, help, label| added(registry, IntCounterVec::new(Opts::new(name, help), &[label])?);
        let epics = IntGaugeVec::new(
            Opts::new("repogate_planning_epics", "Epics, as the summary counts them"),
            &["state"],
        )?;
        let metrics = Self {
            epics: added(registry, epics)?,
            architect_paused: gauge("repogate_planning_architect_paused", "1 while the architect is paused")?,
            waiting: gauge(
                "repogate_planning_waiting_on_pause",
                "1 while plans wait for a paused architect",
            )?,
            claims: gauge("repogate_planning_claims", "Tasks that agents hold")?,
            replicas: gauge("repogate_replicas", "Replicas that this one knows of, with itself")?,
            leads: gauge("repogate_governor_leads", "1 on the replica that does the governor's work")?,
            cut_off: gauge(
                "repogate_store_cut_off",
                "1 while this replica denies what depends on the store",
            )?,
            events: counters("repogate_planning_events_total", "Steps of the control plane", "kind")?,
            failures: counters(
                "repogate_governor_failures_total",
                "Jobs that failed and will be retried",
                "job",
            )?,
        };
        // A counter that first appears at 1 shows no increase, and an alert would miss it.
        for kind in EventKind::iter() {
            metrics.events.with_label_values(&[<&str>::from(kind)]);
        }
        Ok(metrics)
    }

    pub fn show_fleet(&self, levers: &Levers, leads: bool) {
        self.replicas.set(levers.replicas.max(1).into());
        self.leads.set(leads.into());
        self.cut_off.set((levers.contact != Contact::Fresh).into());
    }

    pub fn show(&self, summary: &Summary) {
        for (state, count) in summary.epics.named() {
            self.epics.with_label_values(&[state]).set(count);
        }
        self.architect_paused.set(summary.architect_paused.into());
        self.waiting.set(summary.paused.into());
        self.claims.set(summary.claims);
    }
}
