//! repogate beside Squid and a stock hudsucker, all on loopback. docs/performance.md has the method.

mod client;
mod contender;
mod exchange;
mod footprint;
mod git;
mod origin;
mod process;
mod push;
mod remote;
mod report;
mod shapes;
mod soak;
mod stock;
mod tenfold;
mod throughput;
mod workloads;

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};

use contender::Contender;
use process::Cores;
use workloads::{Job, Workload};

#[derive(Parser)]
#[command(bin_name = "cargo bench --bench proxy --")]
struct Options {
    /// What to measure [default: everything but `soak`]
    workloads: Vec<Workload>,
    /// Seconds in each round
    #[arg(long, default_value = "2", value_parser = seconds)]
    seconds: Duration,
    /// Rounds for each contender; the median is reported
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// The proxies to run
    #[arg(long, value_delimiter = ',', default_value = "repogate,hudsucker,squid")]
    contenders: Vec<Contender>,
    /// The repogate to measure [default: the one that cargo just built]
    #[arg(long, default_value = env!("CARGO_BIN_EXE_repogate"), hide_default_value = true)]
    binary: PathBuf,
    /// Connections that `idle` holds open
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u16).range(1..))]
    idle_connections: u16,
    /// Size of the repository that `git` pushes and clones
    #[arg(long, default_value_t = 1024, value_parser = clap::value_parser!(u32).range(1..))]
    git_megabytes: u32,
    /// Commits, and files, in the repository that `push` pushes to
    #[arg(long, default_value_t = 50_000, value_parser = clap::value_parser!(u32).range(1..))]
    push_commits: u32,
    /// Length of `soak`
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u16).range(5..))]
    soak_minutes: u16,
    /// cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
    /// Be the stock hudsucker on this port, with the certificates in the working folder
    #[arg(long, hide = true)]
    stock_hudsucker: Option<u16>,
}

fn seconds(typed: &str) -> anyhow::Result<Duration> {
    let seconds: f64 = typed.parse()?;
    anyhow::ensure!((0.1..=3600.0).contains(&seconds), "give 0.1 to 3600 seconds");
    Ok(Duration::from_secs_f64(seconds))
}

/// What every workload is given.
struct Bench {
    options: Options,
    cores: Cores,
}

fn main() -> anyhow::Result<()> {
    let mut options = Options::parse();
    if let Some(port) = options.stock_hudsucker {
        return stock::serve(port);
    }
    if options.contenders.contains(&Contender::Repogate) {
        options.binary =
            options.binary.canonicalize().with_context(|| options.binary.display().to_string())?;
    }
    process::raise_file_limit()?;
    // The runtime comes after the pinning, so that it has one thread for each core left to it.
    let bench = Bench { options, cores: Cores::divide()? };
    tokio::runtime::Runtime::new()?.block_on(async {
        let mut terminated = signal(SignalKind::terminate())?;
        // Dropping the run stops its processes and removes its files.
        tokio::select! {
            biased;
            _ = tokio::signal::ctrl_c() => anyhow::bail!("interrupted"),
            _ = terminated.recv() => anyhow::bail!("terminated"),
            outcome = run(&bench) => outcome,
        }
    })
}

async fn run(bench: &Bench) -> anyhow::Result<()> {
    report::preamble(bench)?;
    let mut chosen = bench.options.workloads.clone();
    if chosen.is_empty() {
        let all: &[Workload] = clap::ValueEnum::value_variants();
        chosen.extend(all.iter().filter(|workload| !matches!(workload, Workload::Soak)));
    }
    let mut failures = 0;
    for workload in &chosen {
        let mut entrants = workload.entrants();
        entrants.retain(|entrant| bench.options.contenders.contains(&entrant.contender));
        writeln!(stdout(), "\n{}\n", workload.title())?;
        if entrants.is_empty() {
            writeln!(stdout(), "None of the chosen contenders runs this.")?;
            continue;
        }
        let table = match workload.job() {
            Job::Throughput(streams) => throughput::measure(bench, &entrants, streams).await,
            Job::Idle => footprint::idle(bench, &entrants).await,
            Job::Startup => footprint::startup(bench, &entrants).await,
            Job::Git => git::measure(bench, &entrants).await,
            Job::Push => push::measure(bench).await,
            Job::Tenfold => tenfold::measure(bench).await,
            Job::Soak => soak::measure(bench).await,
        };
        match table {
            Ok(table) => table.print()?,
            Err(error) => {
                failures += 1;
                writeln!(stdout(), "FAILED: {error:#}")?;
            }
        }
    }
    anyhow::ensure!(failures == 0, "{failures} of {} workloads failed", chosen.len());
    Ok(())
}
