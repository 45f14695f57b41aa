//! Puts each kind of question to GitHub, and reads the answer.

use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::api::{self, failed};
use super::{Api, Credential, Error, Scope};
use crate::policy::{Action, ActionSet, RepoName};
use crate::resolve::Object;
use crate::resolve::catalog::{PROBE_PREFIX, schema};

/// Types that everyday ids have, and that every server knows. Any other takes a second call.
const COMMON_TYPES: [&str; 13] = [
    "Repository",
    "Issue",
    "PullRequest",
    "IssueComment",
    "Label",
    "Milestone",
    "Ref",
    "PullRequestReview",
    "PullRequestReviewComment",
    "PullRequestReviewThread",
    "Discussion",
    "DiscussionComment",
    "DiscussionCategory",
];
const DETAILS: &str =
    "...on Issue{number} ...on PullRequest{number} ...on Label{name} ...on Ref{prefix name}";
const REPOSITORY: &str =
    "id nameWithOwner defaultBranchRef{name} parent{nameWithOwner} isFork forkCount isInOrganization";
const LABELS: &str = "labels(first:100){nodes{name} pageInfo{hasNextPage}}";

pub struct Queries<'q> {
    pub api: &'q Api,
    pub credential: &'q Credential,
}

impl Queries<'_> {
    /// One answer for each id, in order.
    pub async fn nodes(&self, scope: &Scope, ids: &[&str]) -> Result<Vec<Option<Object>>, Error> {
        let mut nodes = self.nodes_as(scope, ids, &COMMON_TYPES).await?;
        let has_probe = |kind: &&str| {
            !COMMON_TYPES.contains(kind) && schema().named(kind).is_some_and(|kind| kind.probe.is_some())
        };
        let mut rare: Vec<_> =
            nodes.iter().flatten().map(|node| node.kind.as_str()).filter(has_probe).collect();
        if !rare.is_empty() {
            rare.extend(COMMON_TYPES);
            rare.sort_unstable();
            rare.dedup();
            nodes = self.nodes_as(scope, ids, &rare).await?;
        }
        Ok(nodes)
    }

    async fn nodes_as(
        &self,
        scope: &Scope,
        ids: &[&str],
        kinds: &[&str],
    ) -> Result<Vec<Option<Object>>, Error> {
        let probes: Vec<_> = kinds.iter().filter_map(|kind| schema().named(kind)?.probe.as_deref()).collect();
        let query = format!(
            "query RepogateNodes($ids:[ID!]!){{nodes(ids:$ids){{__typename {DETAILS} {}}}}}",
            probes.join(" ")
        );
        let data = self.data(scope, &query, json!({"ids": ids})).await?;
        let nodes = data.get("nodes").and_then(Value::as_array).filter(|nodes| nodes.len() == ids.len());
        Ok(nodes.ok_or_else(|| failed("GitHub did not answer for every id"))?.iter().map(node).collect())
    }

    pub async fn repository_by_id(&self, scope: &Scope, id: u64) -> Result<Option<Object>, Error> {
        let response = self
            .api
            .rest(self.credential, scope, Method::GET, &format!("/repositories/{id}"), None, None)
            .await?;
        // As an absence, a repository that is closed to the credential is paid for like any unknown id.
        if matches!(
            response.status(),
            StatusCode::NOT_FOUND | StatusCode::FORBIDDEN | StatusCode::UNAVAILABLE_FOR_LEGAL_REASONS
        ) {
            return Ok(None);
        }
        let repo = name_at(&api::json(&response)?, "/full_name")
            .ok_or_else(|| failed("GitHub's answer names no repository"))?;
        Ok(Some(Object { kind: "Repository".into(), repo: Some(repo), ..Object::default() }))
    }

    pub async fn repository(&self, repo: &RepoName) -> Result<Option<Object>, Error> {
        let Some(found) = self.within(repo, REPOSITORY).await? else { return Ok(None) };
        found.get("defaultBranchRef").ok_or_else(|| failed("GitHub's answer has no default branch"))?;
        let is_not = |key| found.get(key) == Some(&Value::Bool(false));
        let has_no_forks = found.get("forkCount").and_then(Value::as_u64) == Some(0);
        Ok(Some(Object {
            kind: "Repository".into(),
            id: text_at(&found, "/id"),
            repo: name_at(&found, "/nameWithOwner"),
            default_branch: text_at(&found, "/defaultBranchRef/name"),
            parent: name_at(&found, "/parent/nameWithOwner"),
            // A person can have only one repository of a network.
            is_owners_only: is_not("isInOrganization") || is_not("isFork") && has_no_forks,
            ..Object::default()
        }))
    }

    pub async fn item(&self, repo: &RepoName, number: u64) -> Result<Option<Object>, Error> {
        let item = self
            .numbered(repo, number, "...on PullRequest{headRefName headRepository{nameWithOwner}}")
            .await?;
        Ok(item.map(|item| Object {
            kind: text_at(&item, "/__typename").unwrap_or_default(),
            head_repo: name_at(&item, "/headRepository/nameWithOwner"),
            head_branch: text_at(&item, "/headRefName"),
            ..Object::default()
        }))
    }

    pub async fn labels(&self, repo: &RepoName, number: u64) -> Result<Option<Object>, Error> {
        let item = self
            .numbered(repo, number, &format!("...on Issue{{{LABELS}}} ...on PullRequest{{{LABELS}}}"))
            .await?;
        item.as_ref().map(labelled).transpose()
    }

    pub async fn template_labels(&self, repo: &RepoName, name: &str) -> Result<Option<Object>, Error> {
        let Some(found) = self.within(repo, &format!("issueTemplates{{name filename {LABELS}}}")).await?
        else {
            return Ok(None);
        };
        let is_named = |template: &&Value| {
            ["/name", "/filename"]
                .iter()
                .any(|key| text_at(template, key).is_some_and(|text| text.eq_ignore_ascii_case(name.trim())))
        };
        let mut all = Object::default();
        for template in
            found.get("issueTemplates").and_then(Value::as_array).into_iter().flatten().filter(is_named)
        {
            all.labels.extend(labelled(template)?.labels);
        }
        Ok(Some(all))
    }

    async fn numbered(&self, repo: &RepoName, number: u64, selection: &str) -> Result<Option<Value>, Error> {
        let Ok(number) = i32::try_from(number) else { return Ok(None) };
        let found = self
            .within(repo, &format!("issueOrPullRequest(number:{number}){{__typename {selection}}}"))
            .await?;
        Ok(found.and_then(|found| found.get("issueOrPullRequest").cloned()).filter(Value::is_object))
    }

    async fn within(&self, repo: &RepoName, selection: &str) -> Result<Option<Value>, Error> {
        let query = format!(
            "query RepogateRepository($owner:String!,$name:String!){{repository(owner:$owner,name:$name){{{selection}}}}}"
        );
        let scope = Scope::repositories([repo], ActionSet::default().with(Action::RepoRead));
        let data = self.data(&scope, &query, json!({"owner": repo.owner(), "name": repo.name()})).await?;
        let found = data.get("repository").ok_or_else(|| failed("GitHub's answer has no repository"))?;
        Ok(Some(found.clone()).filter(Value::is_object))
    }

    /// Any error but "no such thing" could have nulled a fact, so it fails the look-up.
    async fn data(&self, scope: &Scope, query: &str, variables: Value) -> Result<Value, Error> {
        let mut answer = self.api.graphql(self.credential, scope, query, variables).await?;
        for error in answer.get("errors").and_then(Value::as_array).into_iter().flatten() {
            let kind = text_at(error, "/type").unwrap_or_else(|| "an error".into());
            // Without these objects, whatever depends on them is denied.
            let path = error.get("path").and_then(Value::as_array).into_iter().flatten();
            let is_hidden = kind == "FORBIDDEN"
                && path
                    .filter_map(Value::as_str)
                    .any(|key| matches!(key, "nodes" | "parent" | "headRepository"));
            if kind != "NOT_FOUND" && !is_hidden {
                return Err(failed(format!("GitHub answered with {kind}")));
            }
        }
        answer
            .get_mut("data")
            .map(Value::take)
            .filter(Value::is_object)
            .ok_or_else(|| failed("GitHub's answer has no data"))
    }
}

