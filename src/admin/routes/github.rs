//! What GitHub has to say: the watched repositories' issues, and the quota.

use std::num::NonZeroU32;

use axum::Json;
use axum::extract::Query;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Plane;
use super::views::current;
use crate::admin::problem::Answer;
use crate::appliance::Quota;
use crate::planner::Classification;
use crate::plans::{EpicId, Heading, Issue};
use crate::policy::RepoName;
use crate::store::EpicFilter;

#[derive(Serialize, ToSchema)]
pub struct Watched {
    #[schema(value_type = Vec<String>)]
    repos: Vec<RepoName>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    #[param(value_type = String)]
    repo: RepoName,
    /// The `next` of the page before.
    #[param(value_type = Option<String>)]
    cursor: Option<NonZeroU32>,
}

#[derive(Serialize, ToSchema)]
pub struct OpenIssue {
    repo: String,
    issue: u32,
    #[serde(flatten)]
    source: Issue,
    classification: Classification,
    epic: Option<Heading>,
}

#[derive(Serialize, ToSchema)]
pub struct IssuePage {
    issues: Vec<OpenIssue>,
    next: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Quotas {
    resources: Vec<Quota>,
}

/// List the watched repositories
///
/// They are `planning.repos`, or without any, those that agents' `repos` name outright.
#[utoipa::path(get, path = "/v1/repos", tag = "github", operation_id = "list_repos",
    responses((status = OK, description = "All", body = Watched)))]
pub async fn repos(control: Plane) -> Json<Watched> {
    Json(Watched { repos: control.watched_repos() })
}

/// List a watched repository's open issues, the newest first
///
/// Each call is one to GitHub. Pull requests are left out, so a page may be short and still have a `next`.
#[utoipa::path(get, path = "/v1/issues", tag = "github", operation_id = "list_issues", params(Listing),
    responses((status = OK, description = "A page", body = IssuePage)))]
pub async fn issues(control: Plane, Query(Listing { repo, cursor }): Query<Listing>) -> Answer<IssuePage> {
    let (listed, next) = control.open_issues(&repo, cursor.unwrap_or(NonZeroU32::MIN)).await?;
    let (config, mut read) = (control.appliance.config(), control.store.read().await?);
    let mut issues = Vec::new();
    for (issue, source) in listed {
        let filter = EpicFilter { phase: None, repo: Some(repo.clone()), issue: Some(issue) };
        let epic = read.headings(&filter, EpicId::MAX, 1).await?.pop().map(|epic| current(&control, epic));
        let classification = config.settings.classifier.classify(&source.title, &source.labels);
        issues.push(OpenIssue { repo: repo.to_string(), issue, source, classification, epic });
    }
    Ok(Json(IssuePage { issues, next: next.map(|page| page.to_string()) }))
}

/// GitHub's quota, as the last answer to an agent gave it
#[utoipa::path(get, path = "/v1/quota", tag = "github",
    responses((status = OK, description = "Those that GitHub has reported", body = Quotas)))]
pub async fn quota(control: Plane) -> Json<Quotas> {
    Json(Quotas { resources: control.appliance.metrics.quotas() })
}
