//! What the log tells Prometheus. None of it is touched for each record.

use prometheus::core::{AtomicU64, GenericGauge};
use prometheus::{IntCounter, Registry};

use crate::audit::Head;

type Gauge = GenericGauge<AtomicU64>;

pub(super) struct Metrics {
    pub writable: Gauge,
    pub head: Gauge,
    pub bytes: Gauge,
    pub syncs: IntCounter,
    pub evicted_denials: IntCounter,
}

impl Metrics {
    pub fn new(head: Head) -> prometheus::Result<Self> {
        let metrics = Self {
            writable: Gauge::new("repogate_audit_writable", "1 while the audit log can be written")?,
            head: Gauge::new("repogate_audit_head_seq", "Number of the last audit record that is on disk")?,
            bytes: Gauge::new("repogate_audit_bytes", "Size of the audit log at the last look")?,
            syncs: IntCounter::new(
                "repogate_audit_syncs_total",
                "Times that the audit log was synced to disk",
            )?,
            evicted_denials: IntCounter::new(
                "repogate_audit_evicted_denials_total",
                "Denials deleted before audit.max_age because the log outgrew audit.max_size",
            )?,
        };
        metrics.writable.set(1);
        metrics.head.set(head.seq);
        Ok(metrics)
    }

    pub fn register(&self, registry: &Registry) -> prometheus::Result<()> {
        for gauge in [&self.writable, &self.head, &self.bytes] {
            registry.register(Box::new(gauge.clone()))?;
        }
        registry.register(Box::new(self.syncs.clone()))?;
        registry.register(Box::new(self.evicted_denials.clone()))
    }
}
