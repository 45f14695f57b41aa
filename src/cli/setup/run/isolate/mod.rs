//! The sandbox. It starts empty, and gets only what `view` lists, less what `survey` covers.

mod bubblewrap;
mod git;
mod relay;
mod seccomp;
mod survey;
mod view;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;

pub use relay::inside;
pub use view::Shares;

use super::environment::{self, Environment};
use super::{PrivateProxy, STAGE, Signals, Tokens, say, signals};
use crate::cli::sandbox::Sandbox;
use crate::proxy::Authority;
use bubblewrap::Bubblewrap;
use relay::Relay;
use survey::Survey;
use view::{Mount, View};

const CANNOT: &str = "cannot isolate the command (--no-isolate runs it all the same)";
const CA: &str = "/run/repogate/ca.pem";
const PROGRAM: &str = "/run/repogate/repogate";

pub struct Isolation {
    bubblewrap: Bubblewrap,
    view: View,
}

impl Isolation {
    pub fn plan(shares: &Shares, state_dir: &Path, command: &[OsString]) -> anyhow::Result<Self> {
        let program = command.first().map(PathBuf::from).unwrap_or_default();
        let planned =
            || Ok(Self { bubblewrap: Bubblewrap::find()?, view: View::new(shares, state_dir, &program)? });
        planned().map_err(|error: anyhow::Error| error.context(CANNOT))
    }

    pub async fn run(
        mut self,
        command: &[OsString],
        asked: Environment,
        proxy: &PrivateProxy,
        tokens: &Tokens,
        signals: Signals,
    ) -> anyhow::Result<ExitCode> {
        let scratch = proxy.config.state_dir();
        let relay = Relay::open(&scratch)?;
        let (covers, absent) = Survey::of(&self.view, tokens, &scratch).context(CANNOT)?;
        self.view.mounts.extend(covers);
        self.view.mounts.extend([
            (CA.into(), Mount::ReadOnly(Authority::files(&proxy.config).0)),
            (PROGRAM.into(), Mount::ReadOnly(std::env::current_exe()?)),
            (relay::SOCKET.into(), Mount::ReadOnly(relay.socket.clone())),
        ]);

        let sandbox =
            Sandbox { proxy: relay::PORT.to_string(), ca: CA.into(), git: git::carried_settings(tokens) };
        let mut variables = environment::harmless(tokens);
        variables.extend(self.view.environment()?);
        variables.extend(environment::for_proxy(sandbox, &proxy.config)?.chain(asked));

        let mut bwrap = self.bubblewrap.command(&self.view.mounts, &scratch).context(CANNOT)?;
        signals.place(bwrap.args([PROGRAM, STAGE, "inside", "--"]).args(command).envs(variables));
        let child = bwrap.spawn().context(CANNOT)?;
        let status = relay.serve(child, proxy.address, signals.into_stream()).await.context(CANNOT);
        for planted in absent.iter().filter(|file| file.symlink_metadata().is_ok()) {
            let aside = planted.with_added_extension("quarantined");
            let outcome = match std::fs::rename(planted, &aside) {
                Ok(()) => format!("it is now {}", aside.display()),
                Err(error) => format!("remove it before you run git ({error})"),
            };
            say(&format!("{} appeared, which can make git run programs; {outcome}", planted.display()));
        }
        status.map(signals::exit_code)
    }
}
