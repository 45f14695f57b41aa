//! A fake GitHub. It shares no code with repogate, and trusts the token as the real one does, so
//! whatever reaches it is answered. See [`world`] for what it holds.

mod auth;
mod git;
mod graphql;
mod invent;
mod issues;
mod rest;
pub mod schema;
mod search;
mod storage;
pub mod world;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::net::SocketAddr;
use std::sync::Arc;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use serde_json::Value;

pub use self::auth::{Grant, OWN_TOKEN, TOKEN, token_of};
use self::git::Repositories;
pub use self::issues::{Comment, Issue, Pull};
use self::world::{Repo, World};
use super::tls::UPSTREAM_CA;
use super::{Reply, Request, Server};

pub const ENTERPRISE_SERVER: &str = "git.corp.test";

/// Every name that tests use leads here, so that even a request let through by mistake stays on loopback.
pub const HOSTS: [&str; 21] = [
    "github.com",
    "api.github.com",
    "uploads.github.com",
    "codeload.github.com",
    "gist.github.com",
    "lfs.github.com",
    "raw.githubusercontent.com",
    "release-assets.githubusercontent.com",
    "github-cloud.githubusercontent.com",
    "github-cloud.s3.amazonaws.com",
    "productionresultssa0.blob.core.windows.net",
    "api.githubcopilot.com",
    "api.individual.githubcopilot.com",
    ENTERPRISE_SERVER,
    "acme.ghe.com",
    "api.acme.ghe.com",
    "api.other.ghe.com",
    "models.test",
    "crates.test",
    "static.crates.test",
    "unlisted.test",
];

type Script = Arc<dyn Fn(&Request) -> Option<Reply> + Send + Sync>;

pub struct FakeGitHub {
    server: Server,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    requests: Mutex<Vec<Request>>,
    scripts: Mutex<Vec<Script>>,
    world: Mutex<World>,
    git: Repositories,
}

impl FakeGitHub {
    pub fn start() -> Self {
        let state = Arc::<State>::default();
        let shared = state.clone();
        let server = Server::start(Some(UPSTREAM_CA.server_config(&HOSTS)), move |request| {
            let state = shared.clone();
            async move {
                let reply = match Request::read(request).await {
                    Ok(request) => tokio::task::spawn_blocking(move || state.serve(&request)).await.unwrap(),
                    Err(_) => Reply::error(400, "The body was cut short"),
                };
                reply.into_response()
            }
        });
        Self { server, state }
    }

    pub fn address(&self) -> SocketAddr {
        self.server.address
    }

    pub fn connections(&self) -> usize {
        self.server.connections()
    }

    /// Every request since the start, or since [`Self::take_requests`].
    pub fn requests(&self) -> Vec<Request> {
        self.state.requests.lock().clone()
    }

    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.state.requests.lock())
    }

    /// The requests that came from agents.
    pub fn forwarded(&self) -> Vec<Request> {
        self.requests().into_iter().filter(Request::is_from_agent).collect()
    }

    /// The requests that repogate made for itself.
    pub fn own_calls(&self) -> Vec<Request> {
        self.requests().into_iter().filter(|request| !request.is_from_agent()).collect()
    }

    /// Answers in GitHub's place whenever it gives a reply. The latest script is asked first, and may block.
    pub fn script(&self, script: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static) {
        self.state.scripts.lock().insert(0, Arc::new(script));
    }

    pub fn clear_scripts(&self) {
        self.state.scripts.lock().clear();
    }

    /// What an unconfined holder of the token would get. Not recorded.
    pub fn answer(&self, request: Request) -> Reply {
        self.state.route(&request.with_header("authorization", &super::basic("x", TOKEN)))
    }

    /// To read and change. Requests wait while it is held.
    pub fn world(&self) -> MutexGuard<'_, World> {
        self.state.world.lock()
    }

    pub fn issue(&self, repo: Repo, number: u64) -> MappedMutexGuard<'_, Issue> {
        MutexGuard::map(self.world(), |world| world.issue(repo, number).unwrap())
    }

    /// Gives the new issue's number.
    pub fn open_issue(&self, repo: Repo, title: &str, body: &str, labels: &[&str]) -> u64 {
        let issue = serde_json::json!({"title": title, "body": body, "labels": labels});
        self.world().open_issue(repo, &issue).number
    }

    /// The commit that a ref, such as `refs/heads/main`, is at.
    pub fn commit_at(&self, repo: Repo, name: &str) -> Option<String> {
        self.state.git.commit_at(repo, name)
    }
}