fn node(found: &Value) -> Option<Object> {
    let kind = text_at(found, "/__typename")?;
    let mut probe = found.get(format!("{PROBE_PREFIX}In{kind}"));
    while let Some(Value::Object(fields)) = probe {
        probe = fields.values().next();
    }
    Some(Object {
        kind,
        repo: probe.and_then(|name| name_at(name, "")),
        name: text_at(found, "/name").map(|name| text_at(found, "/prefix").unwrap_or_default() + &name),
        number: found.get("number").and_then(Value::as_u64),
        ..Object::default()
    })
}

fn labelled(item: &Value) -> Result<Object, Error> {
    let nodes = item
        .pointer("/labels/nodes")
        .and_then(Value::as_array)
        .filter(|_| item.pointer("/labels/pageInfo/hasNextPage") == Some(&Value::Bool(false)));
    let labels = nodes.and_then(|nodes| nodes.iter().map(|label| text_at(label, "/name")).collect());
    Ok(Object {
        labels: labels.ok_or_else(|| failed("GitHub did not list all the labels"))?,
        ..Object::default()
    })
}

fn text_at(value: &Value, pointer: &str) -> Option<String> {
    value.pointer(pointer)?.as_str().map(String::from)
}

fn name_at(value: &Value, pointer: &str) -> Option<RepoName> {
    RepoName::exact(value.pointer(pointer)?.as_str()?)
}
