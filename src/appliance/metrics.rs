//! The proxy's metrics. Every label comes from the configuration or a fixed list, never from a request.

use std::collections::BTreeMap;

use http::HeaderName;
use prometheus::core::Collector;
use prometheus::{
    Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry,
    exponential_buckets,
};

static REMAINING: HeaderName = HeaderName::from_static("x-ratelimit-remaining");
static LIMIT: HeaderName = HeaderName::from_static("x-ratelimit-limit");
static RESOURCE: HeaderName = HeaderName::from_static("x-ratelimit-resource");

pub struct Metrics {
    pub requests: IntCounterVec,
    pub duration: Histogram,
    pub bytes_in: IntCounter,
    pub bytes_out: IntCounter,
    pub screened: IntCounter,
    pub tunnels: IntGauge,
    pub look_ups: IntCounterVec,
    pub reloads: IntCounterVec,
    quota_used: IntCounterVec,
    quota_left: IntGaugeVec,
    quota_limit: IntGaugeVec,
}

#[derive(serde::Serialize, utoipa::ToSchema)]
pub struct Quota {
    resource: String,
    remaining: i64,
    limit: Option<i64>,
}

impl Metrics {
    /// Those that GitHub has reported, by name.
    pub fn quotas(&self) -> Vec<Quota> {
        let read = |gauges: &IntGaugeVec| -> BTreeMap<String, i64> {
            let families = gauges.collect();
            let all = families.iter().flat_map(|family| family.get_metric());
            all.filter_map(|it| {
                Some((it.get_label().first()?.value().into(), it.get_gauge().get_value() as i64))
            })
            .collect()
        };
        let limits = read(&self.quota_limit);
        let quota =
            |(resource, remaining)| Quota { limit: limits.get(&resource).copied(), resource, remaining };
        read(&self.quota_left).into_iter().map(quota).collect()
    }

    /// Notes what an answer from GitHub says of the quota.
    pub fn observe_quota(&self, agent: &str, answer: &http::HeaderMap, is_counted: bool) {
        const RESOURCES: [&str; 4] = ["core", "graphql", "search", "code_search"];
        let number = |name: &HeaderName| answer.get(name)?.to_str().ok()?.parse().ok();
        let Some(left) = number(&REMAINING) else { return };
        let named = answer
            .get(&RESOURCE)
            .map_or(Some("core"), |named| RESOURCES.into_iter().find(|known| named == known));
        let resource = named.unwrap_or("other");
        self.quota_used.with_label_values(&[agent, resource]).inc_by(is_counted.into());
        self.quota_left.with_label_values(&[resource]).set(left);
        number(&LIMIT).inspect(|limit| self.quota_limit.with_label_values(&[resource]).set(*limit));
    }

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
        let gauges = |name, help| add(registry, IntGaugeVec::new(Opts::new(name, help), &["resource"]));
        let reloads = counters("repogate_reloads_total", "Reloads of the configuration", &["outcome"])?;
        // A counter that first appears at one shows no increase.
        for outcome in ["applied", "refused"] {
            reloads.with_label_values(&[outcome]);
        }
        Ok(Self {
            quota_used: counters(
                "repogate_github_quota_used_total",
                "Forwarded requests that GitHub counted against a quota",
                &["agent", "resource"],
            )?,
            quota_left: gauges(
                "repogate_github_quota_remaining",
                "What GitHub last said is left of a quota",
            )?,
            quota_limit: gauges("repogate_github_quota_limit", "The size of that quota")?,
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
                &["agent", "outcome"],
            )?,
            reloads,
        })
    }
}
