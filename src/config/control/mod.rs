//! The control plane's settings.

mod checks;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::anyhow;
use serde::{Deserialize, Serialize};

pub(super) use checks::{check, warnings};

use super::{AgentName, Config, SecretSource};
pub use crate::planner::ClassifierSettings as Classifier;
use crate::planner::Registry;
use crate::plans::Rules;
use crate::policy::RepoName;
use crate::text::printable;

/// The built-in architect, which is paused and resumed under this name.
pub const BUILTIN: &str = "builtin";
/// The name of the token in the state folder.
pub const ROOT_TOKEN: &str = "admin";
pub const PLAN_LABELS: [&str; 2] = ["plan", "epic"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Admin {
    pub listen: SocketAddr,
    pub tls: Option<AdminTls>,
    /// Where people reach the admin port, for links.
    pub public_url: Option<String>,
    #[serde(deserialize_with = "super::yaml::unique_keys")]
    pub tokens: BTreeMap<AgentName, Token>,
}

impl Default for Admin {
    fn default() -> Self {
        Self { listen: ([127, 0, 0, 1], 3129).into(), tls: None, public_url: None, tokens: BTreeMap::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AdminTls {
    pub cert: PathBuf,
    pub key: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Token {
    pub secret: SecretSource,
    #[serde(default)]
    pub role: Role,
}

/// Each includes those before it.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    utoipa::ToSchema,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    #[default]
    Viewer,
    Reviewer,
    Admin,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Store {
    /// A PostgreSQL URL. Without one, the state is in SQLite, in the state folder.
    pub url: Option<SecretSource>,
    /// A replica that has not heard from PostgreSQL for this long denies everything.
    pub max_offline_s: NonZeroU32,
}

impl Default for Store {
    fn default() -> Self {
        Self { url: None, max_offline_s: NonZeroU32::MIN.saturating_add(299) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct AcmmLevel(u8);

impl Default for AcmmLevel {
    fn default() -> Self {
        Self(4)
    }
}

impl TryFrom<i64> for AcmmLevel {
    type Error = String;
    fn try_from(level: i64) -> Result<Self, String> {
        let known = u8::try_from(level).ok().filter(|level| (1..=6).contains(level));
        known.map(Self).ok_or_else(|| format!("acmm_level is 1 to 6, not {level}"))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Planning {
    pub architect: String,
    pub plan_from_label: bool,
    pub plan_auto_approve: bool,
    /// Where labels are looked for.
    pub repos: Vec<RepoName>,
    /// Skills for the planner, in place of the built-in ones.
    pub registry: Option<PathBuf>,
    /// Signs GitHub's deliveries to the admin port.
    pub webhook_secret: Option<SecretSource>,
    pub notify: Option<Notify>,
}

impl Default for Planning {
    fn default() -> Self {
        Self {
            architect: BUILTIN.into(),
            plan_from_label: false,
            plan_auto_approve: false,
            repos: Vec::new(),
            registry: None,
            webhook_secret: None,
            notify: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Notify {
    /// A secret, because a chat service's hook URL is one.
    pub url: SecretSource,
    /// Signs each notification.
    pub secret: Option<SecretSource>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Governor {
    pub poll_interval_s: NonZeroU32,
    pub kick_interval_s: NonZeroU32,
    pub lease_s: NonZeroU32,
    pub lease_cap_s: NonZeroU32,
    pub review_hold_s: NonZeroU32,
    pub replan: Replan,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Replan {
    pub enabled: bool,
    pub interval_s: NonZeroU32,
    pub stall_threshold_s: NonZeroU32,
    pub max_replans: u32,
}

fn minutes(count: u32) -> NonZeroU32 {
    NonZeroU32::new(count * 60).unwrap_or(NonZeroU32::MIN)
}

impl Default for Governor {
    fn default() -> Self {
        Self {
            poll_interval_s: minutes(1),
            kick_interval_s: minutes(10),
            lease_s: minutes(60),
            lease_cap_s: minutes(8 * 60),
            review_hold_s: minutes(7 * 24 * 60),
            replan: Replan::default(),
        }
    }
}

impl Default for Replan {
    fn default() -> Self {
        Self { enabled: true, interval_s: minutes(30), stall_threshold_s: minutes(6 * 60), max_replans: 5 }
    }
}

impl Config {
    pub fn plans_from_labels(&self) -> bool {
        self.settings.planning.plan_from_label && self.settings.acmm_level.0 >= 5
    }

    pub fn rules(&self) -> Rules {
        let (planning, governor) = (&self.settings.planning, &self.settings.governor);
        Rules {
            lease_s: governor.lease_s.get(),
            lease_cap_s: governor.lease_cap_s.get(),
            review_hold_s: governor.review_hold_s.get(),
            kick_interval_s: governor.kick_interval_s.get(),
            stall_threshold_s: governor.replan.stall_threshold_s.get(),
            max_replans: governor.replan.max_replans,
            auto_approve: planning.plan_auto_approve && self.settings.acmm_level.0 == 6,
            architect_takes_feedback: planning.architect != BUILTIN,
            classifier: self.settings.classifier.clone(),
        }
    }

    pub fn skills(&self) -> anyhow::Result<Registry> {
        let Some(file) = &self.settings.planning.registry else { return Ok(Registry::builtin()?) };
        let load = || Registry::from_json(&super::read_text(&self.path(file))?).map_err(anyhow::Error::from);
        load().map_err(|error| anyhow!("planning.registry: {}", printable(&format!("{error:#}"))))
    }

    /// Why the architect cannot be asked about this repository, if it cannot.
    pub fn architect_obstacle(&self, repo: &RepoName) -> Option<String> {
        let name = &self.settings.planning.architect;
        let blind = self.policy.agents.get(name).is_some_and(|architect| !architect.can_read(repo));
        blind.then(|| format!("the architect may not read {repo}; add it to `agents.{name}.read_repos`"))
    }
}

/// Every secret that these settings name, with its key. Agents' writes are scanned for them too.
pub fn secret_sources(config: &Config) -> Vec<(String, &SecretSource)> {
    let settings = &config.settings;
    let notify = settings.planning.notify.as_ref();
    let single = [
        ("store.url", settings.store.url.as_ref()),
        ("planning.webhook_secret", settings.planning.webhook_secret.as_ref()),
        ("planning.notify.url", notify.map(|notify| &notify.url)),
        ("planning.notify.secret", notify.and_then(|notify| notify.secret.as_ref())),
    ];
    let tokens = settings.admin.tokens.iter();
    (single.into_iter().filter_map(|(key, source)| Some((key.to_owned(), source?))))
        .chain(tokens.map(|(name, token)| (format!("admin.tokens.{name}.secret"), &token.secret)))
        .collect()
}
