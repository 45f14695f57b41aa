//! What looking inside a push costs, on a repository with a long history.

use std::fmt::Write as _;
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::ensure;
use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use bytes::Bytes;

use crate::Bench;
use crate::client::{Client, Protocol};
use crate::contender::{Contender, Proxy};
use crate::exchange::Exchange;
use crate::origin::Origin;
use crate::remote::{Remote, Way, git, run};
use crate::report::{Table, median};
use crate::shapes::prose;
use crate::throughput::bounded;

const PATIENCE: Duration = Duration::from_secs(600);

pub async fn measure(bench: &Bench) -> anyhow::Result<Table> {
    let remote = Remote::start().await?;
    let origin = Origin::start(bench, &[&Exchange::default_branch()], Some(remote.port)).await?;
    let mut author = Author::with_history(&remote, bench.options.push_commits).await?;
    let mut table = Table::new(&["push", "repogate, ms", "direct, ms", "ratio", "peak MB with children"]);
    let start = || Proxy::start(bench, Contender::Repogate.into(), &origin);

    let proxy = start().await?;
    table.row(&row("cold cache", &[author.compare(&proxy, &origin, "cold").await?]));
    let (mut first, mut next) = (Vec::new(), Vec::new());
    for round in 0..bench.options.rounds {
        first.push(author.compare(&proxy, &origin, &format!("warm-{round}")).await?);
        next.push(author.compare(&proxy, &origin, &format!("warm-{round}")).await?);
    }
    table.row(&row("warm cache, new branch", &first));
    table.row(&row("warm cache, follow-up", &next));
    drop(proxy);
    let proxy = start().await?;
    table.row(&row("cache that must be refreshed", &[author.compare(&proxy, &origin, "stale").await?]));

    for (name, count, megabytes) in
        [("refused: 1 file of 200 MB", 1, 200), ("refused: 100 files of 100 MB", 100, 100)]
    {
        let exchange = Exchange::oversized_push(bomb(count, megabytes)?).into();
        let started = Instant::now();
        let refusing = bounded(PATIENCE, Client::new(&proxy, exchange, Protocol::Http1));
        let (_, peak) = proxy.blame(proxy.server.family_peak(refusing).await)?;
        table.row(&[name, &started.elapsed().as_millis().to_string(), "", "", &format!("{peak:.0}")]);
    }
    Ok(table)
}

/// The same push both ways, in milliseconds.
struct Pair {
    proxied: f64,
    direct: f64,
    peak_megabytes: f64,
}

fn row(name: &str, pairs: &[Pair]) -> [String; 5] {
    let middle = |figure: fn(&Pair) -> f64| median(pairs.iter().map(figure));
    [
        name.into(),
        format!("{:.0}", middle(|pair| pair.proxied)),
        format!("{:.0}", middle(|pair| pair.direct)),
        format!("{:.2}", middle(|pair| pair.proxied / pair.direct)),
        format!("{:.0}", middle(|pair| pair.peak_megabytes)),
    ]
}

/// Someone with a clone of the remote, who edits one file at a time.
pub struct Author {
    remote: PathBuf,
    clone: PathBuf,
    files: u32,
    edits: u32,
}

impl Author {
    /// Each commit adds a file. The remote has bitmaps and a commit graph, as a host's repositories do.
    pub async fn with_history(remote: &Remote, files: u32) -> anyhow::Result<Self> {
        let folder = remote.folder.path();
        let author = Self { remote: folder.join("remote"), clone: folder.join("clone"), files, edits: 0 };
        run(git(folder).args(["init", "--bare", "--initial-branch=main", "remote"])).await?;
        let mut script = String::new();
        for file in 0..files {
            commit(&mut script, "main", "", file, file)?;
        }
        import(&author.remote, &script).await?;
        run(git(&author.remote).args(["repack", "-adb", "--window=0"])).await?;
        run(git(&author.remote).args(["commit-graph", "write", "--reachable"])).await?;
        run(git(folder).args(["clone", "--bare", "remote", "clone"])).await?;
        Ok(author)
    }

