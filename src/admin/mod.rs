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
use std::sync::Arc;

use anyhow::Context;
use jiff::Timestamp;

pub use agent_api::router as agent_router;
pub use routes::router as admin_router;

use crate::appliance::{Appliance, state_folder};
use crate::config::Config;
use crate::governor::{Control, Governor};

/// In the state folder: where the running appliance's admin port is, for the commands that call it.
pub const URL_FILE: &str = "admin.url";
/// Beside it: the settings of an appliance that was started without a file.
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
    leave_settings(&appliance.config())?;
    let (governor, router) = (Governor::new(control.clone())?, admin_router(control.clone())?);
    let running = Running { address: server.address, agent_api: agent_router(control.clone()), control };
    tokio::spawn(governor.run());
    let router = dashboard::around(router, appliance, server.is_tls());
    tokio::spawn(server.serve(router));
    Ok(running)
}

fn leave_settings(config: &Config) -> anyhow::Result<()> {
    let file = config.state_dir().join(SERVED_FILE);
    match &config.file {
        None => {
            // By way of JSON, since YAML would write an enum with a tag.
            let settings = serde_yaml::to_string(&serde_json::to_value(&config.settings)?)?;
            let text = format!(
                "# Written anew at each start without a file. To change it, serve a copy.\n{settings}"
            );
            state_folder::write(&file, &text, state_folder::PRIVATE)
        }
        Some(own) if file.exists() && own.canonicalize().ok() != file.canonicalize().ok() => {
            std::fs::remove_file(&file).with_context(|| format!("cannot remove {}", file.display()))
        }
        Some(_) => Ok(()),
    }
}
