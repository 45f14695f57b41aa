//! `repogate serve`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use tokio::net::TcpSocket;
use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};

use super::one_agent;
use crate::admin;
use crate::appliance::Appliance;
use crate::audit::Record;
use crate::config::Config;
use crate::proxy::{self, AgentApi, Authority, Proxy};
use crate::resolve::catalog;

const STOP_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(2);
const BACKLOG: u32 = 4096;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("policy").args(["config", "repo"]).required(true))]
pub struct Args {
    /// The configuration file
    #[arg(long, value_name = "FILE", conflicts_with = "OneAgent")]
    config: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Without a file")]
    one_agent: one_agent::OneAgent,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    report_to_stderr();
    // The first request should not have to wait for the schema, or for AWS-LC to seed its generator.
    std::thread::spawn(|| (catalog::routes(), catalog::schema(), aws_lc_rs::rand::fill(&mut [0])));
    raise_file_limit();
    let config = args.config.as_deref().map_or_else(|| args.one_agent.config(), Config::load)?;
    config.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
    let appliance = Arc::new(Appliance::open(config)?);
    let authority = Authority::open(&appliance.config())?;

    let control = Builder::new_multi_thread().worker_threads(1).thread_name("admin").enable_all().build()?;
    let admin = control.block_on(admin::start(appliance.clone()))?;
    crate::upstream::ADMIN_ADDRESS.get_or_init(|| admin.address);
    let agent_api = AgentApi { router: admin.agent_api, runtime: control.handle().clone() };
    let proxy = Proxy::new(appliance.clone(), authority, agent_api)?;
    let runtime = proxy::runtime()?;
    let outcome = runtime.block_on(async {
        watch_signals(&appliance)?;
        let listener = listen(appliance.config().settings.listen)?;
        appliance.mark_serving();
        writeln!(std::io::stderr(), "proxy: {}\nadmin: {}", listener.local_addr()?, admin.address)?;
        if args.config.is_none() {
            one_agent::print_environment(&appliance.config(), listener.local_addr()?)?;
        }
        proxy::serve(proxy, listener).await
    });
    // Requests that were cut are recorded as their tasks are dropped.
    runtime.shutdown_timeout(STOP_TIMEOUT);
    appliance.audit.close();
    control.block_on(admin.control.leave());
    control.shutdown_timeout(STOP_TIMEOUT);
    outcome.map(|()| ExitCode::SUCCESS)
}

/// Our own messages only: hudsucker's quote whole URLs, which may be signed.
fn report_to_stderr() {
    use tracing_subscriber::prelude::*;
    let ours = tracing_subscriber::filter::Targets::new().with_target("repogate", tracing::Level::INFO);
    let lines =
        tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
    lines.finish().with(ours).init();
}

fn listen(address: std::net::SocketAddr) -> anyhow::Result<tokio::net::TcpListener> {
    let listener = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        // Accepted connections inherit these.
        socket.set_nodelay(true)?;
        socket.set_keepalive(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listener().with_context(|| format!("listen: cannot open {address}"))
}

/// Each connection takes a descriptor on both sides, and the usual soft limit is 1,024.
fn raise_file_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let limit = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
}

fn watch_signals(appliance: &Arc<Appliance>) -> std::io::Result<()> {
    let (mut hangup, mut terminate, mut interrupt) =
        (signal(SignalKind::hangup())?, signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // Past a file size limit the log's write then fails, which gives a 503, and the process lives.
    drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
    let appliance = appliance.clone();
    tokio::spawn(async move {
        loop {
            let appliance = appliance.clone();
            tokio::select! {
                _ = hangup.recv() => drop(tokio::task::spawn_blocking(move || reload(&appliance))),
                _ = terminate.recv() => appliance.shutdown.cancel(),
                _ = interrupt.recv() => appliance.shutdown.cancel(),
            }
        }
    });
    Ok(())
}

fn reload(appliance: &Appliance) {
    if let Err(error) = appliance.reload() {
        return tracing::error!("reload refused, so the old policy stays in force: {error:#}");
    }
    let config = appliance.config();
    let _ = appliance.audit.append(&Record::admin(
        jiff::Timestamp::now(),
        "SIGHUP",
        "config.reloaded",
        &config.version,
    ));
    config.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
    tracing::info!("reloaded: policy {}", config.version);
}
