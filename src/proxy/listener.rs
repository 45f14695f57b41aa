//! hudsucker serves the proxy port, and the handler here answers every request itself. hudsucker's
//! own CONNECT handling would tunnel any stream that it does not recognise.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http::uri::Authority;
use http::{Method, Request, header};
use http_body_util::BodyExt;
use hudsucker::certificate_authority::CertificateAuthority;
use hudsucker::{HttpContext, HttpHandler, RequestOrResponse};
use hyper::body::{Frame, SizeHint};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use hyper_util::server::conn::auto;
use parking_lot::Mutex;
use rustls::ServerConfig;
use tokio::net::TcpListener;
use tokio_util::sync::WaitForCancellationFutureOwned;

use super::exchange::Logged;
use super::{Proxy, Session, pipeline, tunnel};
use crate::appliance::Login;
use crate::config::HostPort;
use crate::upstream::Body;

const HEAD_TIMEOUT: Duration = Duration::from_secs(30);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(25);
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// Serves until the appliance shuts down, then lets requests in flight finish.
pub async fn serve(proxy: Proxy, listener: TcpListener) -> anyhow::Result<()> {
    let proxy = Arc::new(proxy);
    let shutdown = proxy.appliance.shutdown.clone();
    let (watcher, changes) = (proxy.clone(), proxy.appliance.changes());
    tokio::spawn(async move { watcher.shares.cut_the_quarantined(&watcher.appliance, changes).await });
    let mut server = auto::Builder::new(TokioExecutor::new());
    server.http1().title_case_headers(true).timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT);
    let port = hudsucker::Proxy::builder()
        .with_listener(listener)
        .with_ca(NeverAsked)
        .with_http_connector(HttpConnector::new())
        .with_server(server)
        .with_http_handler(Handler(proxy.clone()))
        .with_graceful_shutdown(shutdown.clone().cancelled_owned())
        .build()?;
    let drained = async {
        without_spinning(port.start()).await?;
        proxy.tunnels.close();
        proxy.tunnels.wait().await;
        Ok(())
    };
    tokio::select! {
        outcome = drained => outcome,
        () = async { shutdown.cancelled().await; tokio::time::sleep(DRAIN_TIMEOUT).await } => {
            tracing::warn!("cut {} connections that were still busy after {DRAIN_TIMEOUT:?}", proxy.tunnels.len());
            Ok(())
        }
    }
}

/// hudsucker repeats a failed accept at once, until the runtime makes it yield. It then gets a rest.
async fn without_spinning<T>(accepting: impl Future<Output = T>) -> T {
    let mut accepting = pin!(accepting);
    let is_spinning =
        || !tokio::task::coop::has_budget_remaining() && std::fs::File::open("/dev/null").is_err();
    loop {
        let turn = poll_fn(|cx| match accepting.as_mut().poll(cx) {
            Poll::Pending if is_spinning() => Poll::Ready(None),
            polled => polled.map(Some),
        });
        match turn.await {
            Some(outcome) => return outcome,
            None => tokio::time::sleep(ACCEPT_RETRY).await,
        }
    }
}

#[derive(Clone)]
struct Handler(Arc<Proxy>);

impl HttpHandler for Handler {
    async fn handle_request(
        &mut self,
        context: &HttpContext,
        request: Request<hudsucker::Body>,
    ) -> RequestOrResponse {
        let is_tls = request.uri().scheme_str() == Some("https");
        let default_port = request.uri().scheme_str().and_then(|scheme| {
            [("http", 80), ("https", 443)].into_iter().find(|(known, _)| *known == scheme)
        });
        let login = request.headers().get(header::PROXY_AUTHORIZATION).and_then(Login::parse);
        // Only a login that is right counts against its agent. Whether it still is, each request checks.
        let live = self.0.appliance.live.load_full();
        let agent = login.as_ref().filter(|login| {
            live.identify(login, &self.0.appliance.levers(), jiff::Timestamp::now()).is_some()
        });
        let share = self.0.shares.of(agent.map_or("", |login| &login.name));
        let cut = share.cut();
        let session = Session {
            cut: cut.clone(),
            place: share.connection(&live.config.settings.limits),
            share,
            proxy: self.0.clone(),
            client: context.client_addr,
            login,
            target: request
                .uri()
                .authority()
                .and_then(|named| HostPort::from_authority(named, default_port.map(|(_, port)| port))),
            names_another_server: false,
            is_tls,
            is_tunnel: request.method() == Method::CONNECT,
        };
        let request = request.map(Body::boxed);
        let response = if request.method() == Method::CONNECT {
            match tunnel::open(session, request).await {
                Some(refusal) => refusal,
                None => return http::Response::new(hudsucker::Body::empty()).into(),
            }
        } else {
            Box::pin(pipeline::handle(Arc::new(session), request)).await
        };
        // A quarantined agent must still get to hear why it is refused.
        let cut = response.body().was_allowed().then(|| Box::pin(cut.cancelled_owned()));
        response.map(|body| Outgoing { body: Mutex::new(body), cut }.boxed().into()).into()
    }
}

/// An answer's body as hudsucker wants it, which is `Sync`, and as a quarantine does, which can end it.
struct Outgoing {
    body: Mutex<Logged>,
    cut: Option<Pin<Box<WaitForCancellationFutureOwned>>>,
}

impl hyper::body::Body for Outgoing {
    type Data = Bytes;
    type Error = hudsucker::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        if self.cut.as_mut().is_some_and(|cut| cut.as_mut().poll(cx).is_ready()) {
            return Poll::Ready(Some(Err(io::Error::other("quarantined").into())));
        }
        Pin::new(self.body.get_mut()).poll_frame(cx).map_err(|error| io::Error::other(error).into())
    }

    fn is_end_stream(&self) -> bool {
        self.body.lock().is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.lock().size_hint()
    }
}

/// hudsucker asks its authority only about tunnels that it handles, and it is left none.
struct NeverAsked;

impl CertificateAuthority for NeverAsked {
    async fn gen_server_config(&self, _: &Authority) -> Arc<ServerConfig> {
        std::future::pending().await
    }
}
