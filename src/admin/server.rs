//! The admin port's listener, with or without TLS.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_rustls::TlsAcceptor;
use tokio_util::either::Either;

use crate::appliance::Appliance;
use crate::config::{Config, read_text};
use crate::governor::{PerConfig, web};

/// Leaves the process's file descriptors to the proxy.
const MAX_CONNECTIONS: usize = 512;
const HEAD_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Server {
    pub address: SocketAddr,
    appliance: Arc<Appliance>,
    listener: TcpListener,
    /// As at the start. Whether the port speaks TLS never changes; a reload can renew the certificate.
    first_tls: Option<Arc<ServerConfig>>,
    current_tls: PerConfig<Option<Arc<ServerConfig>>>,
}

impl Server {
    pub async fn bind(appliance: Arc<Appliance>) -> anyhow::Result<Self> {
        let config = appliance.config();
        let (first_tls, wanted) = (tls(&config).context("admin.tls")?, config.settings.admin.listen);
        let listener = TcpListener::bind(wanted)
            .await
            .with_context(|| format!("admin.listen: cannot listen on {wanted}"))?;
        Ok(Self {
            address: listener.local_addr()?,
            appliance,
            listener,
            first_tls,
            current_tls: PerConfig::default(),
        })
    }

    pub fn is_tls(&self) -> bool {
        self.first_tls.is_some()
    }

    /// As seen from this machine.
    pub fn url(&self) -> String {
        let mut address = self.address;
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() {
                Ipv4Addr::LOCALHOST.into()
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }
        format!("{}://{address}", if self.is_tls() { "https" } else { "http" })
    }

    /// Goes on through a shutdown, so that probes and scrapes are answered while the proxy drains.
    pub async fn serve(self, router: Router) {
        let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        while let Ok(place) = room.clone().acquire_owned().await {
            match self.listener.accept().await {
                Ok((stream, _)) => {
                    let connection = converse(stream, self.acceptor(), router.clone());
                    tokio::spawn(async move { (connection.await, place) });
                }
                Err(error) => {
                    tracing::warn!("admin port: {error}");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
    }

    fn acceptor(&self) -> Option<TlsAcceptor> {
        let first = self.first_tls.clone()?;
        let load = |config: &Config| {
            Ok(tls(config).inspect_err(|error| tracing::warn!("admin.tls: {error:#}")).ok().flatten())
        };
        let current = self.current_tls.get(self.appliance.config(), load).ok();
        Some(current.and_then(|current| Option::clone(&current)).unwrap_or(first).into())
    }
}

async fn converse(stream: TcpStream, tls: Option<TlsAcceptor>, router: Router) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let stream = match tls {
        Some(tls) => Either::Left(tokio::time::timeout(HEAD_TIMEOUT, tls.accept(stream)).await.ok()?.ok()?),
        None => Either::Right(stream),
    };
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT);
    http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)).await.ok()
}

fn tls(config: &Config) -> anyhow::Result<Option<Arc<ServerConfig>>> {
    let Some(files) = &config.settings.admin.tls else { return Ok(None) };
    let key = PrivateKeyDer::from_pem_slice(read_text(&config.path(&files.key))?.as_bytes()).ok();
    let key = key.with_context(|| format!("{} holds no PEM private key", files.key.display()))?;
    let tls = ServerConfig::builder_with_provider(crate::upstream::crypto())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(web::certificates(&config.path(&files.cert))?, key)?;
    Ok(Some(Arc::new(tls)))
}
