//! Whole requests and replies, as agents send them and as the fake GitHub sees them.

use std::fmt;
use std::io::{Read, Write};

use axum::body::Body;
use bytes::Bytes;
use http::{HeaderMap, HeaderName};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Request {
    pub method: String,
    pub host: String,
    /// Path and query, as written.
    pub target: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Request {
    /// `url` is `host/target`, with or without `https://`.
    pub fn new(method: &str, url: &str) -> Self {
        let url = url.trim_start_matches("https://");
        let (host, target) = url.split_once('/').unwrap_or((url, ""));
        let (headers, body) = Default::default();
        Self { method: method.into(), host: host.into(), target: format!("/{target}"), headers, body }
    }

    /// Where several types fit, the fake GitHub gives those that the document's fragments name. They
    /// are listed in a comment, since the proxy adds fragments of its own.
    pub fn graphql(document: &str, variables: Value) -> Self {
        let named = document.split("...on ").skip(1).chain(document.split(" on ").skip(1));
        let names = named.filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric()).next());
        let document = names.fold(document.to_owned(), |text, name| format!("{text}\n# prefer {name}"));
        Self::new("POST", "api.github.com/graphql")
            .with_json(json!({"query": document, "variables": variables}))
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.insert(name.parse::<HeaderName>().unwrap(), value.parse().unwrap());
        self
    }

    pub fn with_body(self, body: impl Into<Bytes>) -> Self {
        Self { body: body.into(), ..self }
    }

    pub fn with_json(self, body: Value) -> Self {
        self.with_header("content-type", "application/json").with_body(body.to_string())
    }

    pub async fn read(request: http::Request<Incoming>) -> hyper::Result<Self> {
        let (head, body) = request.into_parts();
        let host = head.uri.host().unwrap_or_else(|| header(&head.headers, "host").unwrap_or_default());
        Ok(Self {
            method: head.method.to_string(),
            host: host.trim_end_matches(":443").to_owned(),
            target: head.uri.path_and_query().map(ToString::to_string).unwrap_or_default(),
            body: body.collect().await?.to_bytes(),
            headers: head.headers,
        })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.headers, name)
    }

    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap_or_default()
    }

    pub fn query(&self, name: &str) -> Option<String> {
        let (_, query) = self.target.split_once('?')?;
        form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value.into())
    }

    pub fn text(&self) -> String {
        decoded(&self.headers, &self.body)
    }

    /// Null unless the body is JSON.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text()).unwrap_or_default()
    }

    /// Whether an agent or its git sent this, and not repogate for itself.
    pub fn is_from_agent(&self) -> bool {
        let is_git = |name: &str| name.starts_with("git") && !name.contains("repogate");
        self.header("user-agent").is_some_and(|name| name == super::agent::USER_AGENT || is_git(name))
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {}{} {:.1500}",
            self.method,
            self.host,
            self.target,
            String::from_utf8_lossy(&self.body)
        )
    }
}

#[derive(Clone)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Bytes>) -> Self {
        Self { status, headers: HeaderMap::new(), body: body.into() }
    }

    pub fn of_json(status: u16, body: Value) -> Self {
        Self::new(status, body.to_string()).with_header("content-type", "application/json; charset=utf-8")
    }

    /// An error in GitHub's shape.
    pub fn error(status: u16, message: &str) -> Self {
        Self::of_json(status, json!({"message": message}))
    }

    pub fn redirect(url: &str) -> Self {
        Self::new(302, "").with_header("location", url)
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.insert(name.parse::<HeaderName>().unwrap(), value.parse().unwrap());
        self
    }

    pub fn gzipped(self) -> Self {
        Self { body: gzip(&self.body).into(), ..self }.with_header("content-encoding", "gzip")
    }

    pub async fn read(response: http::Response<Incoming>) -> hyper::Result<Self> {
        let (head, body) = response.into_parts();
        Ok(Self {
            status: head.status.as_u16(),
            headers: head.headers,
            body: body.collect().await?.to_bytes(),
        })
    }

    pub fn into_response(self) -> http::Response<Body> {
        let mut response = http::Response::builder().status(self.status).body(self.body.into()).unwrap();
        *response.headers_mut() = self.headers;
        response
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.headers, name)
    }

    /// The body, without its compression.
    pub fn text(&self) -> String {
        decoded(&self.headers, &self.body)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text()).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    /// The reason, if repogate denied the request.
    pub fn denied(&self) -> Option<&str> {
        self.header("x-repogate-denied")
    }

    #[track_caller]
    pub fn assert_ok(self) -> Self {
        assert!(self.denied().is_none() && (200..300).contains(&self.status), "expected success: {self:?}");
        self
    }

    #[track_caller]
    pub fn assert_denied(self, reason: &str) -> Self {
        assert_eq!(self.denied(), Some(reason), "{self:?}");
        self
    }
}

impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {:.1500}", self.status, self.denied().unwrap_or("-"), self.text())
    }
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap())
}

fn decoded(headers: &HeaderMap, body: &[u8]) -> String {
    if header(headers, "content-encoding") != Some("gzip") || body.is_empty() {
        return String::from_utf8_lossy(body).into();
    }
    let mut plain = Vec::new();
    flate2::read::GzDecoder::new(body)
        .read_to_end(&mut plain)
        .expect("the body is not the gzip it claims to be");
    String::from_utf8_lossy(&plain).into()
}
