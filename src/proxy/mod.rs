//! The proxy port. A request goes one way:
//!
//! identify → canonicalise → resolve → look up → decide → record → forward → screen

mod answer;
mod certificates;
mod exchange;
mod headers;
mod intake;
mod listener;
mod pipeline;
mod refusal;
mod signed_urls;
mod to_github;
mod to_host;
mod tunnel;

use std::net::SocketAddr;
use std::sync::Arc;

use tokio_util::task::TaskTracker;

pub use certificates::Authority;
pub use listener::serve;

use crate::appliance::{Appliance, Login};
use crate::config::HostPort;
use signed_urls::SignedUrls;

/// Where agents find the agent API. No such host exists; the proxy answers for it.
pub const AGENT_API_HOST: &str = "repogate.internal";

pub struct Proxy {
    appliance: Arc<Appliance>,
    authority: Authority,
    agent_api: AgentApi,
    signed_urls: SignedUrls,
    /// What a shutdown waits for.
    tunnels: TaskTracker,
}

/// The control plane's routes for agents, and the runtime that keeps their work off the proxy's.
pub struct AgentApi {
    pub router: axum::Router,
    pub runtime: tokio::runtime::Handle,
}

impl Proxy {
    pub fn new(appliance: Arc<Appliance>, authority: Authority, agent_api: AgentApi) -> Self {
        Self {
            appliance,
            authority,
            agent_api,
            signed_urls: SignedUrls::default(),
            tunnels: TaskTracker::new(),
        }
    }
}

/// Who is connected, and to what. All requests of one tunnel share it.
struct Session {
    proxy: Arc<Proxy>,
    client: SocketAddr,
    login: Option<Login>,
    /// Nothing if the request names no valid host.
    target: Option<HostPort>,
    /// The server name that the client's TLS asked for differs from `target`.
    names_another_server: bool,
    is_tls: bool,
    /// Inside a CONNECT, where a 407 could not be answered.
    is_tunnel: bool,
}
