//! Opens connections. The address that the guard checks is the one that is dialled.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use anyhow::{Context, ensure};
use futures_util::future::select_ok;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::parent_proxy::ParentProxy;
use super::pool::Sender;
use super::{Error, Route, Socket, Tls, Wire, crypto};
use crate::config::{Config, HostPort, read_text};
use crate::policy::address_is_allowed;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// How long one address has before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);

static SYSTEM_ROOTS: LazyLock<RootCertStore> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
});

/// Where this process's admin port listens. Nothing is dialled there, whatever `hosts` says.
pub static ADMIN_ADDRESS: OnceLock<SocketAddr> = OnceLock::new();

fn is_admin_port(address: SocketAddr) -> bool {
    // Only an address of this machine can be bound.
    ADMIN_ADDRESS.get().is_some_and(|admin| admin.port() == address.port())
        && std::net::UdpSocket::bind((address.ip().to_canonical(), 0)).is_ok()
}

pub struct Dialer {
    http1: TlsConnector,
    http2: TlsConnector,
    connect_to: BTreeMap<HostPort, HostPort>,
    parent: Option<ParentProxy>,
}

impl Dialer {
    pub fn new(config: &Config) -> anyhow::Result<Self> {
        let mut roots = SYSTEM_ROOTS.clone();
        if let Some(file) = &config.settings.upstream.ca_file {
            let pem = read_text(&config.path(file)).context("upstream.ca_file")?;
            let (added, _) =
                roots.add_parsable_certificates(CertificateDer::pem_slice_iter(pem.as_bytes()).flatten());
            ensure!(added > 0, "upstream.ca_file: {} holds no PEM certificate", file.display());
        }
        ensure!(
            !roots.is_empty(),
            "this system has no root certificates; install ca-certificates, or set upstream.ca_file"
        );
        let tls = ClientConfig::builder_with_provider(crypto())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        let offering = |protocols: &[&[u8]]| {
            let mut tls = tls.clone();
            tls.alpn_protocols = protocols.iter().map(|name| name.to_vec()).collect();
            TlsConnector::from(Arc::new(tls))
        };
        Ok(Self {
            http1: offering(&[b"http/1.1"]),
            http2: offering(&[b"h2", b"http/1.1"]),
            connect_to: config.settings.upstream.connect_to.clone(),
            parent: config
                .settings
                .upstream
                .proxy
                .as_ref()
                .map(|proxy| ParentProxy::new(proxy, config))
                .transpose()?,
        })
    }

    pub async fn connect(&self, route: &Route) -> Result<Sender, Error> {
        let failed = |error| Error::Connect(route.target.clone(), error);
        let connecting = async {
            let stream = self.open(route).await?;
            self.handshake(route, stream).await.map_err(failed)
        };
        in_time(route, connecting).await
    }

    pub async fn open(&self, route: &Route) -> Result<Socket, Error> {
        let failed = |error| Error::Connect(route.target.clone(), error);
        let chosen = self.connect_to.get(&route.target);
        let target = chosen.unwrap_or(&route.target);
        let addresses = resolve(target).await;
        if chosen.is_none()
            && !addresses.iter().flatten().all(|address| address_is_allowed(address.ip(), route.private))
        {
            return Err(Error::AddressNotAllowed(route.target.clone()));
        }
        if addresses.iter().flatten().any(|address| is_admin_port(*address)) {
            return Err(Error::AddressNotAllowed(route.target.clone()));
        }
        let connecting = async {
            match self.parent.as_ref().filter(|parent| parent.serves(&route.target)) {
                // Behind a corporate proxy, outside names often resolve only there.
                Some(parent) => {
                    parent.tunnel(first_to_answer(resolve(&parent.address).await?).await?, target).await
                }
                None => first_to_answer(addresses?).await,
            }
        };
        connecting.await.map(Socket::new).map_err(failed)
    }

    async fn handshake(&self, route: &Route, stream: Socket) -> io::Result<Sender> {
        let connector = match route.wire {
            Wire::Plain => return speak_http1(stream).await,
            Wire::Tls => &self.http1,
            Wire::TlsHttp2 => &self.http2,
        };
        let name = ServerName::try_from(route.target.bare_host().to_owned()).map_err(io::Error::other)?;
        let stream = Tls::new(connector.connect(name, stream).await?);
        if !stream.speaks_http2() {
            return speak_http1(stream).await;
        }
        let (sender, connection) =
            http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await.map_err(io::Error::other)?;
        tokio::spawn(connection);
        Ok(Sender::Http2(sender))
    }
}

pub async fn in_time<T>(
    route: &Route,
    connecting: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    tokio::time::timeout(CONNECT_TIMEOUT, connecting)
        .await
        .map_err(|elapsed| Error::Connect(route.target.clone(), elapsed.into()))?
}

async fn resolve(target: &HostPort) -> io::Result<Vec<SocketAddr>> {
    Ok(tokio::net::lookup_host((target.bare_host(), target.port)).await?.collect())
}

async fn first_to_answer(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    if addresses.is_empty() {
        return Err(io::Error::other("the name has no address"));
    }
    let attempts = (0..).zip(addresses).map(|(turn, address)| {
        Box::pin(async move {
            if turn > 0 {
                tokio::time::sleep(HEAD_START * turn).await;
            }
            TcpStream::connect(address).await
        })
    });
    let (stream, _) = select_ok(attempts).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

async fn speak_http1(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> io::Result<Sender> {
    let (sender, connection) = http1::handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
    tokio::spawn(connection.with_upgrades());
    Ok(Sender::Http1(sender))
}
