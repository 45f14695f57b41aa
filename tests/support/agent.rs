//! An agent's HTTP client: CONNECT, then TLS, then HTTP/1.1 or HTTP/2.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};

use axum::body::Body;
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use parking_lot::Mutex;
use rustls::pki_types::ServerName;
use rustls::{ClientConnection, StreamOwned};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;

use super::tls::client_config;
use super::{PATIENCE, Reply, Request, run};

pub const USER_AGENT: &str = "test-agent";

pub type TlsStream = StreamOwned<ClientConnection, TcpStream>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Http {
    V1,
    V2,
}

pub struct Agent {
    pub proxy: SocketAddr,
    pub name: String,
    pub secret: String,
    pub ca_pem: String,
    pub http: Http,
    /// By host, so that an agent's requests share a connection as a real client's do.
    open: Mutex<HashMap<String, Connection>>,
}

impl Agent {
    pub fn new(proxy: SocketAddr, name: &str, secret: &str, ca_pem: String) -> Self {
        Self {
            proxy,
            name: name.into(),
            secret: secret.into(),
            ca_pem,
            http: Http::V1,
            open: Mutex::default(),
        }
    }

    pub fn over(self, http: Http) -> Self {
        Self { http, open: Mutex::default(), ..self }
    }

    /// `url` is `host/target`.
    pub fn get(&self, url: &str) -> Reply {
        self.send(Request::new("GET", url))
    }

    pub fn call(&self, method: &str, url: &str, body: Value) -> Reply {
        self.send(Request::new(method, url).with_json(body))
    }

    pub fn graphql(&self, document: &str) -> Reply {
        self.send(Request::graphql(document, Value::Null))
    }

    /// Gives the answer to CONNECT if that was refused.
    pub fn send(&self, request: Request) -> Reply {
        let kept = self.open.lock().remove(&request.host).and_then(Connection::when_ready);
        let mut connection = match kept.map_or_else(|| self.connect(&request.host), Ok) {
            Ok(connection) => connection,
            Err(refusal) => return refusal,
        };
        let reply = connection.send(request.clone()).unwrap_or_else(|error| panic!("{request:?}: {error:?}"));
        self.open.lock().insert(request.host, connection);
        reply
    }

    /// `host` has a port unless that is 443.
    pub fn connect(&self, host: &str) -> Result<Connection, Reply> {
        let (name, port) = host.rsplit_once(':').unwrap_or((host, "443"));
        let stream = self.tunnel(&format!("{name}:{port}"))?;
        let (http, name) = (self.http, ServerName::try_from(name.to_owned()).unwrap());
        let config = client_config(&self.ca_pem, if http == Http::V2 { "h2" } else { "http/1.1" });
        Ok(run(async move {
            let stream = TlsConnector::from(config).connect(name, into_async(stream)).await.unwrap();
            assert_eq!(stream.get_ref().1.alpn_protocol() == Some(b"h2"), http == Http::V2);
            Connection::handshake(stream, http).await
        }))
    }

    /// The stream after CONNECT, before any TLS.
    pub fn tunnel(&self, target: &str) -> Result<TcpStream, Reply> {
        let mut stream = self.dial();
        let credentials = self.credentials();
        let connect = format!(
            "CONNECT {target} HTTP/1.1\r\nHost: {target}\r\nProxy-Authorization: {credentials}\r\n\r\n"
        );
        stream.write_all(connect.as_bytes()).unwrap();
        let reply = read_head(&mut stream).unwrap();
        if reply.status == 200 { Ok(stream) } else { Err(reply) }
    }

    /// TLS over a tunnel, for bytes that an HTTP client would not send.
    pub fn handshake(&self, mut tunnel: TcpStream, server_name: &str) -> io::Result<TlsStream> {
        let name = ServerName::try_from(server_name.to_owned()).unwrap();
        let mut tls = ClientConnection::new(client_config(&self.ca_pem, "http/1.1"), name).unwrap();
        while tls.is_handshaking() {
            tls.complete_io(&mut tunnel)?;
        }
        Ok(StreamOwned::new(tls, tunnel))
    }

    pub fn raw(&self, host: &str) -> TlsStream {
        self.handshake(self.tunnel(&format!("{host}:443")).unwrap(), host).unwrap()
    }

