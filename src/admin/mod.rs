//! The admin port.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use http::StatusCode;

use crate::appliance::Appliance;

pub struct Running {
    pub address: SocketAddr,
    pub agent_api: Router,
}

pub async fn start(appliance: Arc<Appliance>) -> anyhow::Result<Running> {
    type Shared = State<Arc<Appliance>>;
    let listener = tokio::net::TcpListener::bind(appliance.config().settings.admin.listen).await?;
    let address = listener.local_addr()?;
    let router = Router::new()
        .route("/healthz", get(async || "ok"))
        .route(
            "/readyz",
            get(
                async |app: Shared| {
                    if app.is_ready() { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }
                },
            ),
        )
        .route("/metrics", get(async |app: Shared| app.metrics_text()))
        .with_state(appliance);
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok(Running { address, agent_api: Router::new() })
}
