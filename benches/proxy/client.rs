//! The load generator's connections. Every answer is checked, so a failure never counts as a fast request.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::header::{
    ACCEPT, ACCEPT_ENCODING, AUTHORIZATION, CONTENT_ENCODING, CONTENT_TYPE, HOST, USER_AGENT,
};
use http::{Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::crypto::aws_lc_rs::kx_group::{X25519, X25519MLKEM768};
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use crate::contender::Proxy;
use crate::exchange::{Enforced, Exchange};

/// Numbers the requests of the whole run, so that a query meant to be new is new in every round.
static SERIAL: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy)]
pub enum Protocol {
    Http1,
    Http2,
    /// What gh offers: either version, and a post-quantum key share beside the classic one.
    Gh,
}

pub enum Connection {
    Http1(http1::SendRequest<Full<Bytes>>),
    Http2(http2::SendRequest<Full<Bytes>>),
}

pub fn trusting(ca: &Path, provider: CryptoProvider) -> anyhow::Result<ClientConfig> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(ca).with_context(|| ca.display().to_string())?)?;
    let builder =
        ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions()?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

/// A status page over plain HTTP, with its head.
pub async fn page(address: &str, path: &str) -> anyhow::Result<String> {
    let (mut stream, mut page) = (TcpStream::connect(address).await?, String::new());
    stream.write_all(format!("GET {path} HTTP/1.0\r\nHost: {address}\r\n\r\n").as_bytes()).await?;
    stream.read_to_string(&mut page).await?;
    Ok(page)
}

/// Makes one exchange through one proxy, again and again.
pub struct Client {
    exchange: Arc<Exchange>,
    protocol: Protocol,
    tls: TlsConnector,
    port: u16,
    authority: http::uri::Authority,
    /// Of the answer whose content was checked. Every later one must match it.
    expected: (StatusCode, usize),
}

impl Client {
    /// Makes the exchange once, and checks the answer's whole content.
    pub async fn new(proxy: &Proxy, exchange: Arc<Exchange>, protocol: Protocol) -> anyhow::Result<Self> {
        let (kx_groups, versions) = match protocol {
            Protocol::Http1 => (vec![X25519], vec!["http/1.1".into()]),
            Protocol::Http2 => (vec![X25519], vec!["h2".into()]),
            Protocol::Gh => (vec![X25519MLKEM768, X25519], vec!["h2".into(), "http/1.1".into()]),
        };
        // One cipher that all contenders have, so that all do the same work.
        let provider = CryptoProvider {
            cipher_suites: vec![aws_lc_rs::cipher_suite::TLS13_AES_128_GCM_SHA256],
            kx_groups,
            ..aws_lc_rs::default_provider()
        };
        let mut tls = trusting(&proxy.ca, provider)?;
        tls.resumption = rustls::client::Resumption::disabled();
        tls.alpn_protocols = versions;
        let authority = proxy.authority(exchange.host).parse()?;
        let (tls, expected) = (Arc::new(tls).into(), Default::default());
        let client = Self { exchange, protocol, tls, port: proxy.port, authority, expected };
        let answer = client.send(&mut client.connect(&proxy.credentials(0, 0)).await?).await?;
        let (head, body) = answer.into_parts();
        let body = body.collect().await?.to_bytes();
        let enforced = if proxy.enforces() { &client.exchange.enforced } else { &Enforced::Untouched };
        check_content(&head, &body, &client.exchange.answer, enforced)?;
        Ok(Self { expected: (head.status, body.len()), ..client })
    }

