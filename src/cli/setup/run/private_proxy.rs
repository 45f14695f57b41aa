//! A proxy for one run. Its own ports, CA and state folder let any number run at once.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};
use std::thread::JoinHandle;

use anyhow::{Context, bail};
use rustix::process::{Signal, getpid, kill_process};
use secrecy::ExposeSecret;

use super::{STAGE, Tokens, say};
use crate::appliance::state_folder;
use crate::cli::one_agent::{OneAgent, save_policy};
use crate::cli::serve;
use crate::config::Config;

const TOKEN_VARIABLE: &str = "GH_TOKEN";

pub struct PrivateProxy {
    pub config: Config,
    pub address: SocketAddr,
    process: Child,
    /// Held back until the end, since the command owns the terminal.
    messages: JoinHandle<Vec<String>>,
    folder: RunFolder,
}

impl PrivateProxy {
    pub fn start(options: &OneAgent, tokens: &Tokens) -> anyhow::Result<Self> {
        let folder = RunFolder::create(&options.state_dir()?)?;
        let config =
            options.config_in(folder.0.clone(), tokens.for_proxy.as_ref().map(|_| TOKEN_VARIABLE))?;
        let file = folder.0.join("repogate.yaml");
        save_policy(&config, &file)?;

        let mut process = Command::new(std::env::current_exe()?)
            .args([STAGE, "proxy", "--config"])
            .arg(&file)
            .envs(tokens.for_proxy.iter().map(|token| (TOKEN_VARIABLE, token.expose_secret())))
            // Out of reach of Ctrl-C, which the command may well survive.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .context("cannot start the proxy")?;
        let mut lines =
            BufReader::new(process.stderr.take().context("no pipe")?).lines().map_while(Result::ok);
        let mut early = Vec::new();
        let address = loop {
            let Some(line) = lines.next() else {
                process.wait()?;
                bail!("the proxy did not start: {}", early.join("; ").trim_start_matches("repogate: "));
            };
            match line.strip_prefix("proxy: ") {
                Some(address) => break address.parse()?,
                None => early.push(line),
            }
        };
        early.iter().for_each(|line| say(line));
        let messages = std::thread::spawn(|| {
            let mut troubles = lines.filter(|line| !line.starts_with("admin: ") && !line.contains(" INFO "));
            let first = troubles.by_ref().take(20).collect();
            troubles.for_each(drop);
            first
        });
        Ok(Self { config, address, process, messages, folder })
    }

    /// Gives the run's folder, once the audit log in it is whole.
    pub fn stop(mut self) -> PathBuf {
        // Waiting closes its standard input.
        let _ = self.process.wait();
        self.messages.join().unwrap_or_default().iter().for_each(|line| say(line));
        self.folder.0.clone()
    }
}

/// Stops when standard input closes, which it does however `run` ends.
pub fn serve_until_orphaned(args: serve::Args) -> anyhow::Result<ExitCode> {
    std::thread::spawn(|| {
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        kill_process(getpid(), Signal::TERM)
    });
    serve::run(args)
}

/// Only the audit log and the policy that it names outlast the run.
struct RunFolder(PathBuf);

impl RunFolder {
    fn create(state_dir: &Path) -> anyhow::Result<Self> {
        let mut mark = [0; 4];
        aws_lc_rs::rand::fill(&mut mark).context("the system gave no random bytes")?;
        let name = format!("{}-{}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ"), hex::encode(mark));
        let folder = state_dir.join("runs").join(name);
        state_folder::create(&folder)?;
        Ok(Self(folder.canonicalize()?))
    }
}

impl Drop for RunFolder {
    fn drop(&mut self) {
        let has_log = self.0.join("audit").exists();
        for entry in self.0.read_dir().into_iter().flatten().flatten() {
            if !has_log || !matches!(entry.file_name().to_str(), Some("audit" | "repogate.yaml")) {
                let _ = std::fs::remove_file(entry.path()).or_else(|_| std::fs::remove_dir_all(entry.path()));
            }
        }
        let _ = std::fs::remove_dir(&self.0);
    }
}
