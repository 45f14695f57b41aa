//! Grants, and credentials that are minted for one sandbox.

use axum::Json;
use axum::extract::{Path, Query};
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Plane, Who};
use crate::admin::body::Body;
use crate::admin::paging::Limit;
use crate::admin::problem::{Answer, Problem};
use crate::audit::Id;
use crate::governor::{Control, Giving, Mirror, Passes};
use crate::plans::Signature;
use crate::policy::{Access, Action, Mode, Narrowing, Pattern, RepoName, Subject};
use crate::store::{CredentialTerms, GrantTerms, Pass};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewGrant {
    /// The id that the denial showed.
    #[schema(value_type = String)]
    denial: Id,
    /// For one request only. That is the default, unless `ttl_s` is given.
    once: Option<bool>,
    /// An hour by default; at most 7 days.
    ttl_s: Option<u32>,
    #[serde(default)]
    reason: String,
}

#[derive(Serialize, ToSchema)]
pub struct GrantView {
    id: String,
    agent: String,
    denial: String,
    #[schema(value_type = Vec<Object>)]
    accesses: Vec<Access>,
    /// The accesses in words.
    allows: Vec<String>,
    /// The minted credential that alone can use it.
    credential: Option<String>,
    once: bool,
    #[schema(value_type = String, format = DateTime)]
    expires_at: Timestamp,
    #[serde(flatten)]
    given: Signature,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCredential {
    agent: String,
    /// An hour by default; at most 7 days.
    ttl_s: Option<u32>,
    /// Keeps only those of the agent's actions that this mode has.
    #[schema(value_type = Option<String>)]
    mode: Option<Mode>,
    /// Keeps only these of the agent's repositories, each named in full.
    #[schema(value_type = Option<Vec<String>>)]
    repos: Option<Vec<RepoName>>,
    #[schema(value_type = Option<Vec<String>>)]
    branches: Option<Vec<Pattern>>,
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    deny: Vec<Action>,
    #[serde(default)]
    reason: String,
}

#[derive(Serialize, ToSchema)]
pub struct CredentialView {
    id: String,
    agent: String,
    #[serde(flatten)]
    narrowing: Narrowing,
    #[schema(value_type = String, format = DateTime)]
    expires_at: Timestamp,
    #[serde(flatten)]
    given: Signature,
    /// Only in the answer to minting. The login is the agent's name with this.
    #[serde(skip_serializing_if = "Option::is_none")]
    secret: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct GrantPage {
    grants: Vec<GrantView>,
    next: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct CredentialPage {
    credentials: Vec<CredentialView>,
    next: Option<String>,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields, default)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    agent: Option<String>,
    #[param(value_type = Option<u16>, minimum = 1, maximum = 500)]
    limit: Limit,
    /// The `next` of the page before.
    cursor: Option<String>,
}

/// List the grants in force
#[utoipa::path(get, path = "/v1/grants", tag = "levers", params(Listing),
    responses((status = OK, description = "A page", body = GrantPage)))]
pub async fn list_grants(control: Plane, Query(listing): Query<Listing>) -> Answer<GrantPage> {
    let (grants, next) = listing.page(&control, |mirror| &mirror.grants).await?;
    Ok(Json(GrantPage { grants, next }))
}

/// Grant what a denial asked for
#[utoipa::path(post, path = "/v1/grants", tag = "levers", request_body = NewGrant,
    responses((status = OK, description = "The grant", body = GrantView)))]
pub async fn grant(control: Plane, who: Who, Body(asked): Body<NewGrant>) -> Answer<GrantView> {
    let denial = control.record(asked.denial).await?.record;
    let giving = Giving { by: &who.name, reason: &asked.reason, ttl_s: asked.ttl_s };
    Ok(Json(control.grant(&denial, asked.once.unwrap_or(asked.ttl_s.is_none()), giving).await?.into()))
}

