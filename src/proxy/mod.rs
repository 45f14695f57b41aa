//! The proxy port. A request goes one way:
//!
//! identify → canonicalise → resolve → look up → decide → record → forward → screen

mod answer;
mod certificates;
mod connection;
mod contents;
mod exchange;
mod headers;
mod intake;
mod listener;
mod pace;
mod pass_through;
mod pipeline;
mod refusal;
mod runtime;
mod session;
mod shares;
mod signed_urls;
mod to_github;
mod to_host;
mod tunnel;

use std::sync::Arc;

use tokio_util::task::TaskTracker;

pub use certificates::Authority;
pub use listener::serve;
pub use runtime::runtime;

use crate::appliance::Appliance;
use crate::inspect::Inspector;
use crate::resolve::AGENT_API_HOST;
use anyhow::Context;
use session::Session;
use shares::Shares;
use signed_urls::SignedUrls;

pub struct Proxy {
    appliance: Arc<Appliance>,
    authority: Authority,
    agent_api: AgentApi,
    signed_urls: SignedUrls,
    shares: Shares,
    inspector: Inspector,
    /// What a shutdown waits for.
    tunnels: TaskTracker,
}

/// The control plane's routes for agents, and the runtime that keeps their work off the proxy's.
pub struct AgentApi {
    pub router: axum::Router,
    pub runtime: tokio::runtime::Handle,
}

impl Proxy {
    pub fn new(appliance: Arc<Appliance>, authority: Authority, agent_api: AgentApi) -> anyhow::Result<Self> {
        let config = appliance.config();
        let inspector =
            Inspector::open(config.state_dir().join("git"), u64::from(config.settings.git_cache_mb) << 20)
                .context("cannot make the git cache")?;
        Ok(Self {
            appliance,
            authority,
            agent_api,
            signed_urls: SignedUrls::default(),
            shares: Shares::default(),
            inspector,
            tunnels: TaskTracker::new(),
        })
    }
}
