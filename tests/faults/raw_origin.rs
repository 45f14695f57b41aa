//! An origin that answers with exactly the bytes that it is given, HTTP or not.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;

use parking_lot::Mutex;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::support::github::HOSTS;
use crate::support::tls::UPSTREAM_CA;

pub enum Act {
    Answer(Vec<u8>),
    /// Sends this and vanishes, without ending TLS.
    BreakOff(Vec<u8>),
}

pub struct RawOrigin {
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    acts: VecDeque<Act>,
    methods: Vec<String>,
}

impl RawOrigin {
    pub fn start() -> Self {
        Self::with_tls(UPSTREAM_CA.server_config(&HOSTS))
    }

    pub fn with_tls(tls: Arc<ServerConfig>) -> Self {
        let mut tls = Arc::unwrap_or_clone(tls);
        tls.alpn_protocols.clear();
        let (tls, listener) = (Arc::new(tls), TcpListener::bind("127.0.0.1:0").unwrap());
        let origin = Self { address: listener.local_addr().unwrap(), state: Arc::default() };
        let state = origin.state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let stream = StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), stream);
                let state = state.clone();
                std::thread::spawn(move || serve(stream, &state));
            }
        });
        origin
    }

    /// For the next request. One that finds no act is answered with an empty JSON object.
    pub fn then(&self, act: Act) {
        self.state.lock().acts.push_back(act);
    }

    /// Of the requests that came whole since the last call.
    pub fn take_methods(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().methods)
    }
}

/// A 200 with these header lines and this body, whether they agree or not.
pub fn answer(headers: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    [
        format!("HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n{headers}\r\n\r\n").as_bytes(),
        body.as_ref(),
    ]
    .concat()
}

fn serve(stream: StreamOwned<ServerConnection, TcpStream>, state: &Mutex<State>) -> Option<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let head: Vec<_> =
            stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let length =
            head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
        stream.read_exact(&mut vec![0; length.unwrap_or(0)]).ok()?;
        state.lock().methods.push(head.first()?.split(' ').next()?.into());
        let act = state.lock().acts.pop_front().unwrap_or(Act::Answer(answer("Content-Length: 2", "{}")));
        let (Act::Answer(bytes) | Act::BreakOff(bytes)) = &act;
        stream.get_mut().write_all(bytes).and_then(|()| stream.get_mut().flush()).ok()?;
        if let Act::BreakOff(_) = act {
            return None;
        }
    }
}