    /// Adds a commit to the branch, which starts from main if it is new, and times its push.
    pub async fn push(&mut self, way: Way<'_>, branch: &str) -> anyhow::Result<Duration> {
        let tip = async |place, branch| run(git(place).args(["rev-parse", "--verify", branch])).await;
        let parent = tip(&self.clone, branch).await.unwrap_or("refs/heads/main^0".into());
        self.edits += 1;
        let mut script = String::new();
        let file = self.edits * 7919 % self.files;
        commit(&mut script, branch, &format!("from {parent}\n"), file, self.files + self.edits)?;
        import(&self.clone, &script).await?;
        let time = bounded(PATIENCE, way.time(&self.clone, &["push"], branch)).await?;
        ensure!(
            tip(&self.remote, branch).await? == tip(&self.clone, branch).await?,
            "{branch} did not arrive"
        );
        Ok(time)
    }

    async fn compare(&mut self, proxy: &Proxy, origin: &Origin, name: &str) -> anyhow::Result<Pair> {
        let branch = format!("agent/{name}");
        let pushing = proxy.server.family_peak(self.push(Way::Through(proxy), &branch));
        let (proxied, peak_megabytes) = proxy.blame(pushing.await)?;
        // The refresh that follows a push must not slow the direct one.
        proxy.server.childless().await;
        let direct = self.push(Way::Direct(origin), &format!("direct/{name}")).await?;
        let [proxied, direct] = [proxied, direct].map(|time| time.as_secs_f64() * 1e3);
        Ok(Pair { proxied, direct, peak_megabytes })
    }
}

/// One commit for `git fast-import`. Folders hold 40 entries each.
fn commit(script: &mut String, branch: &str, from: &str, file: u32, serial: u32) -> std::fmt::Result {
    let (time, text) = (1_700_000_000 + serial, format!("{serial}\n{}\n", prose(400)));
    let path = format!("src/{}/{}/{file}.txt", file / 1600, file / 40 % 40);
    writeln!(script, "commit refs/heads/{branch}\ncommitter Benchmark <benchmark@example.com> {time} +0000")?;
    write!(script, "data 4\nEdit\n{from}M 644 inline {path}\ndata {}\n{text}\n", text.len())
}

async fn import(repository: &std::path::Path, script: &str) -> anyhow::Result<()> {
    let mut input = tempfile::tempfile()?;
    input.write_all(script.as_bytes())?;
    input.rewind()?;
    let status = git(repository).args(["fast-import", "--quiet"]).stdin(input).status().await?;
    ensure!(status.success(), "git fast-import failed");
    Ok(())
}

/// A push whose well-formed pack holds files of zeros.
fn bomb(count: u32, megabytes: u64) -> anyhow::Result<Bytes> {
    const BLOB: u8 = 3 << 4;
    // The type and the size's lowest four bits, which are zero, then the size seven bits at a time.
    let (mut object, mut size) = (vec![0x80 | BLOB], megabytes << 16);
    while size > 0 {
        object.push((size & 0x7f) as u8 | if size > 0x7f { 0x80 } else { 0 });
        size >>= 7;
    }
    let mut deflating = flate2::write::ZlibEncoder::new(object, flate2::Compression::default());
    let zeros = vec![0; 1 << 20];
    (0..megabytes).try_for_each(|_| deflating.write_all(&zeros))?;
    let objects = deflating.finish()?.repeat(count as usize);
    let pack = [b"PACK\0\0\0\x02".as_slice(), &count.to_be_bytes(), &objects].concat();
    let command = format!("{} {} refs/heads/agent/bomb\0 report-status", "0".repeat(40), "1".repeat(40));
    let commands = format!("{:04x}{command}0000", command.len() + 4);
    Ok([commands.as_bytes(), &pack, digest(&SHA1_FOR_LEGACY_USE_ONLY, &pack).as_ref()].concat().into())
}
