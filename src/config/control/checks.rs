//! What is wrong with the control plane's settings, or unlikely to do what was meant.

use anyhow::{bail, ensure};

use super::{BUILTIN, PLAN_LABELS, ROOT_TOKEN};
use crate::config::Config;
use crate::policy::Action;
use crate::text::unknown_name;

/// Mistakes that span keys.
pub fn check(config: &Config) -> anyhow::Result<()> {
    let (admin, architect) = (&config.settings.admin, &config.settings.planning.architect);
    let agents = &config.policy.agents;
    ensure!(!agents.contains_key(BUILTIN), "agents.{BUILTIN}: that name is the built-in architect's");
    if architect != BUILTIN && !agents.contains_key(architect) {
        let known = agents.keys().map(String::as_str).chain([BUILTIN]);
        bail!("planning.architect: {}", unknown_name("agent", architect, known));
    }
    ensure!(
        admin.tls.is_some() || admin.listen.ip().to_canonical().is_loopback(),
        "admin.listen: off loopback the admin port serves only TLS; add `admin.tls: {{cert: FILE, key: FILE}}`"
    );
    ensure!(
        admin.tokens.keys().all(|name| name.to_string() != ROOT_TOKEN),
        "admin.tokens.{ROOT_TOKEN}: that name is taken by the token in the state folder"
    );
    let is_web_url =
        |url: &String| reqwest::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    ensure!(
        admin.public_url.iter().all(is_web_url),
        "admin.public_url: write a URL such as https://HOST:3129"
    );
    if config.settings.planning.registry.is_some() {
        config.skills()?;
    }
    Ok(())
}

pub fn warnings(config: &Config) -> Vec<String> {
    let (planning, governor) = (&config.settings.planning, &config.settings.governor);
    let level = config.settings.acmm_level.0;
    let mut warnings = Vec::new();
    let mut warn = |applies: bool, text: String| warnings.extend(applies.then_some(text));
    warn(
        planning.plan_from_label && level < 5,
        format!("planning.plan_from_label: inert at acmm_level {level}; labels are acted on from level 5"),
    );
    warn(
        planning.plan_from_label && planning.repos.is_empty(),
        "planning.plan_from_label: inert while `planning.repos` lists no repository to watch".into(),
    );
    warn(
        planning.webhook_secret.is_some() && !planning.plan_from_label,
        "planning.webhook_secret: inert without `planning.plan_from_label: true`".into(),
    );
    warn(
        planning.plan_auto_approve && level < 6,
        format!("planning.plan_auto_approve: inert at acmm_level {level}; it takes effect at level 6"),
    );
    warn(
        config.plans_from_labels() && !PLAN_LABELS.iter().all(|label| config.policy.protects_label(label)),
        "protected_labels: without `plan` and `epic`, an agent can label an issue and so start a plan".into(),
    );
    warn(
        governor.lease_s > governor.lease_cap_s,
        "governor.lease_s: over `lease_cap_s`, so every lease lasts exactly the cap".into(),
    );
    for (name, agent) in &config.policy.agents {
        warn(
            (agent.require_plan || *name == planning.architect) && !agent.actions.contains(Action::AgentApi),
            format!("agents.{name}.deny: without agent.api it can neither claim a task nor submit a plan"),
        );
    }
    let obstacles = planning.repos.iter().filter_map(|repo| config.architect_obstacle(repo));
    warnings.extend(obstacles.map(|obstacle| format!("planning.repos: {obstacle}")));
    warnings
}