    pub async fn connect(&self, credentials: &str) -> anyhow::Result<Connection> {
        let mut tcp = TcpStream::connect(("127.0.0.1", self.port)).await?;
        tcp.set_nodelay(true)?;
        let target = format!("{}:{}", self.authority.host(), self.authority.port_u16().unwrap_or(443));
        let basic = BASE64_STANDARD.encode(credentials);
        let head = format!(
            "CONNECT {target} HTTP/1.1\r\nHost: {target}\r\nProxy-Authorization: Basic {basic}\r\n\r\n"
        );
        tcp.write_all(head.as_bytes()).await?;
        // In TLS the client speaks first, so the buffer cannot swallow anything past the head.
        let mut lines = BufReader::with_capacity(512, &mut tcp).lines();
        let status = lines.next_line().await?.unwrap_or_default();
        ensure!(status.starts_with("HTTP/1.1 200"), "CONNECT was answered with {status:?}");
        while lines.next_line().await?.is_some_and(|line| !line.is_empty()) {}
        let name = ServerName::try_from(self.authority.host().to_owned())?;
        let io = TokioIo::new(self.tls.connect(name, tcp).await?);
        let speaks_http2 = io.inner().get_ref().1.alpn_protocol() == Some(b"h2");
        Ok(if speaks_http2 || matches!(self.protocol, Protocol::Http2) {
            let (sender, connection) = http2::handshake(TokioExecutor::new(), io).await?;
            tokio::spawn(connection);
            Connection::Http2(sender)
        } else {
            let (sender, connection) = http1::handshake(io).await?;
            tokio::spawn(connection);
            Connection::Http1(sender)
        })
    }

    /// A connection that has carried one exchange.
    pub async fn warm_connection(&self, credentials: &str) -> anyhow::Result<Connection> {
        let mut connection = self.connect(credentials).await?;
        self.exchange(&mut connection).await?;
        Ok(connection)
    }

    pub async fn exchange(&self, connection: &mut Connection) -> anyhow::Result<()> {
        let mut answer = self.send(connection).await?;
        let mut size = 0;
        while let Some(frame) = answer.frame().await {
            size += frame?.data_ref().map_or(0, Bytes::len);
        }
        let (got, expected) = ((answer.status(), size), self.expected);
        ensure!(got == expected, "status and size were {got:?}, not {expected:?}: {:?}", answer.headers());
        Ok(())
    }

    async fn send(&self, connection: &mut Connection) -> anyhow::Result<Response<Incoming>> {
        let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        let (path, body) = self.exchange.request(serial);
        let mut request = Request::builder()
            .header(USER_AGENT, "GitHub CLI 2.102.0")
            .header(ACCEPT, "application/vnd.github+json")
            .header(ACCEPT_ENCODING, "gzip")
            .header(AUTHORIZATION, "token placeholder");
        if body.is_some() {
            request = request.method(Method::POST).header(CONTENT_TYPE, self.exchange.body_type);
        }
        let body = Full::new(body.unwrap_or_default());
        Ok(match connection {
            Connection::Http1(sender) => {
                sender.ready().await?;
                sender
                    .send_request(request.uri(path).header(HOST, self.authority.as_str()).body(body)?)
                    .await?
            }
            Connection::Http2(sender) => {
                sender
                    .send_request(request.uri(format!("https://{}{path}", self.authority)).body(body)?)
                    .await?
            }
        })
    }
}

fn check_content(
    head: &http::response::Parts,
    body: &[u8],
    sent: &[u8],
    enforced: &Enforced,
) -> anyhow::Result<()> {
    let mut content = Vec::new();
    if head.headers.contains_key(CONTENT_ENCODING) {
        flate2::read::GzDecoder::new(body).read_to_end(&mut content)?;
    } else {
        content.extend(body);
    }
    let right = match enforced {
        Enforced::Untouched => head.status == StatusCode::OK && content == sent,
        Enforced::Screened(wanted) => {
            head.status == StatusCode::OK
                && serde_json::from_slice::<serde_json::Value>(&content).is_ok_and(|got| got == *wanted)
        }
        Enforced::Denied(reason) => {
            head.headers.get("x-repogate-denied").is_some_and(|given| given == reason)
        }
    };
    let ending =
        String::from_utf8_lossy(content.get(content.len().saturating_sub(1000)..).unwrap_or_default());
    ensure!(right, "a wrong answer: {}, {} bytes, ending in {ending:?}", head.status, content.len());
    Ok(())
}
