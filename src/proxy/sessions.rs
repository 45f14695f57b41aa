//! Open connections, kept so that a quarantine can close them.

use std::net::SocketAddr;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::Proxy;
use crate::appliance::Login;
use crate::config::HostPort;
use crate::policy::Denial;

/// Who is connected, and to what. All requests of one tunnel share it.
pub struct Session {
    pub proxy: Arc<Proxy>,
    pub client: SocketAddr,
    pub login: Option<Login>,
    /// Nothing if the request names no valid host.
    pub target: Option<HostPort>,
    /// The server name that the client's TLS asked for differs from `target`.
    pub names_another_server: bool,
    pub is_tls: bool,
    /// Inside a CONNECT, where a 407 could not be answered.
    pub is_tunnel: bool,
    /// Cancelled when the agent is quarantined.
    pub cut: CancellationToken,
}

impl Session {
    pub fn target(&self) -> Result<&HostPort, Denial> {
        self.target.as_ref().ok_or_else(|| {
            Denial::malformed("this is a proxy: name a host, as CONNECT HOST:PORT or in an absolute URL")
        })
    }
}

/// One switch for each agent, which all its sessions hang on.
#[derive(Default)]
pub struct Switches(Mutex<HashMap<String, CancellationToken>>);

impl Switches {
    /// Take this before the login is checked, so that no quarantine falls between the two.
    pub fn of(&self, agent: &str) -> CancellationToken {
        self.0.lock().entry(agent.to_owned()).or_default().child_token()
    }
}

pub async fn cut_the_quarantined(proxy: Arc<Proxy>) {
    let mut changes = proxy.appliance.lever_changes();
    while changes.changed().await.is_ok() {
        let levers = proxy.appliance.levers();
        proxy
            .switches
            .0
            .lock()
            .extract_if(|agent, _| levers.quarantined.contains(agent))
            .for_each(|(_, switch)| switch.cancel());
    }
}
