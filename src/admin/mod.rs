//! The admin port, and the API that agents reach through the proxy.

mod agent_api;
mod auth;
mod body;
mod dashboard;
mod paging;
mod problem;
mod routes;
mod server;
mod session;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use jiff::Timestamp;

pub use agent_api::router as agent_router;
pub use routes::router as admin_router;

use crate::appliance::Appliance;
use crate::config::Config;
use crate::governor::{Control, Governor};

/// In the state folder: where the running appliance's admin port is, for the commands that call it.
pub const URL_FILE: &str = "admin.url";
/// Beside it: the settings that `serve --repo` leaves for other commands.
pub const SERVED_FILE: &str = "served.yaml";

pub struct Running {
    pub address: SocketAddr,
    /// Expects `Extension<Arc<policy::Agent>>`: the agent that the proxy has authenticated.
    pub agent_api: axum::Router,
    /// For [`Control::leave`], once the proxy has drained.
    pub control: Arc<Control>,
}

/// Opens the store, publishes the first gate, and serves on the current runtime until shutdown.
pub async fn start(appliance: Arc<Appliance>) -> anyhow::Result<Running> {
    let server = server::Server::bind(appliance.clone()).await?;
    let control = Control::open(appliance.clone(), Arc::new(Timestamp::now)).await?;
    let url_file = appliance.config().state_dir().join(URL_FILE);
    std::fs::write(&url_file, control.local_url.get_or_init(|| server.url()))
        .with_context(|| format!("cannot write {}", url_file.display()))?;
    remove_outdated_settings(&appliance.config())?;
    let (governor, router) = (Governor::new(control.clone())?, admin_router(control.clone())?);
    let running = Running { address: server.address, agent_api: agent_router(control.clone()), control };
    tokio::spawn(governor.run());
    let router = dashboard::around(router, appliance, server.is_tls());
    tokio::spawn(server.serve(router));
    Ok(running)
}

/// Commands would take them for those in force, once the same state is served from a file.
fn remove_outdated_settings(config: &Config) -> anyhow::Result<()> {
    let served = config.state_dir().join(SERVED_FILE);
    let is_another =
        |own: &PathBuf| served.canonicalize().is_ok_and(|it| own.canonicalize().ok() != Some(it));
    if config.file.as_ref().is_some_and(is_another) {
        std::fs::remove_file(&served).with_context(|| format!("cannot remove {}", served.display()))?;
    }
    Ok(())
}
