//! Stands in for GitHub: the facts that a look-up would find, as given or else as assumed.

use std::collections::BTreeMap;
use std::str::FromStr;

use anyhow::Context;
use serde::Deserialize;

use crate::config::unique_keys;
use crate::policy::RepoName;
use crate::resolve::catalog::schema;
use crate::resolve::{Object, Question};

const DEFAULT_BRANCH: &str = "main";
const HEAD_BRANCH: &str = "agent/work";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct World {
    /// Of every repository that names no other.
    default_branch: Option<String>,
    #[serde(deserialize_with = "unique_keys")]
    repos: BTreeMap<RepoName, Repository>,
    /// By node id. `None` is an id that GitHub does not know.
    #[serde(deserialize_with = "unique_keys")]
    nodes: BTreeMap<String, Option<Node>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Repository {
    id: Option<u64>,
    default_branch: Option<String>,
    parent: Option<RepoName>,
    #[serde(deserialize_with = "unique_keys")]
    issues: BTreeMap<u64, Issue>,
    #[serde(deserialize_with = "unique_keys")]
    pulls: BTreeMap<u64, Pull>,
    /// The labels that each issue template adds.
    #[serde(deserialize_with = "unique_keys")]
    templates: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Issue {
    labels: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Pull {
    labels: Vec<String>,
    head: Option<String>,
    head_repo: Option<RepoName>,
}

/// `Repository:acme/widgets`, `PullRequest:acme/widgets#7`, `Label:acme/widgets:bug` or `User`.
#[derive(Clone, Debug)]
struct Node(Object);

/// An answer, in words.
pub(super) struct Fact {
    pub text: String,
    pub is_given: bool,
}

impl World {
    /// A number that is not listed is an issue on the issue routes, and elsewhere a pull request.
    pub(super) fn answer(
        &self,
        question: &Question,
        on_issue_route: bool,
    ) -> anyhow::Result<(Option<Object>, Fact)> {
        let unlisted = Repository::default();
        let known = question.repo().and_then(|repo| self.repos.get(repo)).unwrap_or(&unlisted);
        let mut object = Object::default();
        let (text, is_given) = match question {
            Question::Node(id) => return self.node(id),
            Question::RepositoryId(id) => {
                let found = self.repos.iter().find(|(_, repository)| repository.id == Some(*id));
                let (repo, _) = found.with_context(|| {
                    format!("only GitHub knows repository {id}; give the fact `repos: {{OWNER/NAME: {{id: {id}}}}}`")
                })?;
                object.repo = Some(repo.clone());
                (format!("repository {id} is {repo}"), true)
            }
            Question::Repository(repo) => {
                let given = known.default_branch.as_deref().or(self.default_branch.as_deref()).map(str::trim);
                let branch =
                    given.map_or(DEFAULT_BRANCH, |name| name.strip_prefix("refs/heads/").unwrap_or(name));
                (object.default_branch, object.parent) = (Some(branch.to_owned()), known.parent.clone());
                object.is_owners_only = known.parent.is_none();
                (format!("the default branch of {repo} is {branch}"), given.is_some())
            }
            Question::Item(repo, number) => {
                match (known.pulls.get(number), known.issues.contains_key(number)) {
                    (None, is_listed) if is_listed || on_issue_route => {
                        object.kind = "Issue".into();
                        (format!("{repo}#{number} is an issue"), is_listed)
                    }
                    (pull, _) => {
                        let head = pull.and_then(|pull| pull.head.as_deref()).unwrap_or(HEAD_BRANCH);
                        let head_repo = pull.and_then(|pull| pull.head_repo.as_ref()).unwrap_or(repo);
                        object.kind = "PullRequest".into();
                        (object.head_repo, object.head_branch) =
                            (Some(head_repo.clone()), Some(head.to_owned()));
                        (
                            format!("{repo}#{number} is a pull request from {head} in {head_repo}"),
                            pull.is_some(),
                        )
                    }
                }
            }
            Question::Labels(repo, number) => {
                let of_issue = known.issues.get(number).map(|issue| &issue.labels);
                let given = known.pulls.get(number).map(|pull| &pull.labels).or(of_issue);
                object.labels = given.cloned().unwrap_or_default();
                (format!("{repo}#{number} has the labels {:?}", object.labels), given.is_some())
            }
            Question::TemplateLabels(repo, name) => {
                let given =
                    known.templates.iter().find(|(listed, _)| listed.eq_ignore_ascii_case(name.trim()));
                object.labels = given.map(|(_, labels)| labels.clone()).unwrap_or_default();
                (
                    format!("the template {name:?} of {repo} adds the labels {:?}", object.labels),
                    given.is_some(),
                )
            }
        };
        Ok((Some(object), Fact { text, is_given }))
    }

    /// An id that is not listed may describe itself. Any other is an error: taking it for unknown to
    /// GitHub would let a test that expects a denial pass for the wrong reason.
    fn node(&self, id: &str) -> anyhow::Result<(Option<Object>, Fact)> {
        let node = self.nodes.get(id).cloned().or_else(|| id.parse().ok().map(Some)).with_context(|| {
            format!("only GitHub knows the node id {id:?}; write one such as PullRequest:OWNER/NAME#7 in its place, or give it under `nodes`")
        })?;
        let text = match &node {
            Some(Node(Object { kind, repo: Some(repo), .. })) => format!("{id} is of type {kind}, in {repo}"),
            Some(Node(Object { kind, .. })) => format!("{id} is of type {kind}"),
            None => format!("{id} is unknown to GitHub"),
        };
        Ok((node.map(|node| node.0), Fact { text, is_given: true }))
    }
}

impl FromStr for Node {
    type Err = String;
    fn from_str(typed: &str) -> Result<Self, String> {
        let invalid = || {
            format!(
                "{typed:?} describes no node: write a GraphQL type and its place, as in Issue:OWNER/NAME#7 or Label:OWNER/NAME:bug"
            )
        };
        let mut parts = typed.trim().splitn(3, ':');
        let kind = parts.next().filter(|kind| schema().named(kind).is_some()).ok_or_else(invalid)?;
        let (repo, number) = match parts.next().map(|place| place.split_once('#').ok_or(place)) {
            None => (None, None),
            Some(Err(repo)) => (Some(repo.parse()?), None),
            Some(Ok((repo, number))) => (Some(repo.parse()?), Some(number.parse().map_err(|_| invalid())?)),
        };
        let name = parts.next().map(|name| match kind {
            "Ref" if !name.starts_with("refs/") => format!("refs/heads/{name}"),
            _ => name.to_owned(),
        });
        // GitHub always reports these, and the rules for labels and refs depend on them.
        let is_whole = match kind {
            "Label" | "Ref" => name.is_some(),
            "Issue" | "PullRequest" => number.is_some(),
            "Repository" => repo.is_some(),
            _ => true,
        };
        let object = Object { kind: kind.to_owned(), repo, name, number, ..Object::default() };
        is_whole.then_some(Self(object)).ok_or_else(invalid)
    }
}

crate::text::deserialize_by_parsing!(Node);
