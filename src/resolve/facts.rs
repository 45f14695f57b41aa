//! What only GitHub knows: the questions that resolving asks, and their answers.

use std::sync::Arc;

use foldhash::HashMap;

use crate::policy::RepoName;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Question {
    Node(String),
    RepositoryId(u64),
    /// Its default branch, and its place among forks.
    Repository(RepoName),
    /// Whether a number is an issue or a pull request, and a pull request's head.
    Item(RepoName, u64),
    /// The labels that an issue or pull request has now.
    Labels(RepoName, u64),
    /// The labels that an issue template adds.
    TemplateLabels(RepoName, String),
}

impl Question {
    /// Nothing for an id, whose repository is what is being asked.
    pub fn repo(&self) -> Option<&RepoName> {
        match self {
            Self::Node(_) | Self::RepositoryId(_) => None,
            Self::Repository(repo)
            | Self::Item(repo, _)
            | Self::Labels(repo, _)
            | Self::TemplateLabels(repo, _) => Some(repo),
        }
    }
}

/// Something on GitHub, with the fields that apply to its kind.
#[derive(Clone, Debug, Default)]
pub struct Object {
    /// Its GraphQL type, as GitHub reports it.
    pub kind: String,
    /// A repository's node id.
    pub id: Option<String>,
    pub repo: Option<RepoName>,
    /// Of a label, or of a ref in full.
    pub name: Option<String>,
    pub number: Option<u64>,
    pub default_branch: Option<String>,
    pub parent: Option<RepoName>,
    /// Whether a repository is provably its owner's only one in its network of forks.
    pub is_owners_only: bool,
    pub head_repo: Option<RepoName>,
    pub head_branch: Option<String>,
    pub labels: Vec<String>,
}

/// The answers so far. `None` is GitHub's word that there is no such thing.
pub type Facts = HashMap<Question, Option<Arc<Object>>>;
