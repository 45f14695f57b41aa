//! What a request does, in terms that do not depend on its protocol.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Action, RepoName};

/// One thing that a request does. It holds every fact that the verdict needs, so that a logged
/// access can be judged again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repo: Option<RepoName>,
    pub action: Action,
    #[serde(flatten)]
    pub subject: Option<Subject>,
    /// The commit that changes the path, or carries the secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Which call a write through the API is, and on what: `PUT pulls/2/merge`. It makes a grant exact.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// The repository's name came from GitHub, not from the agent, which must not learn it from a denial.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub looked_up: bool,
    /// GitHub answers this only to a credential, so `public_reads` cannot serve it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_credential: bool,
}

/// The kind of secret that no path may hold.
pub const OWN_SECRET: &str = "one of the proxy's own secrets";

/// The part of a repository, or the host, that an action is applied to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Ref(Box<RefChange>),
    /// A file, or with a closing slash everything in a folder.
    Path(String),
    /// A label that is added, removed or renamed.
    Label(String),
    /// The kind of secret that the request carries; never its value.
    Secret(String),
    Host(Box<Destination>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RefChange {
    /// In full: `refs/heads/main`.
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub default_branch: bool,
    /// The branch, tag or commit that is merged into the ref, or that a new tag is put on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// GitHub would take this move even if it is no fast-forward.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_force: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Destination {
    pub name: String,
    pub port: u16,
    /// Nothing for a CONNECT, whose requests are judged one by one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    /// Decoded. Nothing if it could be read two ways.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Without TLS.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub plain: bool,
}

impl RefChange {
    pub fn branch(&self) -> Option<&str> {
        self.name.strip_prefix("refs/heads/")
    }
}

impl Access {
    pub fn new(repo: RepoName, action: Action) -> Self {
        Self { repo: Some(repo), ..Self::without_repo(action) }
    }

    pub fn without_repo(action: Action) -> Self {
        Self {
            repo: None,
            action,
            subject: None,
            commit: None,
            target: None,
            looked_up: false,
            needs_credential: false,
        }
    }

    pub fn host(name: &str, port: u16) -> Self {
        Self::to(Destination { name: name.to_owned(), port, ..Destination::default() })
    }

    pub fn to(destination: Destination) -> Self {
        Self::without_repo(Action::HostRequest).on(Subject::Host(Box::new(destination)))
    }

    pub fn on(self, subject: Subject) -> Self {
        Self { subject: Some(subject), ..self }
    }

    pub fn ref_change(&self) -> Option<&RefChange> {
        match &self.subject {
            Some(Subject::Ref(change)) => Some(change),
            _ => None,
        }
    }
}

/// "ref.write of refs/heads/main in acme/widgets".
impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.action.name())?;
        match &self.subject {
            Some(Subject::Ref(change)) => write!(f, " of {}", change.name)?,
            Some(Subject::Path(path)) => write!(f, " of {path}")?,
            Some(Subject::Label(label)) => write!(f, " with label {label:?}")?,
            Some(Subject::Host(host)) => write!(f, " to {}:{}", host.name, host.port)?,
            Some(Subject::Secret(_)) | None => {}
        }
        if let Some(commit) = &self.commit {
            write!(f, " by commit {}", crate::text::clipped(commit, 12))?;
        }
        self.repo.as_ref().map_or(Ok(()), |repo| write!(f, " in {repo}"))
    }
}
