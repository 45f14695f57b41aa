//! Lets git fetch one repository through our own upstream, so that it needs no token, roots or proxy
//! settings of its own. A relay listens on loopback, for one password, while one job lasts.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use http::{HeaderValue, Method, Request, Response, StatusCode, header};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::Error;
use crate::config::HostPort;
use crate::github::Api;
use crate::policy::RepoName;
use crate::upstream::{Body, BoxError};

const PASSWORD: &str = "x-repogate-relay";
/// After a failure to accept, which is most often a lack of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_secs(1);
const RELAYED_HEADERS: [&str; 4] = ["content-type", "content-encoding", "accept", "git-protocol"];

/// A repository on GitHub, and how to sign in to it.
#[derive(Clone)]
pub struct Origin {
    pub repo: RepoName,
    pub api: Arc<Api>,
    pub authorization: Option<HeaderValue>,
}

pub struct Relay {
    pub url: String,
    pub header: String,
    _server: AbortOnDropHandle<()>,
}

impl Relay {
    pub async fn start(origin: Origin) -> Result<Self, Error> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let mut password = [0; 16];
        aws_lc_rs::rand::fill(&mut password)
            .map_err(|_| Error::Fault("the system gave no random bytes".into()))?;
        let password = hex::encode(password);
        let (url, header) =
            (format!("http://{}/", listener.local_addr()?), format!("{PASSWORD}: {password}"));
        let shared = Arc::new((origin, password));
        let server = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                let Ok((stream, _)) = listener.accept().await.inspect_err(|error| {
                    tracing::warn!("git waits to fetch {}: {error}", shared.0.repo);
                }) else {
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                    continue;
                };
                let _ = stream.set_nodelay(true);
                let shared = shared.clone();
                let service = service_fn(move |request| relay(shared.clone(), request));
                connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        });
        Ok(Self { url, header, _server: AbortOnDropHandle::new(server) })
    }
}

async fn relay(
    shared: Arc<(Origin, String)>,
    request: Request<Incoming>,
) -> Result<Response<Body>, BoxError> {
    let (origin, password) = &*shared;
    let rest = request.uri().path_and_query().map_or("", |rest| rest.as_str());
    let is_fetch = matches!(
        (request.method(), rest),
        (&Method::GET, "/info/refs?service=git-upload-pack") | (&Method::POST, "/git-upload-pack")
    );
    if !is_fetch
        || !request
            .headers()
            .get(PASSWORD)
            .is_some_and(|given| given.as_bytes().ct_eq(password.as_bytes()).into())
    {
        return Ok(Response::builder().status(StatusCode::FORBIDDEN).body(Body::default())?);
    }
    let host = origin.api.host.name();
    let mut outgoing = Request::builder()
        .method(request.method())
        .uri(format!("/{}.git{rest}", origin.repo))
        .header(header::HOST, host)
        .header(header::USER_AGENT, concat!("git/repogate-", env!("CARGO_PKG_VERSION")));
    for (name, value) in
        RELAYED_HEADERS.iter().filter_map(|name| Some((*name, request.headers().get(*name)?)))
    {
        outgoing = outgoing.header(name, value);
    }
    let mut outgoing = outgoing.body(Body::from(request.into_body()))?;
    outgoing.headers_mut().extend(origin.authorization.clone().map(|value| (header::AUTHORIZATION, value)));
    Ok(origin.api.upstream.send(&origin.api.route(HostPort::https(host)), outgoing).await?)
}