    pub fn dial(&self) -> TcpStream {
        let stream = TcpStream::connect(self.proxy).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream
    }

    /// The value of `Proxy-Authorization`.
    pub fn credentials(&self) -> String {
        basic(&self.name, &self.secret)
    }
}

pub struct Connection(Option<Sender>);

enum Sender {
    V1(http1::SendRequest<Body>),
    V2(http2::SendRequest<Body>),
}

impl Connection {
    /// Plain HTTP/1.1, with no proxy between.
    pub fn direct(address: SocketAddr) -> io::Result<Self> {
        let stream = TcpStream::connect(address)?;
        Ok(run(async move { Self::handshake(into_async(stream), Http::V1).await }))
    }

    async fn handshake(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static, http: Http) -> Self {
        let io = TokioIo::new(stream);
        Self(Some(match http {
            Http::V1 => {
                let (sender, driver) = http1::handshake(io).await.unwrap();
                tokio::spawn(driver);
                Sender::V1(sender)
            }
            Http::V2 => {
                let (sender, driver) = http2::handshake(TokioExecutor::new(), io).await.unwrap();
                tokio::spawn(driver);
                Sender::V2(sender)
            }
        }))
    }

    fn when_ready(self) -> Option<Self> {
        let mut sender = self.0?;
        run(async move { sender.ready().await.is_ok().then_some(Self(Some(sender))) })
    }

    /// The request's host goes in `Host` or `:authority`, whatever this connection was opened to.
    pub fn send(&mut self, request: Request) -> hyper::Result<Reply> {
        let body = Body::from(request.body.clone());
        let response = self.stream(request, body)?;
        run(Reply::read(response))
    }

    /// Returns once the answer's head is in.
    pub fn stream(&mut self, head: Request, body: Body) -> hyper::Result<http::Response<Incoming>> {
        let mut sender = self.0.take().unwrap();
        let mut request = http::Request::builder().method(&*head.method).body(body).unwrap();
        *request.headers_mut() = head.headers;
        let mut default = |name, value: &str| {
            request.headers_mut().entry::<&str>(name).or_insert(value.parse().unwrap());
        };
        default("user-agent", USER_AGENT);
        default("authorization", "token placeholder");
        let uri = match sender {
            Sender::V1(_) => {
                default("host", &head.host);
                head.target
            }
            Sender::V2(_) => format!("https://{}{}", head.host, head.target),
        };
        *request.uri_mut() = uri.parse().unwrap();
        let (response, sender) = run(async move { (sender.send(request).await, sender) });
        self.0 = Some(sender);
        response
    }
}

impl Sender {
    async fn ready(&mut self) -> hyper::Result<()> {
        match self {
            Self::V1(sender) => sender.ready().await,
            Self::V2(sender) => sender.ready().await,
        }
    }

    async fn send(&mut self, request: http::Request<Body>) -> hyper::Result<http::Response<Incoming>> {
        self.ready().await?;
        match self {
            Self::V1(sender) => sender.send_request(request).await,
            Self::V2(sender) => sender.send_request(request).await,
        }
    }
}

pub fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

/// One HTTP/1.1 head, with the body if `Content-Length` announces one. Reads not a byte further.
pub fn read_head(stream: &mut impl Read) -> io::Result<Reply> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        let mut byte = [0];
        stream.read_exact(&mut byte)?;
        head.extend(byte);
    }
    let head = String::from_utf8_lossy(&head);
    let status =
        head.split(' ').nth(1).and_then(|code| code.parse().ok()).ok_or(io::ErrorKind::InvalidData)?;
    let fields = head.lines().skip(1).filter_map(|line| line.split_once(':'));
    let reply =
        fields.fold(Reply::new(status, ""), |reply, (name, value)| reply.with_header(name, value.trim()));
    let mut body = vec![0; reply.header("content-length").map_or(0, |length| length.parse().unwrap())];
    stream.read_exact(&mut body)?;
    Ok(Reply { body: body.into(), ..reply })
}

fn into_async(stream: TcpStream) -> tokio::net::TcpStream {
    stream.set_nonblocking(true).unwrap();
    tokio::net::TcpStream::from_std(stream).unwrap()
}
