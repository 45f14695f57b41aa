//! The proxy's metrics. Every label comes from the configuration or a fixed list, never from a request.

use prometheus::core::Collector;
use prometheus::{
    Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, Opts, Registry, exponential_buckets,
};

pub struct Metrics {
    pub requests: IntCounterVec,
    pub duration: Histogram,
    pub bytes_in: IntCounter,
    pub bytes_out: IntCounter,
    pub screened: IntCounter,
    pub tunnels: IntGauge,
    pub look_ups: IntCounterVec,
    pub reloads: IntCounterVec,
}

impl Metrics {
    pub(super) fn new(registry: &Registry) -> prometheus::Result<Self> {
        fn add<M: Collector + Clone + 'static>(
            registry: &Registry,
            metric: prometheus::Result<M>,
        ) -> prometheus::Result<M> {
            metric.and_then(|metric| registry.register(Box::new(metric.clone())).map(|()| metric))
        }
        let counters = |name, help, labels| add(registry, IntCounterVec::new(Opts::new(name, help), labels));
        let bytes =
            counters("repogate_body_bytes_total", "Bytes of bodies from and to agents", &["direction"])?;
        let duration = HistogramOpts::new(
            "repogate_request_duration_seconds",
            "From a request's head to the end of its answer",
        );
        Ok(Self {
            requests: counters(
                "repogate_requests_total",
                "Requests by agent, verdict and reason",
                &["agent", "verdict", "reason"],
            )?,
            duration: add(
                registry,
                Histogram::with_opts(duration.buckets(exponential_buckets(0.001, 4.0, 9)?)),
            )?,
            bytes_in: bytes.with_label_values(&["in"]),
            bytes_out: bytes.with_label_values(&["out"]),
            screened: add(
                registry,
                IntCounter::new("repogate_screened_objects_total", "Objects taken out of answers"),
            )?,
            tunnels: add(registry, IntGauge::new("repogate_open_tunnels", "Open connections from agents"))?,
            look_ups: counters(
                "repogate_look_ups_total",
                "Rounds of look-ups that went to GitHub",
                &["outcome"],
            )?,
            reloads: counters("repogate_reloads_total", "Reloads of the configuration", &["outcome"])?,
        })
    }
}
