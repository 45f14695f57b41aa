//! Child processes: where they run, what they cost, and that they end.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use rustix::process::{Pid, Resource, Rlimit, Signal};

/// The unit of CPU time in /proc, whatever the kernel's own tick.
const TICK: Duration = Duration::from_millis(10);
const PATIENCE: Duration = Duration::from_secs(30);

/// Lists of cores, as taskset takes them.
pub struct Cores {
    pub proxy: String,
    /// On a machine with two cores, the second is the load's.
    pub proxy_and_second: String,
    pub load: String,
}

impl Cores {
    /// Sets a core aside for the proxy, and moves this process, and so the origin, off it.
    pub fn divide() -> anyhow::Result<Self> {
        let mut allowed = Vec::new();
        for range in status_field(std::process::id(), "Cpus_allowed_list")?.split(',') {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            allowed.extend((first.parse::<u32>()?..=last.parse()?).map(|core| core.to_string()));
        }
        let [others @ .., second, proxy] = allowed.as_slice() else { bail!("the benchmark needs two cores") };
        let load = if others.is_empty() { second.clone() } else { others.join(",") };
        let pinned = Command::new("taskset").args(["-apc", &load, &std::process::id().to_string()]).output();
        ensure!(pinned.context("taskset, from util-linux")?.status.success(), "cannot move to cores {load}");
        Ok(Self { proxy: proxy.clone(), proxy_and_second: format!("{second},{proxy}"), load })
    }
}

/// A command pinned to `cores`. It inherits no credential and no proxy setting.
pub fn pinned(cores: &str, program: impl AsRef<Path>) -> Command {
    let mut command = Command::new("taskset");
    // Debian keeps nginx and squid off an ordinary user's path.
    let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap_or_default());
    command.env_clear().env("PATH", path).args(["-c", cores]).arg(program.as_ref()).stdin(Stdio::null());
    command
}

/// Children inherit the limit.
pub fn raise_file_limit() -> anyhow::Result<()> {
    let limit = rustix::process::getrlimit(Resource::Nofile);
    Ok(rustix::process::setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit })?)
}

pub fn free_port() -> anyhow::Result<u16> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port())
}

/// A process that listens, and is stopped when dropped.
pub struct Server {
    child: Child,
    log: PathBuf,
    pub startup: Duration,
}

impl Server {
    pub async fn start(mut command: Command, port: u16, log: PathBuf) -> anyhow::Result<Self> {
        let output = File::create(&log)?;
        let started = Instant::now();
        let child = command.stdout(output.try_clone()?).stderr(output).spawn()?;
        let mut server = Self { child, log, startup: Duration::ZERO };
        while tokio::net::TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.is_err() {
            let starting = server.child.try_wait()?.is_none() && started.elapsed() < PATIENCE;
            ensure!(starting, "did not start: {}", server.last_words());
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        server.startup = started.elapsed();
        Ok(server)
    }

    /// What it printed after `label`, at the start of a line.
    pub fn announced(&self, label: &str) -> anyhow::Result<String> {
        let log = fs::read_to_string(&self.log)?;
        Ok(log
            .lines()
            .find_map(|line| line.strip_prefix(label))
            .context("it announced no such thing")?
            .into())
    }

    pub fn last_words(&self) -> String {
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        log.lines().skip(log.lines().count().saturating_sub(8)).collect::<Vec<_>>().join("\n")
    }

    /// User and kernel time of all its threads, and of the children that have ended.
    pub fn cpu(&self) -> anyhow::Result<Duration> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.child.id()))?;
        let (_, after_name) = stat.rsplit_once(") ").context("a process without a name")?;
        let ticks = after_name.split(' ').skip(11).take(4).map(str::parse::<u32>).sum::<Result<u32, _>>()?;
        Ok(TICK * ticks)
    }

    pub fn resident_megabytes(&self) -> anyhow::Result<f64> {
        megabytes(self.child.id(), "VmRSS")
    }

    pub fn peak_megabytes(&self) -> anyhow::Result<f64> {
        megabytes(self.child.id(), "VmHWM")
    }

    /// The most that it and its descendants were seen to hold together during `work`.
    pub async fn family_peak<T>(
        &self,
        work: impl Future<Output = anyhow::Result<T>>,
    ) -> anyhow::Result<(T, f64)> {
        let (mut work, mut peak) = (std::pin::pin!(work), 0.0_f64);
        loop {
            // A child may end between being listed and being read.
            let sizes = family(self.child.id()).into_iter().filter_map(|pid| megabytes(pid, "VmRSS").ok());
            peak = peak.max(sizes.sum());
            if let Ok(outcome) = tokio::time::timeout(TICK, &mut work).await {
                return Ok((outcome?, peak));
            }
        }
    }

    /// Waits until it has had no child for a while.
    pub async fn childless(&self) {
        let mut last_seen = Instant::now();
        while last_seen.elapsed() < 20 * TICK {
            tokio::time::sleep(TICK).await;
            if family(self.child.id()).len() > 1 {
                last_seen = Instant::now();
            }
        }
    }

    pub fn open_files(&self) -> anyhow::Result<usize> {
        Ok(fs::read_dir(format!("/proc/{}/fd", self.child.id()))?.count())
    }

    pub fn reload(&self) -> anyhow::Result<()> {
        Ok(rustix::process::kill_process(Pid::from_child(&self.child), Signal::HUP)?)
    }
}

impl Drop for Server {
    /// Asks first: nginx must stop its workers, and Squid must free its shared memory.
    fn drop(&mut self) {
        let asked = Instant::now();
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = rustix::process::kill_process(Pid::from_child(&self.child), Signal::TERM);
        }
        while matches!(self.child.try_wait(), Ok(None)) && asked.elapsed() < Duration::from_secs(5) {
            std::thread::sleep(TICK);
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A process and its descendants, less those that still share their parent's memory on the way to `exec`.
fn family(pid: u32) -> Vec<u32> {
    let program = |pid: u32| fs::read(format!("/proc/{pid}/cmdline")).ok();
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let listed: String =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    let children = listed.split_whitespace().filter_map(|child| child.parse().ok());
    children.filter(|child| program(*child) != program(pid)).flat_map(family).chain([pid]).collect()
}

fn megabytes(pid: u32, field: &str) -> anyhow::Result<f64> {
    Ok(status_field(pid, field)?.trim_end_matches(" kB").parse::<f64>()? / 1024.0)
}

fn status_field(pid: u32, name: &str) -> anyhow::Result<String> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let value = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
    Ok(value.with_context(|| format!("process {pid} has no {name}"))?.trim().to_owned())
}
