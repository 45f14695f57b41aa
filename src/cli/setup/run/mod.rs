//! `repogate run`: a private proxy, and a command that can reach nothing else.
//!
//! ```text
//! repogate run ─┬─ repogate serve                    holds the token
//!               └─ bwrap ── inside ── COMMAND        `inside` relays the sandbox's port to `run`
//! ```

mod environment;
mod isolate;
mod private_proxy;
mod signals;
mod summary;
mod tokens;

use std::ffi::OsString;
use std::net::Ipv4Addr;
use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::{host, say};
use crate::cli::one_agent::{AGENT, OneAgent};
use crate::cli::sandbox::Sandbox;
use crate::cli::serve;
use isolate::{Isolation, Shares};
use private_proxy::PrivateProxy;
use signals::Signals;
use tokens::Tokens;

/// The hidden command by which `run` starts its own parts.
pub const STAGE: &str = "run-stage";

#[derive(clap::Args)]
#[command(after_help = "Inside a clone, --repo defaults to its origin. The token comes from GH_TOKEN, \
                        GITHUB_TOKEN or `gh auth token`.")]
pub struct Args {
    #[command(flatten)]
    one_agent: OneAgent,
    /// Pass a variable in, or set it; repeat for more
    #[arg(long, short, value_name = "NAME[=VALUE]", help_heading = "Sandbox")]
    env: Vec<String>,
    #[command(flatten, next_help_heading = "Sandbox")]
    shares: Shares,
    /// Only set the environment: the command can go around the proxy, and read your files
    #[arg(long, conflicts_with = "Shares")]
    no_isolate: bool,
    #[arg(required = true, trailing_var_arg = true, help_heading = "Command")]
    command: Vec<OsString>,
}

#[derive(clap::Subcommand)]
pub enum Stage {
    Proxy(Box<serve::Args>),
    Inside {
        #[arg(last = true)]
        command: Vec<OsString>,
    },
}

pub fn stage(stage: Stage) -> anyhow::Result<ExitCode> {
    match stage {
        Stage::Proxy(args) => private_proxy::serve_until_orphaned(*args),
        Stage::Inside { command } => block_on(isolate::inside(&command)),
    }
}

pub fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    let options = &mut args.one_agent;
    let github = options.github_host.clone().unwrap_or_default();
    if options.repo.is_empty() {
        let origin = host::origin(&github).context("give --repo OWNER/NAME")?;
        options.repo.push(origin.as_str().parse().map_err(anyhow::Error::msg)?);
    }
    options.listen.get_or_insert((Ipv4Addr::LOCALHOST, 0).into());
    options.admin_listen.get_or_insert((Ipv4Addr::LOCALHOST, 0).into());

    let tokens = Tokens::find(&github)?;
    let shows_token = args.command.iter().any(|word| tokens.are_in(word.as_encoded_bytes()));
    ensure!(!shows_token, "the command's arguments hold the real token; it needs none");
    let asked = environment::asked_for(&args.env, &tokens)?;
    let isolation =
        (!args.no_isolate).then(|| Isolation::plan(&args.shares, &options.state_dir()?, &args.command));
    let isolation = isolation.transpose()?;

    let proxy = PrivateProxy::start(options, &tokens)?;
    if let Some(agent) = proxy.config.policy.agents.get(AGENT) {
        let anonymous =
            if tokens.for_proxy.is_none() { ", anonymously: no GitHub token was found" } else { "" };
        say(&format!("{} on {}{anonymous}", agent.mode, agent.repos));
    }
    let outcome = block_on(async {
        let signals = Signals::watch()?;
        if let Some(isolation) = isolation {
            return isolation.run(&args.command, asked, &proxy, &tokens, signals).await;
        }
        say("not isolated: the command can go around the proxy, and read your files and credentials");
        let mut variables = environment::all_but(&tokens);
        let sandbox = Sandbox::beside(&proxy.config, proxy.address);
        variables.extend(environment::for_proxy(sandbox, &proxy.config)?.chain(asked));
        let mut command = signals::command(&args.command)?;
        signals.place(command.env_clear().envs(variables));
        signals::supervise(&mut command, signals.into_stream(), "").await
    });
    summary::print(&proxy.stop());
    outcome
}

fn block_on(work: impl Future<Output = anyhow::Result<ExitCode>>) -> anyhow::Result<ExitCode> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}
