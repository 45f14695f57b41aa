//! Whether a token can do more than the policy lets its agents do.

use super::Finding::{self, Fine, Warning};
use crate::policy::{Action, Agent, RepoName};

const EXAMPLES: usize = 3;

pub fn of_repositories(reached: &[RepoName], is_partial: bool, agents: &[&Agent]) -> Finding {
    let is_spare = |repo: &&RepoName| !agents.iter().any(|agent| agent.can_read(repo));
    let spare: Vec<_> = reached.iter().filter(is_spare).map(RepoName::as_str).collect();
    let among = if is_partial { format!(" among its first {}", reached.len()) } else { String::new() };
    if spare.is_empty() {
        return Fine(format!("reaches no private repository beyond the policy{among}"));
    }
    Warning(format!(
        "wider than the policy: it reaches other private repositories ({}{among}), such as {}; \
         use a fine-grained token or an App",
        spare.len(),
        spare.get(..EXAMPLES).unwrap_or(&spare).join(", ")
    ))
}

/// `scopes` is a classic token's `X-OAuth-Scopes`.
pub fn of_scopes(scopes: &str, agents: &[&Agent]) -> Finding {
    let may = |action| agents.iter().any(|agent| agent.actions.contains(action));
    let is_needed = |scope: &str| match scope {
        "" | "repo" | "public_repo" | "repo:status" | "read:org" => true,
        "workflow" => may(Action::WorkflowWrite),
        "delete_repo" => may(Action::RepoDelete),
        "repo_deployment" => may(Action::DeploymentWrite),
        "security_events" => may(Action::SecurityRead) || may(Action::SecurityWrite),
        hook if hook.ends_with(":repo_hook") => may(Action::SecretsRead) || may(Action::SecretsWrite),
        _ => false,
    };
    let held: Vec<_> = scopes.split(',').map(str::trim).collect();
    let spare: Vec<_> = held.iter().copied().filter(|scope| !is_needed(scope)).collect();
    let only_reads = agents.iter().all(|agent| !agent.actions.iter().any(Action::is_write));
    if !spare.is_empty() {
        Warning(format!("wider than the policy: no agent needs the scopes {}", spare.join(", ")))
    } else if only_reads && held.iter().any(|scope| matches!(*scope, "repo" | "public_repo")) {
        Warning(
            "wider than the policy: it can write, and its agents only read; use a fine-grained token".into(),
        )
    } else {
        Fine("has no scope to spare".into())
    }
}
