//! A large push and clone by real git, against real git behind the origin.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::ensure;

use crate::Bench;
use crate::contender::{Entrant, Proxy};
use crate::exchange::Exchange;
use crate::origin::Origin;
use crate::remote::{Remote, Way, git, run};
use crate::report::Table;
use crate::throughput::bounded;

const BRANCH: &str = "agent/large";
const FILE_MEGABYTES: u32 = 64;

pub async fn measure(bench: &Bench, entrants: &[Entrant]) -> anyhow::Result<Table> {
    let remote = Remote::start().await?;
    let folder = remote.folder.path();
    let origin = Origin::start(bench, &[&Exchange::default_branch()], Some(remote.port)).await?;
    let megabytes = bench.options.git_megabytes;
    let commit = commit_noise(&folder.join("source"), megabytes).await?;
    let push = format!("push of {megabytes} MB, s");
    let mut table =
        Table::new(&["proxy", &push, "clone, s", "CPU with children, s", "peak MB", "peak MB with children"]);
    for entrant in entrants {
        let proxy = Proxy::start(bench, *entrant, &origin).await?;
        let work = bounded(Duration::from_secs(900), push_and_clone(&proxy, folder, &commit));
        let ((push, clone), family) = proxy.blame(proxy.server.family_peak(work).await)?;
        let [push, clone, cpu] =
            [push, clone, proxy.server.cpu()?].map(|time| format!("{:.1}", time.as_secs_f64()));
        let own = proxy.server.peak_megabytes()?;
        table.row(&[
            entrant.to_string(),
            push,
            clone,
            cpu,
            format!("{own:.0}"),
            format!("{:.0}", family.max(own)),
        ]);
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
    let way = Way::Through(proxy);
    run(git(folder).args(["init", "--bare", "remote"])).await?;
    let push = way.time(&folder.join("source"), &["push"], &format!("HEAD:refs/heads/{BRANCH}")).await?;
    let clone = way.time(folder, &["clone", "--bare"], "copy").await?;
    // git has checked each object that it received against its name.
    let cloned = run(git(&folder.join("copy")).args(["rev-parse", BRANCH])).await?;
    ensure!(cloned == commit, "pushed {commit}, but cloned {cloned}");
    // repogate refreshes its cache after a push. Squid's helpers never end.
    if proxy.enforces() {
        proxy.server.childless().await;
    }
    fs::remove_dir_all(folder.join("remote"))?;
    fs::remove_dir_all(folder.join("copy"))?;
    Ok((push, clone))
}
