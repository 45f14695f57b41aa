//! Real git on both sides: a bare repository behind the origin, and the commands that talk to it.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::Response;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::{Method, StatusCode};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio_util::io::{ReaderStream, StreamReader};
use tokio_util::task::AbortOnDropHandle;

use crate::contender::Proxy;
use crate::origin::{CA, Origin};

/// Serves `remote` in its folder as every repository, over plain HTTP.
pub struct Remote {
    _serving: AbortOnDropHandle<std::io::Result<()>>,
    pub folder: TempDir,
    pub port: u16,
}

impl Remote {
    pub async fn start() -> anyhow::Result<Self> {
        let folder = tempfile::Builder::new().prefix("repogate-bench-").tempdir()?;
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let port = listener.local_addr()?.port();
        let routes = axum::Router::new().fallback(smart_http).with_state(folder.path().join("remote"));
        let serving = AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, routes).into_future()));
        Ok(Self { _serving: serving, folder, port })
    }
}

/// How git reaches the remote.
#[derive(Clone, Copy)]
pub enum Way<'w> {
    Through(&'w Proxy),
    Direct(&'w Origin),
}

impl Way<'_> {
    /// Times `git VERB... URL REST`.
    pub async fn time(self, place: &Path, verb: &[&str], rest: &str) -> anyhow::Result<Duration> {
        let mut command = git(place);
        let (authority, ca) = match self {
            Self::Through(proxy) => {
                command.env(
                    "https_proxy",
                    format!("http://{}@127.0.0.1:{}", proxy.credentials(0, 0), proxy.port),
                );
                (proxy.authority("github.com"), proxy.ca.clone())
            }
            Self::Direct(origin) => (format!("localhost:{}", origin.port), origin.folder().join(CA)),
        };
        command.env("GIT_SSL_CAINFO", ca).args(verb).arg(format!("https://{authority}/acme/widgets.git"));
        let started = Instant::now();
        run(command.arg(rest)).await?;
        Ok(started.elapsed())
    }
}

/// git without the user's settings, and without the search for deltas, which noise does not have.
pub fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .env("GIT_CONFIG_NOSYSTEM", "1");
    let settings = [
        "user.name=Benchmark",
        "user.email=benchmark@example.com",
        "core.compression=0",
        "core.bigFileThreshold=512k",
        "transfer.unpackLimit=1",
        "maintenance.auto=false",
        "receive.autogc=false",
        "uploadpack.allowFilter=true",
        "uploadpack.allowAnySHA1InWant=true",
    ];
    command.args(settings.iter().flat_map(|setting| ["-c", setting])).current_dir(folder).kill_on_drop(true);
    command
}

pub async fn run(command: &mut Command) -> anyhow::Result<String> {
    let output = command.stdin(Stdio::null()).output().await.context("git")?;
    ensure!(output.status.success(), "git failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

async fn smart_http(
    State(remote): State<PathBuf>,
    request: Request,
) -> Result<Response, (StatusCode, String)> {
    service(&remote, request).await.map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))
}

async fn service(remote: &Path, request: Request) -> anyhow::Result<Response> {
    let name =
        if request.uri().to_string().ends_with("receive-pack") { "receive-pack" } else { "upload-pack" };
    let mut command = git(remote);
    command.args([name, "--stateless-rpc"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    if let Some(version) = request.headers().get("git-protocol") {
        command.env("GIT_PROTOCOL", version.to_str()?);
    }
    let (kind, greeting) = if request.method() == Method::GET {
        command.arg("--advertise-refs");
        let line = format!("# service=git-{name}\n");
        ("advertisement", format!("{:04x}{line}0000", line.len() + 4))
    } else {
        ("result", String::new())
    };
    let mut child = command.arg(".").spawn()?;
    let (mut input, output) = child.stdin.take().zip(child.stdout.take()).context("git has no pipes")?;
    // nginx stops sending a request once the answer starts, so the answer waits for all of it.
    if request.headers().contains_key("content-encoding") {
        let (packed, mut wants) = (axum::body::to_bytes(request.into_body(), usize::MAX).await?, Vec::new());
        flate2::read::GzDecoder::new(&*packed).read_to_end(&mut wants)?;
        input.write_all(&wants).await?;
    } else {
        let sent = request.into_body().into_data_stream().map_err(std::io::Error::other);
        tokio::io::copy_buf(&mut StreamReader::new(sent), &mut input).await?;
    }
    tokio::spawn(async move { child.wait().await });
    let answer = stream::iter([Ok(greeting.into())]).chain(ReaderStream::with_capacity(output, 1 << 16));
    let head = Response::builder().header("content-type", format!("application/x-git-{name}-{kind}"));
    Ok(head.body(Body::from_stream(answer))?)
}
