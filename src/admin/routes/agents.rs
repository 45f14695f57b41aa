//! Agents: their rights, their claims, their budgets and the levers on them.

use std::collections::{BTreeMap, BTreeSet};

use axum::Json;
use axum::extract::{Path, Query};
use http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::passes::GrantView;
use super::{Plane, Who};
use crate::admin::body::{Body, Reason};
use crate::admin::paging::Limit;
use crate::admin::problem::{Answer, Problem};
use crate::config::control::BUILTIN;
use crate::governor::{Control, Mirror};
use crate::plans::Signature;
use crate::policy::{Action, Agent, Budget, Patterns, RepoName, Usage};
use crate::store::{Hold, Pauses};

#[derive(Serialize, ToSchema)]
pub struct AgentView {
    name: String,
    is_architect: bool,
    paused: bool,
    pause: Option<Signature>,
    quarantine: Option<Signature>,
    grants: Vec<GrantView>,
    /// How many minted credentials are in force.
    credentials: usize,
    budget: Option<BudgetView>,
    /// The tasks that it holds, as `EPIC~TASK`.
    claims: Vec<String>,
    /// None for the built-in architect, and for a paused agent that the configuration no longer has.
    rights: Option<Rights>,
}

#[derive(Serialize, ToSchema)]
pub struct BudgetView {
    #[serde(flatten)]
    #[schema(value_type = Object)]
    limits: Budget,
    /// `requests`, `writes` and `resets_at`, on the replica that answers.
    #[schema(value_type = Object)]
    used: Usage,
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
    /// Only those that write to this repository under a plan.
    #[param(value_type = Option<String>)]
    gated_on: Option<RepoName>,
    #[param(value_type = Option<u16>, minimum = 1, maximum = 500)]
    limit: Limit,
    /// The `next` of the page before.
    cursor: Option<String>,
}

/// List agents by name
#[utoipa::path(get, path = "/v1/agents", tag = "agents", operation_id = "list_agents", params(Listing),
    responses((status = OK, description = "A page", body = AgentPage)))]
pub async fn list(
    control: Plane,
    Query(Listing { gated_on, limit, cursor }): Query<Listing>,
) -> Answer<AgentPage> {
    let (config, pauses) = (control.appliance.config(), control.store.read().await?.pauses().await?);
    let (after, count) = (cursor.unwrap_or_default(), limit.to_fetch().into());
    let is_wanted =
        |agent: &Agent| gated_on.as_ref().is_none_or(|repo| agent.require_plan && agent.can_write(repo));
    let configured = config.policy.agents.range(after.clone()..).filter(|(_, agent)| is_wanted(agent));
    let others =
        pauses.agents.keys().chain(pauses.quarantined.keys()).chain([&config.settings.planning.architect]);
    let names: BTreeSet<_> = configured
        .map(|(name, _)| name)
        .take(count + 1)
        .chain(others.filter(|_| gated_on.is_none()))
        .collect();
    let names: Vec<_> =
        names.into_iter().filter(|name| **name > after).take(count).map(String::as_str).collect();
    let mut agents = views(&control, &names, &pauses).await?;
    let next = limit.cut(&mut agents, |agent: &AgentView| agent.name.clone());
    Ok(Json(AgentPage { agents, next }))
}

/// Read an agent
#[utoipa::path(get, path = "/v1/agents/{name}", tag = "agents", operation_id = "get_agent",
    params(("name" = String, Path)), responses((status = OK, description = "The agent", body = AgentView)))]
pub async fn show(control: Plane, Path(name): Path<String>) -> Answer<AgentView> {
    let agent = read(&control, &name).await?;
    if agent.rights.is_none() && !agent.paused && agent.quarantine.is_none() && name != BUILTIN {
        return Err(no_agent(&name));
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
    control.hold(Hold::Agent(&name), &why.reason, &who.name).await?;
    read(&control, &name).await
}

/// Resume an agent
#[utoipa::path(post, path = "/v1/agents/{name}/resume", tag = "agents", params(("name" = String, Path)),
    request_body = Reason, responses((status = OK, description = "The agent", body = AgentView)))]
pub async fn resume(
    control: Plane,
    who: Who,
    name: Path<String>,
    Body(why): Body<Reason>,
) -> Answer<AgentView> {
    control.lift(Hold::Agent(&name), &why.reason, &who.name).await?;
    read(&control, &name).await
}

/// Quarantine an agent
///
/// It is denied everything, with minted credentials too, and its open connections are closed.
#[utoipa::path(post, path = "/v1/agents/{name}/quarantine", tag = "agents", params(("name" = String, Path)),
    request_body = Reason, responses((status = OK, description = "The agent", body = AgentView)))]
pub async fn quarantine(
    control: Plane,
    who: Who,
    name: Path<String>,
    Body(why): Body<Reason>,
) -> Answer<AgentView> {
    control.hold(Hold::Quarantine(&name), &why.reason, &who.name).await?;
    read(&control, &name).await
}

/// Lift a quarantine
#[utoipa::path(post, path = "/v1/agents/{name}/unquarantine", tag = "agents", params(("name" = String, Path)),
    request_body = Reason, responses((status = OK, description = "The agent", body = AgentView)))]
pub async fn unquarantine(
    control: Plane,
    who: Who,
    name: Path<String>,
    Body(why): Body<Reason>,
) -> Answer<AgentView> {
    control.lift(Hold::Quarantine(&name), &why.reason, &who.name).await?;
    read(&control, &name).await
}

async fn read(control: &Control, name: &str) -> Answer<AgentView> {
    let pauses = control.store.read().await?.pauses().await?;
    views(control, &[name], &pauses).await?.pop().map(Json).ok_or_else(|| no_agent(name))
}

fn no_agent(name: &str) -> Problem {
    Problem::new(StatusCode::NOT_FOUND, format!("there is no agent {name:?}"))
}

async fn views(control: &Control, names: &[&str], pauses: &Pauses) -> Result<Vec<AgentView>, Problem> {
    let all = |mirror: &Mirror| {
        let mut views: BTreeMap<_, _> =
            names.iter().map(|name| (*name, view(control, name, pauses, mirror))).collect();
        for claim in control.appliance.gate.load().claims() {
            if let Some(view) = views.get_mut(claim.lease.agent.as_str()) {
                view.claims.push(format!("{}~{}", claim.epic, claim.task));
            }
        }
        views.values_mut().for_each(|view| view.claims.sort());
        views.into_values().collect()
    };
    Ok(control.with_passes(all).await?)
}

/// Without its claims.
fn view(control: &Control, name: &str, pauses: &Pauses, mirror: &Mirror) -> AgentView {
    let (config, now) = (control.appliance.config(), control.now());
    let agent = config.policy.agents.get(name);
    let budget = |agent: &Agent| {
        Some(BudgetView { limits: agent.budget?, used: control.appliance.usage(agent, now)? })
    };
    AgentView {
        name: name.to_owned(),
        is_architect: config.settings.planning.architect == name,
        paused: pauses.agents.contains_key(name),
        pause: pauses.agents.get(name).cloned(),
        quarantine: pauses.quarantined.get(name).cloned(),
        grants: mirror.grants.of(name, now).cloned().map(GrantView::from).collect(),
        credentials: mirror.credentials.of(name, now).count(),
        budget: agent.and_then(|agent| budget(agent)),
        claims: Vec::new(),
        rights: agent.map(|agent| rights(agent)),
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
