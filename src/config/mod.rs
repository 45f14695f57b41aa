//! A YAML file becomes checked types.

mod agents;
pub mod control;
mod github;
mod hosts;
mod limits;
mod logins;
mod secret;
mod upstream;
mod yaml;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};

pub use agents::{AgentName, AgentSettings};
pub use github::{App, GitHub, GitHubHost};
pub use hosts::{HostEntry, SecretHeader};
pub use limits::Limits;
pub use logins::check_logins;
pub use secret::SecretSource;
pub use upstream::{HostPort, ParentProxy, Upstream};
pub use yaml::{from_yaml, read_text, unique_keys};

use crate::policy::{Action, Pattern, Patterns, Policy};

/// The file as written, with defaults filled in. It says where secrets are, and holds none.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Settings {
    pub listen: SocketAddr,
    pub admin: control::Admin,
    pub state_dir: PathBuf,
    pub ca: Option<OwnCa>,
    pub github: GitHub,
    pub upstream: Upstream,
    pub defaults: AgentSettings,
    #[serde(deserialize_with = "yaml::unique_keys")]
    pub agents: BTreeMap<AgentName, AgentSettings>,
    pub protected_branches: Vec<Pattern>,
    pub protected_paths: Vec<Pattern>,
    pub protected_labels: Vec<String>,
    /// Test fixtures, whose contents may look like secrets.
    pub secret_exempt_paths: Vec<Pattern>,
    /// The room for the history that pushes are judged against.
    pub git_cache_mb: u32,
    pub limits: Limits,
    pub audit: crate::audit::Settings,
    pub store: control::Store,
    pub acmm_level: control::AcmmLevel,
    pub planning: control::Planning,
    pub classifier: control::Classifier,
    pub governor: control::Governor,
}

/// The operator's own CA, in place of the one in the state folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnCa {
    pub cert: PathBuf,
    pub key: PathBuf,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 3128).into(),
            admin: Default::default(),
            state_dir: "state".into(),
            ca: None,
            github: Default::default(),
            upstream: Default::default(),
            defaults: Default::default(),
            agents: Default::default(),
            protected_branches: Vec::new(),
            protected_paths: ".github/workflows/**".parse().into_iter().collect(),
            protected_labels: ["plan", "epic", "hold"].map(String::from).into(),
            secret_exempt_paths: Vec::new(),
            git_cache_mb: 10_240,
            limits: Default::default(),
            audit: Default::default(),
            store: Default::default(),
            acmm_level: Default::default(),
            planning: Default::default(),
            classifier: Default::default(),
            governor: Default::default(),
        }
    }
}

/// Settings that have passed every check that needs no secret.
#[derive(Debug)]
pub struct Config {
    pub settings: Settings,
    pub policy: Policy,
    /// A digest of the settings, which audit records name.
    pub version: String,
    /// The file that a reload reads.
    pub file: Option<PathBuf>,
    folder: PathBuf,
}

impl Config {
    pub fn load(file: &Path) -> anyhow::Result<Self> {
        let file = std::path::absolute(file)?;
        let folder = file.parent().unwrap_or(&file);
        let config = Self::parse(&read_text(&file)?, folder).with_context(|| file.display().to_string())?;
        Ok(Self { file: Some(file), ..config })
    }

    /// Relative paths start at `folder`.
    pub fn parse(text: &str, folder: &Path) -> anyhow::Result<Self> {
        Self::new(from_yaml(text)?, folder)
    }

