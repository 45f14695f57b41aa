//! A large push and clone by real git, against real git behind the origin.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::Response;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::{Method, StatusCode};
use tokio::process::Command;
use tokio_util::io::{ReaderStream, StreamReader};
use tokio_util::task::AbortOnDropHandle;

use crate::Bench;
use crate::contender::{Entrant, Proxy};
use crate::exchange::Exchange;
use crate::origin::Origin;
use crate::report::Table;
use crate::throughput::bounded;

const BRANCH: &str = "agent/large";
const FILE_MEGABYTES: u32 = 64;

pub async fn measure(bench: &Bench, entrants: &[Entrant]) -> anyhow::Result<Table> {
    let scratch = tempfile::Builder::new().prefix("repogate-bench-").tempdir()?;
    let folder = scratch.path();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let backend = listener.local_addr()?.port();
    let routes = axum::Router::new().fallback(smart_http).with_state(folder.join("remote"));
    let _serving = AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, routes).into_future()));
    let origin = Origin::start(bench, &[&Exchange::default_branch()], Some(backend)).await?;
    let megabytes = bench.options.git_megabytes;
    let commit = commit_noise(&folder.join("source"), megabytes).await?;
    let size = format!("{megabytes} MB");
    let mut table =
        Table::new(&["proxy", &format!("push of {size}, s"), "clone, s", "proxy's CPU, s", "peak MB"]);
    for entrant in entrants {
        let proxy = Proxy::start(bench, *entrant, &origin).await?;
        let timed = bounded(Duration::from_secs(900), push_and_clone(&proxy, folder, &commit)).await;
        let (push, clone) = proxy.blame(timed)?;
        let [push, clone, cpu] =
            [push, clone, proxy.server.cpu()?].map(|time| format!("{:.1}", time.as_secs_f64()));
        table.row(&[entrant.to_string(), push, clone, cpu, format!("{:.0}", proxy.server.peak_megabytes()?)]);
    }
    Ok(table)
}

/// Makes a repository that cannot be compressed, and gives its commit.
async fn commit_noise(source: &Path, megabytes: u32) -> anyhow::Result<String> {
    fs::create_dir(source)?;
    run(git(source).arg("init")).await?;
    let mut random = fastrand::Rng::with_seed(1);
    for start in (0..megabytes).step_by(FILE_MEGABYTES as usize) {
        let mut noise = vec![0; (FILE_MEGABYTES.min(megabytes - start) as usize) << 20];
        random.fill(&mut noise);
        let file = source.join(format!("{start}.bin"));
        fs::write(&file, noise)?;
        run(git(source).arg("add").arg(&file)).await?;
        fs::remove_file(file)?;
    }
    run(git(source).args(["commit", "--message=Add noise"])).await?;
    run(git(source).args(["rev-parse", "HEAD"])).await
}

async fn push_and_clone(proxy: &Proxy, folder: &Path, commit: &str) -> anyhow::Result<(Duration, Duration)> {
    let url = format!("https://{}/acme/widgets.git", proxy.authority("github.com"));
    let timed = async |place: &Path, arguments: &[&str]| {
        let through = format!("http://{}@127.0.0.1:{}", proxy.credentials(0, 0), proxy.port);
        let started = Instant::now();
        run(git(place).env("https_proxy", through).env("GIT_SSL_CAINFO", &proxy.ca).args(arguments)).await?;
        anyhow::Ok(started.elapsed())
    };
    run(git(folder).args(["init", "--bare", "remote"])).await?;
    let push = timed(&folder.join("source"), &["push", &url, &format!("HEAD:refs/heads/{BRANCH}")]).await?;
    let clone = timed(folder, &["clone", "--bare", &url, "copy"]).await?;
    // git has checked each object that it received against its name.
    let cloned = run(git(&folder.join("copy")).args(["rev-parse", BRANCH])).await?;
    ensure!(cloned == commit, "pushed {commit}, but cloned {cloned}");
    fs::remove_dir_all(folder.join("remote"))?;
    fs::remove_dir_all(folder.join("copy"))?;
    Ok((push, clone))
}

/// git without the user's settings, and without the search for deltas, which noise does not have.
fn git(folder: &Path) -> Command {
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
    ];
    command.args(settings.iter().flat_map(|setting| ["-c", setting])).current_dir(folder).kill_on_drop(true);
    command
}

async fn run(command: &mut Command) -> anyhow::Result<String> {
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
    let (kind, greeting) = if request.method() == Method::GET {
        command.arg("--advertise-refs");
        let line = format!("# service=git-{name}\n");
        ("advertisement", format!("{:04x}{line}0000", line.len() + 4))
    } else {
        ("result", String::new())
    };
    let mut child = command.arg(".").spawn()?;
    let (mut input, output) = child.stdin.take().zip(child.stdout.take()).context("git has no pipes")?;
    let mut sent = StreamReader::new(request.into_body().into_data_stream().map_err(std::io::Error::other));
    // nginx stops sending a request once the answer starts, so the answer waits for all of it.
    tokio::io::copy_buf(&mut sent, &mut input).await?;
    tokio::spawn(async move { child.wait().await });
    let answer = stream::iter([Ok(greeting.into())]).chain(ReaderStream::with_capacity(output, 1 << 16));
    let head = Response::builder().header("content-type", format!("application/x-git-{name}-{kind}"));
    Ok(head.body(Body::from_stream(answer))?)
}
