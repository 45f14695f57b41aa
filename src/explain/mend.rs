//! The smallest change of the file that allows a request, found by changing and judging again.

use anyhow::{Context, anyhow, ensure};
use serde::Serialize;
use utoipa::ToSchema;

use super::change::Change;
use super::judge::Judged;
use crate::config::{AgentName, Config, Settings};

const MAX_CHANGES: usize = 24;

/// Either `changes` or `obstacle` is set.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Mend {
    /// With all of these the request is allowed, and with any one left out it is not.
    pub changes: Vec<Change>,
    /// Why no change of the file is offered.
    pub obstacle: Option<String>,
}

pub(super) type Judge<'j> = &'j dyn Fn(&Config) -> anyhow::Result<Judged>;

impl Mend {
    pub(super) fn find(config: &Config, agent: &str, judge: Judge<'_>) -> Self {
        match search(config, agent, judge) {
            Ok(changes) => Self { changes, obstacle: None },
            Err(obstacle) => Self::blocked(format!("{obstacle:#}")),
        }
    }

    pub(super) fn blocked(obstacle: String) -> Self {
        Self { changes: Vec::new(), obstacle: Some(obstacle) }
    }
}

fn search(config: &Config, agent: &str, judge: Judge<'_>) -> anyhow::Result<Vec<Change>> {
    let agent: AgentName = agent.parse().map_err(anyhow::Error::msg)?;
    ensure!(config.settings.agents.contains_key(&agent), "no change is offered: `agents` has no {agent}");
    let own = bearing_on(&agent, &config.settings);
    let judge_with = |changes: &[Change]| {
        let mut settings = own.clone();
        changes.iter().try_for_each(|change| change.apply(config, &agent, &mut settings))?;
        judge(&Config::new(settings, &config.path("".as_ref()))?)
    };
    let mut changes = Vec::new();
    loop {
        let Judged { accesses, outcome, .. } = judge_with(&changes)?;
        let Err(denial) = outcome else { break };
        let refused = denial.access.and_then(|index| accesses.get(index));
        let candidates = refused.map(|access| Change::candidates(config, &agent, &denial, access));
        let untried = candidates.into_iter().flatten().find(|change| !changes.contains(change));
        changes.push(untried.context(anyhow!("no change is offered for this: {}", denial.message))?);
        ensure!(changes.len() <= MAX_CHANGES, "it would take over {MAX_CHANGES} changes");
    }
    // A later change can make an earlier one needless.
    for change in changes.clone() {
        let others: Vec<_> = changes.iter().filter(|other| **other != change).cloned().collect();
        if judge_with(&others).is_ok_and(|judged| judged.outcome.is_ok()) {
            changes = others;
        }
    }
    Ok(changes)
}

/// What one agent's verdicts depend on. Each try checks and compiles this, however large the file is.
fn bearing_on(agent: &AgentName, all: &Settings) -> Settings {
    Settings {
        agents: all.agents.get(agent).map(|own| (agent.clone(), own.clone())).into_iter().collect(),
        defaults: all.defaults.clone(),
        github: all.github.clone(),
        protected_branches: all.protected_branches.clone(),
        protected_paths: all.protected_paths.clone(),
        protected_labels: all.protected_labels.clone(),
        secret_exempt_paths: all.secret_exempt_paths.clone(),
        ..Settings::default()
    }
}