    pub fn new(settings: Settings, folder: &Path) -> anyhow::Result<Self> {
        if settings.agents.is_empty() {
            bail!(
                "agents: at least one is needed, such as `agents: {{worker: {{secret: {{env: WORKER_SECRET}}, repos: [OWNER/NAME]}}}}`"
            );
        }
        if settings.defaults.secret.is_some() {
            bail!("defaults.secret: agents that share a secret could pose as each other; give each its own");
        }
        settings.github.check()?;
        let mut agents = BTreeMap::new();
        for (name, own) in &settings.agents {
            let agent = own.agent(name, &settings.defaults)?;
            if agent.actions.contains(Action::CopilotUse) && settings.github.copilot_token.is_none() {
                bail!("agents.{name}: copilot.use has a credential of its own; set `github.copilot_token`");
            }
            agents.insert(name.to_string(), Arc::new(agent));
        }
        let protecting = |key: &'static str, patterns: &[Pattern]| {
            Patterns::protecting(patterns.to_vec()).map_err(anyhow::Error::msg).context(key)
        };
        let policy = Policy {
            agents,
            protected_branches: protecting("protected_branches", &settings.protected_branches)?,
            protected_paths: protecting("protected_paths", &settings.protected_paths)?,
            protected_labels: settings.protected_labels.clone(),
        };
        let digest = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, &serde_json::to_vec(&settings)?);
        let version = hex::encode(digest.as_ref().get(..6).unwrap_or_default());
        let config = Self { settings, policy, version, file: None, folder: folder.to_owned() };
        control::check(&config)?;
        Ok(config)
    }

    /// A path from the settings, as seen from the working directory.
    pub fn path(&self, written: &Path) -> PathBuf {
        self.folder.join(written)
    }

    pub fn state_dir(&self) -> PathBuf {
        self.path(&self.settings.state_dir)
    }

    pub fn secret(&self, source: &SecretSource) -> anyhow::Result<secrecy::SecretString> {
        source.read(&self.folder)
    }

    /// Every secret that the settings name, with its key.
    pub fn secret_sources(&self) -> Vec<(String, &SecretSource)> {
        let Settings { github, defaults, agents, upstream, .. } = &self.settings;
        let shared = [
            ("github.token", github.token.as_ref()),
            ("github.app.private_key", github.app.as_ref().map(|app| &app.private_key)),
            ("github.copilot_token", github.copilot_token.as_ref()),
            ("defaults.token", defaults.token.as_ref()),
            (
                "upstream.proxy.credentials",
                upstream.proxy.as_ref().and_then(|proxy| proxy.credentials.as_ref()),
            ),
        ];
        let own = agents.iter().flat_map(|(name, agent)| {
            [
                (format!("agents.{name}.secret"), agent.secret.as_ref()),
                (format!("agents.{name}.token"), agent.token.as_ref()),
            ]
        });
        let named = shared.into_iter().map(|(key, source)| (key.to_owned(), source)).chain(own);
        let headers = self.secret_headers().into_iter().map(|(key, header)| (key, &header.secret));
        named
            .filter_map(|(key, source)| Some((key, source?)))
            .chain(headers)
            .chain(control::secret_sources(self))
            .collect()
    }

    /// The headers of all `hosts` entries, by the key that their rules name.
    pub fn secret_headers(&self) -> Vec<(String, &SecretHeader)> {
        let own = self
            .settings
            .agents
            .iter()
            .flat_map(|(name, agent)| agent.host_entries(&format!("agents.{name}")));
        let entries = own.chain(self.settings.defaults.host_entries("defaults"));
        entries.filter_map(|(key, entry)| Some((format!("{key}.header"), entry.header()?))).collect()
    }

    /// Settings that are valid, but unlikely to do what was meant.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = control::warnings(self);
        for (name, agent) in &self.policy.agents {
            if agent.repos.listed().is_empty() && agent.read_repos.listed().is_empty() && !agent.public_reads
            {
                warnings.push(format!(
                    "agents.{name}: no `repos` or `read_repos`, so it can reach no repository"
                ));
            }
            for rule in agent.hosts.iter().filter(|rule| self.settings.github.host.owns(rule.host.name())) {
                warnings.push(format!(
                    "agents.{name}.hosts: {} is GitHub's, so `repos` decides and this entry does nothing",
                    rule.host.name()
                ));
            }
        }
        warnings
    }
}
