//! hudsucker serves the proxy port, and the handler here answers every request itself. hudsucker's
//! own CONNECT handling would tunnel any stream that it does not recognise.

use std::sync::Arc;
use std::time::Duration;

use http::uri::Authority;
use http::{Method, Request, header};
use http_body_util::BodyExt;
use hudsucker::certificate_authority::CertificateAuthority;
use hudsucker::{HttpContext, HttpHandler, RequestOrResponse};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use hyper_util::server::conn::auto;
use rustls::ServerConfig;
use tokio::net::TcpListener;

use super::{Proxy, Session, pipeline, tunnel};
use crate::appliance::Login;
use crate::config::HostPort;
use crate::upstream::Body;

const HEAD_TIMEOUT: Duration = Duration::from_secs(30);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(25);

/// Serves until the appliance shuts down, then lets requests in flight finish.
pub async fn serve(proxy: Proxy, listener: TcpListener) -> anyhow::Result<()> {
    let proxy = Arc::new(proxy);
    let shutdown = proxy.appliance.shutdown.clone();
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
        port.start().await?;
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
        let session = Session {
            proxy: self.0.clone(),
            client: context.client_addr,
            login: request.headers().get(header::PROXY_AUTHORIZATION).and_then(Login::parse),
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
        response
            .map(|body| {
                Unshared(parking_lot::Mutex::new(body))
                    .map_err(|error| std::io::Error::other(error).into())
                    .boxed()
                    .into()
            })
            .into()
    }
}

/// hudsucker wants a body that is `Sync`.
struct Unshared<B>(parking_lot::Mutex<B>);

impl<B: hyper::body::Body + Unpin> hyper::body::Body for Unshared<B> {
    type Data = B::Data;
    type Error = B::Error;

    fn poll_frame(
        self: std::pin::Pin<&mut Self>,
        cx: &mut std::task::Context<'_>,
    ) -> std::task::Poll<Option<Result<hyper::body::Frame<B::Data>, B::Error>>> {
        std::pin::Pin::new(self.get_mut().0.get_mut()).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.0.lock().is_end_stream()
    }

    fn size_hint(&self) -> hyper::body::SizeHint {
        self.0.lock().size_hint()
    }
}

/// hudsucker asks its authority only about tunnels that it handles, and it is left none.
struct NeverAsked;

impl CertificateAuthority for NeverAsked {
    async fn gen_server_config(&self, _: &Authority) -> Arc<ServerConfig> {
        std::future::pending().await
    }
}
