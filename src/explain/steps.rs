//! The way to a verdict, in words.

use serde::Serialize;
use utoipa::ToSchema;

use super::judge::{Circumstances, Judged};
use crate::config::Config;
use crate::policy::{Access, ActionSet, Agent, Permit, Reach};

/// A push may have thousands.
const MAX_ACCESSES_SHOWN: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Stage {
    Identify,
    LookUp,
    Resolve,
    Decide,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Step {
    pub stage: Stage,
    pub passed: bool,
    /// The agent, the fact or the access.
    pub subject: String,
    pub detail: String,
}

impl Step {
    pub(super) fn new(stage: Stage, passed: bool, subject: impl ToString, detail: impl ToString) -> Self {
        Self { stage, passed, subject: subject.to_string(), detail: detail.to_string() }
    }
}

pub(super) fn steps(config: &Config, judged: &Judged, circumstances: Circumstances<'_>) -> Vec<Step> {
    let denial = judged.outcome.as_ref().err();
    let Some(agent) = &judged.agent else {
        return denial
            .map(|denial| Step::new(Stage::Identify, false, "agent", &denial.message))
            .into_iter()
            .collect();
    };
    let mut steps = vec![Step::new(Stage::Identify, true, &agent.name, rights(agent))];
    steps.extend(judged.facts.iter().map(|fact| {
        Step::new(Stage::LookUp, true, &fact.text, if fact.is_given { "given" } else { "assumed" })
    }));
    if let Some(denial) = denial.filter(|denial| denial.access.is_none()) {
        steps.push(Step::new(Stage::Resolve, false, "the request", &denial.message));
        return steps;
    }
    let count = judged.accesses.len();
    let counted = if count == 1 { "1 access".to_owned() } else { format!("{count} accesses") };
    let shown = if count > MAX_ACCESSES_SHOWN { "; only the first are shown" } else { "" };
    steps.push(Step::new(Stage::Resolve, true, counted, format!("each must be allowed{shown}")));

    // A request goes without a credential as a whole or not at all.
    let alone = Agent { public_reads: agent.public_reads && denial.is_none(), ..Agent::clone(agent) };
    for (index, access) in judged.accesses.iter().enumerate() {
        let deciding = denial.filter(|denial| denial.access == Some(index));
        if index >= MAX_ACCESSES_SHOWN && deciding.is_none() {
            continue;
        }
        let outcome = deciding.map_or_else(
            || circumstances.decide(config, &alone, std::slice::from_ref(access)),
            |denial| Err(denial.clone()),
        );
        steps.push(match outcome {
            Ok(permit) => Step::new(Stage::Decide, true, access, grounds(agent, access, &permit)),
            Err(denial) => {
                let rule = denial.rule.map(|rule| format!(", by `{rule}`")).unwrap_or_default();
                Step::new(Stage::Decide, false, access, format!("{}{rule}", denial.reason))
            }
        });
    }
    steps
}

fn rights(agent: &Agent) -> String {
    let minted = agent.credential.as_ref().map(|id| format!("narrowed for {id} to ")).unwrap_or_default();
    let Agent { mode, repos, read_repos, branches, .. } = agent;
    format!("{minted}mode {mode} on {repos}, reads {read_repos}, branches {branches}")
}

fn grounds(agent: &Agent, access: &Access, permit: &Permit) -> String {
    if let Some(grant) = permit.grants().first() {
        return format!("by grant {}", grant.id);
    }
    if let Some(rule) = permit.host_rule() {
        return format!("by the entry for {} in `hosts`", String::from(rule.host.clone()));
    }
    let action =
        if ActionSet::of_mode(agent.mode).contains(access.action) { "by `mode`" } else { "by `allow`" };
    let place = access.repo.as_ref().map_or("", |repo| match agent.reach(repo) {
        Reach::Full => " and `repos`",
        Reach::Read => " and `read_repos`",
        Reach::None => " and `public_reads`, without a credential",
    });
    let branch = access.ref_change().and_then(|change| change.branch()).map_or("", |_| " and `branches`");
    let task = permit.claim().map_or("", |_| ", under a task");
    format!("{action}{place}{branch}{task}")
}
