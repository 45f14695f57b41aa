//! Agents: their rights, their claims and their pauses.

use std::collections::{BTreeMap, BTreeSet};

use axum::Json;
use axum::extract::{Path, Query};
use http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Plane, Who};
use crate::admin::body::{Body, Reason};
use crate::admin::paging::Limit;
use crate::admin::problem::{Answer, Problem};
use crate::config::control::BUILTIN;
use crate::governor::Control;
use crate::plans::Signature;
use crate::policy::{Action, Agent, Patterns};

#[derive(Serialize, ToSchema)]
pub struct AgentView {
    name: String,
    is_architect: bool,
    paused: bool,
    pause: Option<Signature>,
    /// The tasks that it holds, as `EPIC~TASK`.
    claims: Vec<String>,
    /// None for the built-in architect, and for a paused agent that the configuration no longer has.
    rights: Option<Rights>,
}

/// With `defaults`, `allow` and `deny` applied.
#[derive(Serialize, ToSchema)]
pub struct Rights {
    mode: String,
    actions: Vec<&'static str>,
    repos: Vec<String>,
    read_repos: Vec<String>,
    branches: Vec<String>,
    hosts: Vec<String>,
    require_plan: bool,
    public_reads: bool,
}

#[derive(Serialize, ToSchema)]
pub struct AgentPage {
    agents: Vec<AgentView>,
    next: Option<String>,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields, default)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    #[param(value_type = Option<u16>, minimum = 1, maximum = 500)]
    limit: Limit,
    /// The `next` of the page before.
    cursor: Option<String>,
}

/// List agents by name
#[utoipa::path(get, path = "/v1/agents", tag = "agents", operation_id = "list_agents", params(Listing),
    responses((status = OK, description = "A page", body = AgentPage)))]
pub async fn list(control: Plane, Query(Listing { limit, cursor }): Query<Listing>) -> Answer<AgentPage> {
    let (config, pauses) = (control.appliance.config(), control.store.read().await?.paused_agents().await?);
    let architect = &config.settings.planning.architect;
    let names: BTreeSet<_> = config.policy.agents.keys().chain(pauses.keys()).chain([architect]).collect();
    let later = names.into_iter().filter(|name| Some(*name) > cursor.as_ref()).take(limit.to_fetch().into());
    let mut agents = later.map(|name| view(&control, name, &pauses)).collect();
    let next = limit.cut(&mut agents, |agent: &AgentView| agent.name.clone());
    Ok(Json(AgentPage { agents, next }))
}

/// Read an agent
#[utoipa::path(get, path = "/v1/agents/{name}", tag = "agents", operation_id = "get_agent",
    params(("name" = String, Path)), responses((status = OK, description = "The agent", body = AgentView)))]
pub async fn show(control: Plane, Path(name): Path<String>) -> Answer<AgentView> {
    let agent = read(&control, &name).await?;
    if agent.rights.is_none() && !agent.paused && name != BUILTIN {
        return Err(Problem::new(StatusCode::NOT_FOUND, format!("there is no agent {name:?}")));
    }
    Ok(agent)
}

/// Pause an agent
///
/// Its GitHub writes are denied from the moment that this returns. The built-in architect is `builtin`.
#[utoipa::path(post, path = "/v1/agents/{name}/pause", tag = "agents", params(("name" = String, Path)),
    request_body = Reason, responses((status = OK, description = "The agent", body = AgentView)))]
pub async fn pause(
    control: Plane,
    who: Who,
    name: Path<String>,
    Body(why): Body<Reason>,
) -> Answer<AgentView> {
    control.pause(&name, &why.reason, &who.name).await?;
    read(&control, &name).await
}

/// Resume an agent
#[utoipa::path(post, path = "/v1/agents/{name}/resume", tag = "agents", params(("name" = String, Path)),
    responses((status = OK, description = "The agent", body = AgentView)))]
pub async fn resume(control: Plane, who: Who, name: Path<String>) -> Answer<AgentView> {
    control.resume(&name, &who.name).await?;
    read(&control, &name).await
}

async fn read(control: &Control, name: &str) -> Answer<AgentView> {
    Ok(Json(view(control, name, &control.store.read().await?.paused_agents().await?)))
}

fn view(control: &Control, name: &str, pauses: &BTreeMap<String, Signature>) -> AgentView {
    let (config, gate) = (control.appliance.config(), control.appliance.gate.load());
    let held = gate.claims().filter(|claim| claim.lease.agent == name);
    AgentView {
        name: name.to_owned(),
        is_architect: config.settings.planning.architect == name,
        paused: pauses.contains_key(name),
        pause: pauses.get(name).cloned(),
        claims: held.map(|claim| format!("{}~{}", claim.epic, claim.task)).collect(),
        rights: config.policy.agents.get(name).map(|agent| rights(agent)),
    }
}

fn rights(agent: &Agent) -> Rights {
    let listed = |patterns: &Patterns| patterns.listed().iter().map(|it| it.as_str().to_owned()).collect();
    Rights {
        mode: agent.mode.to_string(),
        actions: agent.actions.iter().map(Action::name).collect(),
        repos: listed(&agent.repos),
        read_repos: listed(&agent.read_repos),
        branches: listed(&agent.branches),
        hosts: agent.hosts.iter().map(|rule| rule.host.clone().into()).collect(),
        require_plan: agent.require_plan,
        public_reads: agent.public_reads,
    }
}
