//! One call to GitHub's API, bounded in time and size.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Method, Request, Response, header};
use jiff::Timestamp;
use serde_json::Value;

use super::rate_limit::RateLimit;
use super::{Credential, Error, Scope};
use crate::config::{Config, GitHubHost, HostPort};
use crate::upstream::{Body, Route, Upstream, Wire};

pub(super) const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_ANSWER_BYTES: usize = 16 << 20;

pub struct Api {
    pub upstream: Upstream,
    pub host: GitHubHost,
}

impl Api {
    pub fn new(config: &Config) -> anyhow::Result<Self> {
        Ok(Self { upstream: Upstream::new(config)?, host: config.settings.github.host.clone() })
    }

    /// An Enterprise Server is often on a private network. The operator named it, so it may be.
    pub fn route(&self, target: HostPort) -> Route {
        Route { private: self.host.is_server() && self.host.is_own(&target.host), target, wire: Wire::Tls }
    }

    /// With exactly this authorization, whatever GitHub has said of its limits.
    pub async fn get(
        &self,
        path: &str,
        authorization: Option<HeaderValue>,
    ) -> Result<Response<Bytes>, Error> {
        let request = self.request(Method::GET, &format!("{}{path}", self.host.rest_prefix()), None)?;
        self.send(request, authorization, &RateLimit::default()).await
    }

    pub(super) async fn rest(
        &self,
        credential: &Credential,
        scope: &Scope,
        method: Method,
        path: &str,
        body: Option<&Value>,
        etag: Option<&str>,
    ) -> Result<Response<Bytes>, Error> {
        let mut request = self.request(method, &format!("{}{path}", self.host.rest_prefix()), body)?;
        request.headers_mut().extend(etag.and_then(|etag| Some((header::IF_NONE_MATCH, etag.parse().ok()?))));
        self.send_as(credential, scope, request, false).await
    }

    /// Gives the whole answer, errors included.
    pub(super) async fn graphql(
        &self,
        credential: &Credential,
        scope: &Scope,
        query: &str,
        variables: Value,
    ) -> Result<Value, Error> {
        let body = serde_json::json!({"query": query, "variables": variables});
        let request = self.request(Method::POST, self.host.graphql_path(), Some(&body))?;
        json(&self.send_as(credential, scope, request, true).await?)
    }

    async fn send_as(
        &self,
        credential: &Credential,
        scope: &Scope,
        request: Request<Body>,
        is_graphql: bool,
    ) -> Result<Response<Bytes>, Error> {
        let authorization = credential.authorization(self, scope).await?.map(|held| held.api);
        let response = self.send(request, authorization, &credential.limit(scope, is_graphql)).await;
        response.inspect(|response| credential.observe(response.status()))
    }

    pub(super) fn request(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Request<Body>, Error> {
        Request::builder()
            .method(method)
            .uri(path)
            .header(header::HOST, self.host.api_host())
            .header(header::USER_AGENT, concat!("repogate/", env!("CARGO_PKG_VERSION")))
            .header(header::ACCEPT, "application/vnd.github+json")
            .header(header::CONTENT_TYPE, "application/json")
            .body(Bytes::from(body.map(Value::to_string).unwrap_or_default()).into())
            .map_err(failed)
    }

    pub(super) async fn send(
        &self,
        mut request: Request<Body>,
        authorization: Option<HeaderValue>,
        limit: &RateLimit,
    ) -> Result<Response<Bytes>, Error> {
        limit.check(Timestamp::now())?;
        request.headers_mut().extend(authorization.map(|value| (header::AUTHORIZATION, value)));
        let exchange = async {
            let route = self.route(HostPort::https(&self.host.api_host()));
            let (head, mut body) = self.upstream.send(&route, request).await.map_err(failed)?.into_parts();
            Ok(Response::from_parts(head, body.read_all(MAX_ANSWER_BYTES).await.map_err(failed)?))
        };
        let response = tokio::time::timeout(TIMEOUT, exchange)
            .await
            .map_err(|_| failed("GitHub did not answer in time"))??;
        limit.observe(&response, Timestamp::now())?;
        Ok(response)
    }
}

pub(super) fn json(response: &Response<Bytes>) -> Result<Value, Error> {
    if !response.status().is_success() {
        return Err(failed(format!("GitHub answered {}", response.status())));
    }
    serde_json::from_slice(response.body()).map_err(|_| failed("GitHub's answer is not JSON"))
}

pub(super) fn failed(cause: impl ToString) -> Error {
    Error::Failed(cause.to_string())
}
