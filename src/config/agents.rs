//! The `agents` and `defaults` sections.

use std::fmt;

use anyhow::ensure;
use serde::{Deserialize, Serialize};

use super::{HostEntry, SecretSource};
use crate::policy::{Action, ActionSet, Agent, Budget, Mode, Pattern, Patterns, RepoPattern};

/// Fit for the user part of a proxy URL, a metric's label and a log.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct AgentName(String);

impl std::str::FromStr for AgentName {
    type Err = String;
    fn from_str(name: &str) -> Result<Self, String> {
        if (1..=64).contains(&name.len())
            && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
        {
            return Ok(Self(name.to_owned()));
        }
        Err(format!(
            "{name:?} cannot name an agent: use up to 64 letters, digits, dots, dashes and underscores"
        ))
    }
}

crate::text::deserialize_by_parsing!(AgentName);

impl fmt::Display for AgentName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// What an agent leaves out, it takes from `defaults`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct AgentSettings {
    pub secret: Option<SecretSource>,
    /// A GitHub token of the agent's own, in place of the shared credential.
    pub token: Option<SecretSource>,
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    pub repos: Option<Vec<RepoPattern>>,
    pub read_repos: Option<Vec<RepoPattern>>,
    pub branches: Option<Vec<Pattern>>,
    pub allow: Option<Vec<Action>>,
    /// Adds to the default's, so that naming one more action does not hand the others back.
    pub deny: Vec<Action>,
    pub hosts: Option<Vec<HostEntry>>,
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub require_plan: Option<bool>,
    pub public_reads: Option<bool>,
    pub budget: Option<Budget>,
}

/// A key that is left empty is a slip, and the default might give more than was meant.
fn given<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

impl AgentSettings {
    /// Each with its key in the file, which starts with `section`.
    pub(super) fn host_entries(&self, section: &str) -> Vec<(String, &HostEntry)> {
        self.hosts
            .iter()
            .flatten()
            .enumerate()
            .map(|(index, entry)| (format!("{section}.hosts[{index}]"), entry))
            .collect()
    }

    pub(super) fn agent(&self, name: &AgentName, defaults: &Self) -> anyhow::Result<Agent> {
        fn list<'a, T: Clone>(
            own: &'a Option<Vec<T>>,
            default: &'a Option<Vec<T>>,
        ) -> impl Iterator<Item = T> {
            own.as_ref().or(default.as_ref()).into_iter().flatten().cloned()
        }
        ensure!(self.secret.is_some(), "agents.{name}: `secret` is missing; add `secret: {{env: NAME}}`");
        let mode = self.mode.or(defaults.mode).unwrap_or_default();
        let denied = self.deny.iter().chain(&defaults.deny).copied().collect();
        let branches = self.branches.clone().or_else(|| defaults.branches.clone());
        let entries = if self.hosts.is_some() {
            self.host_entries(&format!("agents.{name}"))
        } else {
            defaults.host_entries("defaults")
        };
        let hosts: Result<Vec<_>, _> = entries.into_iter().map(|(key, entry)| entry.rules(&key)).collect();
        Ok(Agent {
            name: name.to_string(),
            mode,
            actions: ActionSet::of_mode(mode)
                .union(list(&self.allow, &defaults.allow).collect())
                .without(denied),
            denied,
            repos: Patterns::granting(list(&self.repos, &defaults.repos).map(|repo| repo.0)),
            read_repos: Patterns::granting(list(&self.read_repos, &defaults.read_repos).map(|repo| repo.0)),
            branches: Patterns::granting(
                branches.unwrap_or_else(|| "agent/**".parse().into_iter().collect()),
            ),
            hosts: hosts.map_err(anyhow::Error::msg)?.concat(),
            budget: self.budget.or(defaults.budget),
            credential: None,
            credential_branches: None,
            require_plan: self.require_plan.or(defaults.require_plan).unwrap_or(false),
            public_reads: self.public_reads.or(defaults.public_reads).unwrap_or(false),
        })
    }
}