impl State {
    fn serve(&self, request: &Request) -> Reply {
        self.requests.lock().push(request.clone());
        let scripts = self.scripts.lock().clone();
        let reply = scripts.iter().find_map(|script| script(request));
        reply
            .unwrap_or_else(|| negotiate(request, self.route(request)))
            .with_header("x-github-request-id", "FAKE:0001")
    }

    /// Takes the worst case for a proxy: the path is decoded, and dot segments are followed.
    fn route(&self, request: &Request) -> Reply {
        let path = percent_encoding::percent_decode_str(request.path()).decode_utf8_lossy();
        let mut segments = Vec::new();
        for segment in path.split('/').filter(|segment| !matches!(*segment, "" | ".")) {
            if segment == ".." {
                segments.pop();
            } else {
                segments.push(segment);
            }
        }
        let host = request.host.as_str();
        match (host, &segments[..]) {
            (ENTERPRISE_SERVER, ["api", "v3" | "uploads", path @ ..] | ["api", path @ ..]) => {
                self.api(request, path)
            }
            ("api.github.com" | "uploads.github.com" | "api.acme.ghe.com", path) => self.api(request, path),
            ("github.com" | "acme.ghe.com" | ENTERPRISE_SERVER, path) => self.web(request, path),
            ("raw.githubusercontent.com", ["wiki", path @ ..]) => self.web(request, path),
            ("raw.githubusercontent.com" | "codeload.github.com", path) => self.web(request, path),
            (_, path) if storage::HOSTS.contains(&host) => storage::serve(request, path),
            _ => Reply::new(200, format!("hello from {host}")),
        }
    }

    fn api(&self, request: &Request, path: &[&str]) -> Reply {
        let mut world = self.world.lock();
        if let Some(reply) = auth::app_endpoint(&mut world, request, path) {
            return reply;
        }
        match (world.caller(request), path) {
            (None, _) => Reply::error(401, "Bad credentials"),
            (Some(auth::Caller::Anonymous), ["graphql"]) => Reply::error(401, "Requires authentication"),
            (Some(caller), ["graphql"]) => {
                Reply::of_json(200, graphql::execute(&world, &caller, &request.json()))
            }
            (Some(caller), _) => rest::serve(&mut world, &caller, request, path),
        }
    }

    fn web(&self, request: &Request, path: &[&str]) -> Reply {
        let [owner, name, rest @ ..] = path else { return Reply::error(404, "Not Found") };
        let repo =
            Repo::named(&format!("{owner}/{}", name.trim_end_matches(".git").trim_end_matches(".wiki")));
        let is_git = matches!(rest, ["info", "refs"] | ["git-upload-pack" | "git-receive-pack"]);
        let is_bearer = request.header("authorization").is_some_and(|value| !value.starts_with("Basic "));
        let caller = self.world.lock().caller(request).filter(|_| !(is_git && is_bearer));
        let Some(repo) = repo.filter(|repo| caller.is_some_and(|caller| caller.sees(*repo))) else {
            return Reply::error(401, "Requires authentication")
                .with_header("www-authenticate", "Basic realm=\"GitHub\"");
        };
        match rest {
            _ if is_git => self.git.smart_http(request, repo, &rest.join("/")),
            ["info", "lfs", "objects", "batch"] => storage::lfs_batch(repo, &request.json()),
            ["info", "lfs", ..] => {
                Reply::of_json(200, serde_json::json!({"locks": [], "ours": [], "theirs": []}))
            }
            ["releases", "download", ..] => storage::redirect(storage::ASSETS, repo),
            _ => Reply::new(200, repo.text(&rest.join("/"))).with_header("content-type", "text/plain"),
        }
    }
}

/// ETags and compression.
fn negotiate(request: &Request, mut reply: Reply) -> Reply {
    if request.method == "GET" && reply.status == 200 {
        let etag =
            format!("W/\"{:x}\"", BuildHasherDefault::<DefaultHasher>::default().hash_one(&reply.body));
        if request.header("if-none-match") == Some(&etag) {
            reply = Reply::new(304, "");
        }
        reply = reply.with_header("etag", &etag);
    }
    let is_json = reply.header("content-type").is_some_and(|kind| kind.contains("json"));
    let wants_gzip = request.header("accept-encoding").is_some_and(|codings| codings.contains("gzip"));
    if is_json && wants_gzip { reply.gzipped() } else { reply }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A list's items; a lone value counts as a list of one.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        lone => std::slice::from_ref(lone),
    }
}
