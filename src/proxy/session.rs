//! One client connection.

use std::net::SocketAddr;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::Proxy;
use super::shares::{Held, Share};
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
    pub share: Arc<Share>,
    /// Its place among the agent's connections, or why there is none.
    pub place: Result<Held, Denial>,
}

impl Session {
    pub fn target(&self) -> Result<&HostPort, Denial> {
        self.target.as_ref().ok_or_else(|| {
            Denial::malformed("this is a proxy: name a host, as CONNECT HOST:PORT or in an absolute URL")
        })
    }
}