/// Revoke a grant
#[utoipa::path(delete, path = "/v1/grants/{id}", tag = "levers", params(("id" = String, Path)),
    responses((status = OK, description = "The grant as it was", body = GrantView)))]
pub async fn revoke_grant(control: Plane, who: Who, id: Path<String>) -> Answer<GrantView> {
    Ok(Json(control.revoke::<GrantTerms>(&id, &who.name).await?.into()))
}

/// List the minted credentials in force
#[utoipa::path(get, path = "/v1/credentials", tag = "levers", params(Listing),
    responses((status = OK, description = "A page", body = CredentialPage)))]
pub async fn list_credentials(control: Plane, Query(listing): Query<Listing>) -> Answer<CredentialPage> {
    let (credentials, next) = listing.page(&control, |mirror| &mirror.credentials).await?;
    Ok(Json(CredentialPage { credentials, next }))
}

/// Mint a proxy credential with an agent's rights, or fewer
#[utoipa::path(post, path = "/v1/credentials", tag = "levers", request_body = NewCredential,
    responses((status = OK, description = "The credential, with its secret", body = CredentialView)))]
pub async fn mint(control: Plane, who: Who, Body(asked): Body<NewCredential>) -> Answer<CredentialView> {
    let NewCredential { agent, ttl_s, mode, repos, branches, deny, reason } = asked;
    let giving = Giving { by: &who.name, reason: &reason, ttl_s };
    let (pass, secret) =
        control.mint_credential(agent.trim(), Narrowing { mode, repos, branches, deny }, giving).await?;
    Ok(Json(CredentialView { secret: Some(secret.expose_secret().into()), ..pass.into() }))
}

/// Revoke a minted credential
#[utoipa::path(delete, path = "/v1/credentials/{id}", tag = "levers", params(("id" = String, Path)),
    responses((status = OK, description = "The credential as it was", body = CredentialView)))]
pub async fn revoke_credential(control: Plane, who: Who, id: Path<String>) -> Answer<CredentialView> {
    Ok(Json(control.revoke::<CredentialTerms>(&id, &who.name).await?.into()))
}

impl Listing {
    async fn page<T: Clone, V: From<Pass<T>>>(
        &self,
        control: &Control,
        kind: fn(&Mirror) -> &Passes<T>,
    ) -> Result<(Vec<V>, Option<String>), Problem> {
        let is_wanted = |pass: &&Pass<T>| {
            self.agent.as_ref().is_none_or(|agent| agent.trim().eq_ignore_ascii_case(&pass.agent))
        };
        let page = |mirror: &Mirror| -> Vec<_> {
            let later = kind(mirror).after(self.cursor.as_deref().unwrap_or_default(), control.now());
            later.filter(is_wanted).take(self.limit.to_fetch().into()).cloned().collect()
        };
        let mut passes = control.with_passes(page).await?;
        let next = self.limit.cut(&mut passes, |pass| pass.id.clone());
        Ok((passes.into_iter().map(V::from).collect(), next))
    }
}

impl From<Pass<GrantTerms>> for GrantView {
    fn from(Pass { id, agent, expires_at, given, terms }: Pass<GrantTerms>) -> Self {
        let GrantTerms { denial, accesses, credential, once } = terms;
        let allows = accesses.iter().map(in_words).collect();
        Self { id, agent, denial: denial.to_string(), accesses, allows, credential, once, expires_at, given }
    }
}

impl From<Pass<CredentialTerms>> for CredentialView {
    fn from(Pass { id, agent, expires_at, given, terms }: Pass<CredentialTerms>) -> Self {
        Self { id, agent, narrowing: terms.narrowing, expires_at, given, secret: None }
    }
}

fn in_words(access: &Access) -> String {
    let call = access.target.as_ref().map(|target| format!(" ({target})")).unwrap_or_default();
    match &access.subject {
        Some(Subject::Secret(kind)) => format!("{access}{call}, carrying {kind}"),
        _ => format!("{access}{call}"),
    }
}
