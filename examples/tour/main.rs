//! `cargo run --release --example tour`: the appliance, a fake GitHub and four agents, all on loopback.

#![allow(clippy::indexing_slicing, reason = "indexing a JSON value gives null, and never panics")]

mod builder;
mod company;
mod history;
mod plans;
#[path = "../../tests/support/mod.rs"]
mod support;
mod traffic;

use std::io::{Write, stdout};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};

use self::builder::Builder;
use self::support::{Rig, Setup, secret_of};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

static IS_OVER: AtomicBool = AtomicBool::new(false);

/// Runs repogate against a fake GitHub, in a temporary folder, until Ctrl-C
#[derive(Parser)]
struct Args {
    /// Start with no plans and no traffic
    #[arg(long)]
    empty: bool,
    /// Put this many more denials in the log
    #[arg(long, value_name = "COUNT", default_value_t = 0, conflicts_with = "empty")]
    denials: u32,
}

fn main() -> Result<ExitCode> {
    // The tour is its own appliance, so that nothing else has to be built first.
    if std::env::args_os().nth(1).is_some_and(|first| first == "serve") {
        return Ok(repogate::cli::main());
    }
    let args = Args::parse();
    let signals = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    signals.block_on(end_on_signals())?;

    let mut rig = company::start(Setup::new(std::env::current_exe()?));
    if !args.empty {
        writeln!(stdout(), "Setting the scene…")?;
        plans::leave_one_stalled(&mut rig);
        history::make_up(&mut rig, args.denials)?;
        plans::propose(&rig);
    }
    let mut builder = (!args.empty).then(|| Builder::start(&rig));
    directions(&rig)?;

    let mut random = fastrand::Rng::with_seed(1);
    while !is_over() {
        if let Some(builder) = &mut builder {
            traffic::pick(&mut random).play(&rig);
            builder.work_if_due();
        }
        rig.github.take_requests();
        std::thread::sleep(Duration::from_millis(random.u64(600..2400)));
    }
    Ok(ExitCode::SUCCESS)
}

fn is_over() -> bool {
    IS_OVER.load(Ordering::Relaxed)
}

/// Ending in good order stops the appliance and removes the temporary folders.
async fn end_on_signals() -> Result<()> {
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
        let mut signals = signal(kind)?;
        tokio::spawn(async move {
            signals.recv().await;
            IS_OVER.store(true, Ordering::Relaxed);
        });
    }
    Ok(())
}

fn directions(rig: &Rig) -> Result<()> {
    let token = |file| rig.read(file).trim().to_owned();
    let ca = rig.path("state/ca.pem").display().to_string();
    Ok(writeln!(
        stdout(),
        "
Dashboard:      http://{}/
Admin token:    {}
Reviewer token: {}
Viewer token:   {}

1. Sign in, and open the plan that awaits review. Approve it: the agent `builder` then claims its tasks and pushes.
2. Under Denials, open one to see why, and grant it.
3. Under Agents, pause the architect. Then plan an issue.

To be `builder` yourself, with git or curl:
  export HTTPS_PROXY=http://builder:{}@{}
  export GIT_SSL_CAINFO={ca}
  export CURL_CA_BUNDLE={ca}
  git clone https://github.com/acme/widgets

GitHub is a fake, and traffic from before now is made up. Ctrl-C ends the tour.",
        rig.process.admin,
        token("state/admin.token"),
        token("reviewer.token"),
        token("viewer.token"),
        secret_of("builder"),
        rig.process.proxy,
    )?)
}
