//! A blocking client for the admin API.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use futures_util::TryStreamExt;
use http::Method;
use reqwest::{Response, Url};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::io::AsyncBufReadExt;
use tokio::runtime::Runtime;
use tokio_util::io::StreamReader;

use super::table::Table;
use crate::admin::URL_FILE;
use crate::cli::locate;
use crate::config::read_text;
use crate::governor::web;
use crate::text::{printable, printable_json};

/// The event stream sends a keep-alive well within this.
const PATIENCE: Duration = Duration::from_secs(60);
const TOKEN_VARIABLE: &str = "REPOGATE_ADMIN_TOKEN";

#[derive(clap::Args)]
#[command(next_help_heading = "Connection and output")]
pub struct Connection {
    /// The proxy's configuration, which leads to its address and token [default: $REPOGATE_CONFIG, repogate.yaml, or that of `serve --repo`]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The proxy's state folder, which leads to them too
    #[arg(long, global = true, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// The admin port
    #[arg(long, global = true, env = "REPOGATE_ADMIN_URL")]
    url: Option<Url>,
    /// A file with the token [default: $REPOGATE_ADMIN_TOKEN, or admin.token in the state folder]
    #[arg(long, global = true, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// A CA to trust for the admin port, beside the system's
    #[arg(long, global = true, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Print the API's JSON instead of a table
    #[arg(long, global = true)]
    json: bool,
}

pub struct Client {
    pub json: bool,
    base: Url,
    token: SecretString,
    http: reqwest::Client,
    runtime: Runtime,
}

impl Connection {
    pub fn open(&self) -> anyhow::Result<Client> {
        let config = locate::any_config(self.config.as_deref(), self.state_dir.as_deref())?;
        let state = locate::state_dir(self.state_dir.as_deref(), config.as_ref());
        let base = match &self.url {
            Some(url) => url.clone(),
            None => read_text(&state.join(URL_FILE))
                .and_then(|url| Ok(url.trim().parse()?))
                .context("no proxy has run here; name its --config, or give --url")?,
        };
        if !matches!(base.scheme(), "http" | "https") {
            bail!("--url: write it in full, such as http://127.0.0.1:3129");
        }
        let token = match (&self.token_file, std::env::var(TOKEN_VARIABLE)) {
            (Some(file), _) => read_text(file)?,
            (None, Ok(token)) => token,
            (None, Err(_)) => read_text(&state.join("admin.token")).with_context(|| {
                format!("no token; give --config or --token-file, or set {TOKEN_VARIABLE}")
            })?,
        };
        let own_certificate =
            config.and_then(|config| Some(config.path(&config.settings.admin.tls.as_ref()?.cert)));
        Ok(Client {
            json: self.json,
            http: web::client(
                &base,
                self.ca_file.as_ref().or(own_certificate.as_ref()).map(PathBuf::as_path),
            )?,
            base,
            token: token.trim().into(),
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build()?,
        })
    }
}

impl Client {
    /// Each segment stays one segment, whatever it holds. Parameters without a value are left out.
    pub fn url(&self, segments: &[&str], query: &[(&str, Option<String>)]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().push("v1").extend(segments);
        }
        for (key, value) in query.iter().filter_map(|(key, value)| Some((key, value.as_ref()?))) {
            url.query_pairs_mut().append_pair(key, value);
        }
        url
    }

    pub fn get(&self, segments: &[&str]) -> anyhow::Result<Value> {
        self.call(Method::GET, self.url(segments, &[]), None)
    }

    pub fn post(&self, segments: &[&str], body: Value) -> anyhow::Result<Value> {
        self.call(Method::POST, self.url(segments, &[]), Some(body))
    }

    pub fn call(&self, method: Method, url: Url, body: Option<Value>) -> anyhow::Result<Value> {
        let response = self.send(method, url, body)?;
        self.wait(response.json()).context("the answer is not the admin API's")
    }

    /// The items under `key`, from every page.
    pub fn list(&self, url: &Url, key: &str) -> anyhow::Result<Vec<Value>> {
        let mut url = url.clone();
        url.query_pairs_mut().append_pair("limit", "500");
        let (mut items, mut page_url) = (Vec::new(), url.clone());
        loop {
            let mut page = self.call(Method::GET, page_url, None)?;
            items
                .append(page.get_mut(key).and_then(Value::as_array_mut).context("the answer holds no list")?);
            let Some(next) = page.get("next").and_then(Value::as_str) else { return Ok(items) };
            page_url = url.clone();
            page_url.query_pairs_mut().append_pair("cursor", next);
        }
    }

    /// Hands over each server-sent event until the server ends the stream.
    pub fn follow(&self, url: Url, mut show: impl FnMut(Value) -> anyhow::Result<()>) -> anyhow::Result<()> {
        let body = self.send(Method::GET, url, None)?.bytes_stream().map_err(std::io::Error::other);
        let mut lines = StreamReader::new(body).lines();
        while let Some(line) = self.wait(lines.next_line())? {
            if let Some(data) = line.strip_prefix("data:") {
                show(serde_json::from_str(data)?)?;
            }
        }
        bail!("the proxy ended the stream")
    }

    /// Prints `answer` as JSON if that was asked for, or else as `draw` lays it out.
    pub fn print(&self, answer: &Value, draw: impl FnOnce(&mut Table, &Value)) -> anyhow::Result<()> {
        if self.json {
            return Ok(writeln!(std::io::stdout(), "{}", printable_json(&format!("{answer:#}")))?);
        }
        let mut table = Table::default();
        draw(&mut table, answer);
        Ok(table.print()?)
    }

    /// For what people edit: YAML, unless JSON was asked for, or only JSON's escapes make it safe to show.
    pub fn print_document(&self, answer: &Value) -> anyhow::Result<()> {
        let json = format!("{answer:#}\n");
        let safe = printable_json(&json);
        let text = if self.json || safe != json { safe } else { serde_yaml::to_string(answer)?.into() };
        Ok(std::io::stdout().write_all(text.as_bytes())?)
    }

    fn send(&self, method: Method, url: Url, body: Option<Value>) -> anyhow::Result<Response> {
        let request = self.http.request(method, url).bearer_auth(self.token.expose_secret());
        let request = body.iter().fold(request, reqwest::RequestBuilder::json);
        let response =
            self.wait(async { request.send().await.map_err(reqwest::Error::without_url) }).with_context(
                || format!("cannot reach the admin API at {}", self.base.origin().ascii_serialization()),
            )?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let problem: Value = self.wait(response.json()).unwrap_or_default();
        let detail = problem.get("detail").and_then(Value::as_str).unwrap_or("the request was refused");
        Err(anyhow!("{} ({status})", printable(detail)))
    }

    fn wait<T, E: Into<anyhow::Error>>(&self, work: impl Future<Output = Result<T, E>>) -> anyhow::Result<T> {
        let outcome = self.runtime.block_on(async { tokio::time::timeout(PATIENCE, work).await });
        outcome.context("no answer in time")?.map_err(Into::into)
    }
}
