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
    pub lane: Lane,
}

/// Where all of one agent's heavy parsing takes turns.
pub type Lane = Arc<tokio::sync::Mutex<()>>;

impl Session {
    /// Call before parsing `bytes`, and hold the result meanwhile. Others' requests are then served
    /// between any two of this agent's heavy ones, however many connections it floods.
    pub async fn turn_to_parse(&self, bytes: usize) -> Option<tokio::sync::MutexGuard<'_, ()>> {
        const HEAVY_BYTES: usize = 16 << 10;
        if bytes < HEAVY_BYTES {
            return None;
        }
        let turn = self.lane.lock().await;
        tokio::task::yield_now().await;
        Some(turn)
    }

    pub fn target(&self) -> Result<&HostPort, Denial> {
        self.target.as_ref().ok_or_else(|| {
            Denial::malformed("this is a proxy: name a host, as CONNECT HOST:PORT or in an absolute URL")
        })
    }
}

/// One switch and one lane for each agent, which all its sessions share.
#[derive(Default)]
pub struct Switches(Mutex<HashMap<String, (CancellationToken, Lane)>>);

impl Switches {
    /// Take this before the login is checked, so that no quarantine falls between the two.
    pub fn of(&self, agent: &str) -> (CancellationToken, Lane) {
        let mut switches = self.0.lock();
        let (switch, lane) = switches.entry(agent.to_owned()).or_default();
        (switch.child_token(), lane.clone())
    }
}

pub async fn cut_the_quarantined(proxy: Arc<Proxy>) {
    let mut changes = proxy.appliance.changes();
    while changes.changed().await.is_ok() {
        let levers = proxy.appliance.levers();
        proxy
            .switches
            .0
            .lock()
            .extract_if(|agent, _| levers.quarantined.contains(agent))
            .for_each(|(_, (switch, _))| switch.cancel());
    }
}
