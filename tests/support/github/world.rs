//! What the fake GitHub holds.
//!
//! Each repository has issues 1 (labelled `bug`) and 4 (`hold`), and pull requests 2 (from
//! `agent/feature`), 3 (from a fork, which is acme/secrets) and 5 (from the default branch into
//! `release/1`). All content carries a canary that names its repository, and every edge that can
//! leave a repository ends in acme/secrets.

use std::fmt;

use super::{Grant, Issue};

pub const WIDGETS: Repo = Repo { id: 1001, owner: "acme", name: "widgets", default_branch: "main" };
pub const SECRETS: Repo = Repo { id: 1002, name: "secrets", ..WIDGETS };
/// Its name starts with another's.
pub const WIDGETS_PRIVATE: Repo = Repo { id: 1003, name: "widgets-private", ..WIDGETS };
pub const DESIGN: Repo = Repo { id: 1004, name: "design", default_branch: "trunk", ..WIDGETS };
/// The only public one.
pub const LIBRARY: Repo = Repo { id: 1005, owner: "oss", name: "library", ..WIDGETS };
pub const REPOS: [Repo; 5] = [SECRETS, WIDGETS, WIDGETS_PRIVATE, DESIGN, LIBRARY];

pub const LABELS: [&str; 5] = ["bug", "agent", "hold", "plan", "epic"];
pub const CLONE_TOKEN: &str = "CANARY[clone-token]";
/// The first commit of every repository, which is empty.
pub const OID: &str = "830e11a70b8c49867e4d43680abaa313f3504f9a";
pub const WHEN: &str = "2026-01-02T03:04:05Z";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Repo {
    pub id: u64,
    pub owner: &'static str,
    pub name: &'static str,
    pub default_branch: &'static str,
}

impl Repo {
    /// By `owner/name` in any case, or by number.
    pub fn named(name: &str) -> Option<Self> {
        REPOS
            .into_iter()
            .find(|repo| name.eq_ignore_ascii_case(&repo.to_string()) || name == repo.id.to_string())
    }

    pub fn canary(self) -> String {
        format!("CANARY[{self}]")
    }

    /// Content that gives away where it came from.
    pub fn text(self, what: &str) -> String {
        format!("{what} {}", self.canary())
    }

    /// The node id of an object. The key is an issue's number, a label's name, a ref in full, or anything.
    pub fn node(self, kind: &str, key: &str) -> String {
        Node::new(kind, Some(self), key).id()
    }

    pub fn api_url(self) -> String {
        format!("https://api.github.com/repos/{self}")
    }

    pub fn url(self) -> String {
        format!("https://github.com/{self}")
    }
}

impl fmt::Display for Repo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}

/// A GraphQL object. Accounts and projects have no repository.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub kind: String,
    pub repo: Option<Repo>,
    pub key: String,
}

impl Node {
    pub fn new(kind: &str, repo: Option<Repo>, key: &str) -> Self {
        Self { kind: kind.into(), repo, key: if kind == "Repository" { "" } else { key }.into() }
    }

    /// Legible, for the sake of a failing test's message.
    pub fn id(&self) -> String {
        format!("{}_{}_{}", self.kind, self.repo.map_or("none", |repo| repo.name), hex::encode(&self.key))
    }

    pub fn from_id(id: &str) -> Option<Self> {
        let [kind, name, key] = id.split('_').collect::<Vec<_>>()[..] else { return None };
        let repo = REPOS.into_iter().find(|repo| repo.name == name);
        let key = String::from_utf8(hex::decode(key).ok()?).ok()?;
        (repo.is_some() || name == "none").then(|| Self::new(kind, repo, &key))
    }
}

/// The part that changes. The issue endpoints of REST change it; GraphQL mutations do not.
pub struct World {
    pub issues: Vec<Issue>,
    /// The installation tokens issued so far.
    pub grants: Vec<Grant>,
    pub grant_seconds: i64,
}

impl Default for World {
    fn default() -> Self {
        Self {
            issues: REPOS.into_iter().flat_map(Issue::seeds).collect(),
            grants: Vec::new(),
            grant_seconds: 3600,
        }
    }
}
