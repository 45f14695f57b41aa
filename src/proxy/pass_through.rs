//! `tunnel: true`: TLS to a host whose clients pin its certificate, passed on unopened.

use std::time::Duration;

use rustls::server::Acceptor;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::exchange::Exchange;
use super::refusal::Stop;
use crate::policy::{Denial, Permit};
use crate::upstream::{Route, Socket, Wire};

const HELLO_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_HELLO_BYTES: usize = 64 << 10;

/// Dials before the CONNECT is answered, so that a refused address can still be explained.
pub async fn dial(exchange: &Exchange, permit: &Permit) -> Result<Socket, Stop> {
    let route = Route {
        target: exchange.session.target()?.clone(),
        wire: Wire::Tls,
        private: permit.private_address(),
    };
    Ok(exchange.live.api.upstream.open(&route).await?)
}

pub async fn run(
    mut exchange: Box<Exchange>,
    mut client: impl AsyncRead + AsyncWrite + Unpin,
    mut origin: Socket,
) {
    let hello = tokio::time::timeout(HELLO_TIMEOUT, client_hello(&mut client)).await.ok().flatten();
    let host = exchange.session.target.as_ref().map(|target| target.host.as_str());
    match hello.filter(|(_, name)| Some(name.trim_end_matches('.')) == host) {
        Some((bytes, _)) if origin.write_all(&bytes).await.is_ok() => exchange.relay(client, origin).await,
        Some(_) => exchange.abandon(Stop::bad_gateway("the host hung up")),
        None => exchange.abandon(
            Denial::malformed("a tunnel must start with TLS that names the host of its CONNECT").into(),
        ),
    }
}

/// The bytes read, and the server name in them.
async fn client_hello(client: &mut (impl AsyncRead + Unpin)) -> Option<(Vec<u8>, String)> {
    let (mut acceptor, mut bytes) = (Acceptor::default(), Vec::with_capacity(4096));
    while bytes.len() < MAX_HELLO_BYTES {
        let known = bytes.len();
        client.read_buf(&mut bytes).await.ok().filter(|count| *count > 0)?;
        let mut fresh = bytes.get(known..)?;
        while !fresh.is_empty() {
            acceptor.read_tls(&mut fresh).ok().filter(|count| *count > 0)?;
            if let Some(accepted) = acceptor.accept().ok()? {
                let name = accepted.client_hello().server_name()?.to_ascii_lowercase();
                return Some((bytes, name));
            }
        }
    }
    None
}
