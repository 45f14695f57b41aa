//! Serving without a file: one agent, from options and the environment.

use std::io::Write;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::sandbox::{self, Sandbox};
use crate::appliance::state_folder;
use crate::config::{AgentSettings, Config, GitHubHost, HostEntry, HostPort, SecretSource, Settings};
use crate::policy::{Action, HostPattern, Mode, Pattern, RepoPattern};

pub const AGENT: &str = "agent";
const COPILOT_TOKEN: &str = "COPILOT_GITHUB_TOKEN";

#[derive(clap::Args)]
pub struct OneAgent {
    /// A repository that the agent may work on; repeat for more
    #[arg(long, value_name = "OWNER/NAME")]
    pub repo: Vec<RepoPattern>,
    /// read, issues, prs, merge or maintain [default: read]
    #[arg(long)]
    mode: Option<Mode>,
    /// A repository that the agent may only read
    #[arg(long, value_name = "OWNER/NAME")]
    read_repo: Vec<RepoPattern>,
    /// Branches that the agent may write [default: agent/**]
    #[arg(long, value_name = "GLOB")]
    branch: Vec<Pattern>,
    /// Another host that the agent may reach
    #[arg(long, value_name = "NAME")]
    host: Vec<HostPattern>,
    /// An action on top of the mode; `repogate actions` lists them
    #[arg(long, value_name = "ACTION")]
    allow: Vec<Action>,
    /// An action to take away
    #[arg(long, value_name = "ACTION")]
    deny: Vec<Action>,
    /// Also read any public repository, without the token
    #[arg(long)]
    public_reads: bool,
    /// The proxy port [default: 127.0.0.1:3128; for `run`, a free one]
    #[arg(long, value_name = "ADDRESS")]
    pub listen: Option<SocketAddr>,
    /// The admin port [default: 127.0.0.1:3129; for `run`, a free one]
    #[arg(long, value_name = "ADDRESS")]
    pub admin_listen: Option<SocketAddr>,
    /// [default: ~/.local/state/repogate]
    #[arg(long, value_name = "FOLDER")]
    pub state_dir: Option<PathBuf>,
    /// An Enterprise Server, or NAME.ghe.com [default: github.com]
    #[arg(long, value_name = "NAME")]
    pub github_host: Option<GitHubHost>,
    /// Certificates to trust upstream, beside the system's
    #[arg(long, value_name = "FILE")]
    upstream_ca: Option<PathBuf>,
    /// Dial another address in place of a host
    #[arg(long, value_name = "HOST:PORT=HOST:PORT", value_parser = redirection)]
    connect_to: Vec<(HostPort, HostPort)>,
}

fn redirection(text: &str) -> Result<(HostPort, HostPort), String> {
    let (from, to) = text.split_once('=').ok_or("write HOST:PORT=HOST:PORT")?;
    Ok((from.parse()?, to.parse()?))
}

impl OneAgent {
    pub fn state_dir(&self) -> anyhow::Result<PathBuf> {
        Ok(std::path::absolute(self.state_dir.clone().map_or_else(default_state_dir, Ok)?)?)
    }

    /// Also makes the agent's secret, which lasts across restarts.
    pub fn config(&self) -> anyhow::Result<Config> {
        let token = ["GH_TOKEN", "GITHUB_TOKEN"].into_iter().find(|name| is_set(name));
        if token.is_none() {
            tracing::warn!("neither GH_TOKEN nor GITHUB_TOKEN is set, so requests go to GitHub anonymously");
        }
        self.config_in(self.state_dir()?, token)
    }

    /// `token` names the variable that holds GitHub's.
    pub fn config_in(&self, state_dir: PathBuf, token: Option<&str>) -> anyhow::Result<Config> {
        let secret = state_dir.join("agent.secret");
        state_folder::create(&state_dir)?;
        state_folder::token(&secret, "rgs")?;
        let agent = AgentSettings {
            secret: Some(SecretSource::File(secret)),
            mode: self.mode,
            repos: Some(self.repo.clone()),
            read_repos: Some(self.read_repo.clone()),
            branches: Some(self.branch.clone()).filter(|branches| !branches.is_empty()),
            hosts: Some(self.host.iter().cloned().map(HostEntry::from).collect()),
            allow: Some(self.allow.clone()),
            deny: self.deny.clone(),
            public_reads: Some(self.public_reads),
            ..AgentSettings::default()
        };
        let mut settings = Settings {
            state_dir,
            agents: [(AGENT.parse().map_err(anyhow::Error::msg)?, agent)].into(),
            ..Settings::default()
        };
        settings.listen = self.listen.unwrap_or(settings.listen);
        settings.admin.listen = self.admin_listen.unwrap_or(settings.admin.listen);
        settings.github.host = self.github_host.clone().unwrap_or_default();
        settings.github.token = token.map(|name| SecretSource::Env(name.into()));
        if self.allow.contains(&Action::CopilotUse) {
            ensure!(
                is_set(COPILOT_TOKEN),
                "--allow copilot.use needs a token of its own, in {COPILOT_TOKEN}"
            );
            settings.github.copilot_token = Some(SecretSource::Env(COPILOT_TOKEN.into()));
        }
        settings.upstream.ca_file = self.upstream_ca.as_ref().map(std::path::absolute).transpose()?;
        settings.upstream.connect_to = self.connect_to.iter().cloned().collect();
        Config::new(settings, Path::new(""))
    }
}

fn is_set(variable: &str) -> bool {
    std::env::var(variable).is_ok_and(|token| !token.trim().is_empty())
}

/// Not the working directory, which is often the very clone that the agent is given.
pub fn default_state_dir() -> anyhow::Result<PathBuf> {
    let named = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let base = named.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    Ok(base.context("there is no home folder; give --state-dir")?.join("repogate"))
}

/// Where a command that is given no file looks for a proxy's state: `./state`, or else that of `serve --repo`.
pub fn nearest_state_dir() -> PathBuf {
    let here = Settings::default().state_dir;
    if here.join("audit").is_dir() { here } else { default_state_dir().unwrap_or(here) }
}

/// As a file that gives the same policy, for a configuration that came from options.
pub fn save_policy(config: &Config, file: &Path) -> anyhow::Result<()> {
    let settings = &config.settings;
    let written = serde_json::json!({
        "listen": settings.listen,
        "admin": {"listen": settings.admin.listen},
        "state_dir": settings.state_dir,
        "github": settings.github,
        "upstream": settings.upstream,
        "agents": settings.agents,
    });
    state_folder::write(file, &serde_yaml::to_string(&written)?, state_folder::PRIVATE)
}

/// Also saves the policy, for the other commands.
pub fn print_environment(config: &Config, proxy: SocketAddr) -> anyhow::Result<()> {
    save_policy(config, &config.state_dir().join(crate::admin::SERVED_FILE))?;
    let mut out = std::io::stdout().lock();
    writeln!(
        out,
        "# The sandbox's environment. Keep {} out of the sandbox, except for ca.pem.",
        config.state_dir().display().to_string().escape_debug()
    )?;
    let variables = Sandbox::beside(config, proxy).environment(config, AGENT)?;
    write!(out, "{}", sandbox::exports(&variables))?;
    Ok(out.flush()?)
}
