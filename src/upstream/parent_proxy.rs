//! Reaching origins through a corporate proxy.

use std::io;

use anyhow::Context;
use base64::Engine;
use http::{HeaderValue, Request, header};
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use secrecy::ExposeSecret;
use tokio::net::TcpStream;

use super::Body;
use crate::config::{self, Config, HostPort};
use crate::policy::HostPattern;

pub struct ParentProxy {
    pub address: HostPort,
    authorization: Option<HeaderValue>,
    except: Vec<HostPattern>,
}

impl ParentProxy {
    pub fn new(settings: &config::ParentProxy, config: &Config) -> anyhow::Result<Self> {
        let basic = |source| {
            let pair = config.secret(source).context("upstream.proxy.credentials")?;
            let mut value = HeaderValue::try_from(format!(
                "Basic {}",
                base64::engine::general_purpose::STANDARD.encode(pair.expose_secret())
            ))?;
            value.set_sensitive(true);
            anyhow::Ok(value)
        };
        Ok(Self {
            address: settings.address.clone(),
            authorization: settings.credentials.as_ref().map(basic).transpose()?,
            except: settings.except.clone(),
        })
    }

    pub fn serves(&self, target: &HostPort) -> bool {
        !self.except.iter().any(|pattern| pattern.matches(&target.host, target.port))
    }

    /// Turns a connection to the proxy into one to `target`.
    pub async fn tunnel(&self, stream: TcpStream, target: &HostPort) -> io::Result<TcpStream> {
        let mut request = Request::connect(target.to_string())
            .header(header::HOST, target.to_string())
            .body(Body::default())
            .map_err(io::Error::other)?;
        request
            .headers_mut()
            .extend(self.authorization.clone().map(|value| (header::PROXY_AUTHORIZATION, value)));
        let (mut sender, connection) =
            http1::handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
        tokio::spawn(connection.with_upgrades());
        let response = sender.send_request(request).await.map_err(io::Error::other)?;
        if !response.status().is_success() {
            return Err(io::Error::other(format!("upstream.proxy answered {}", response.status())));
        }
        let parts =
            hyper::upgrade::on(response).await.map_err(io::Error::other)?.downcast::<TokioIo<TcpStream>>();
        let parts = parts.ok().filter(|parts| parts.read_buf.is_empty());
        Ok(parts
            .ok_or_else(|| io::Error::other("upstream.proxy sent bytes before the origin was asked"))?
            .io
            .into_inner())
    }
}
