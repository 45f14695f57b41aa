//! One agent's rights.

use std::sync::Arc;

use super::{Access, ActionSet, Budget, HostRule, Mode, Pattern, Patterns, RepoName};

#[derive(Clone, Debug, Default)]
pub struct Agent {
    pub name: String,
    pub mode: Mode,
    /// The mode's actions, with `allow` added and `deny` taken away.
    pub actions: ActionSet,
    pub denied: ActionSet,
    pub repos: Patterns,
    pub read_repos: Patterns,
    pub branches: Patterns,
    pub hosts: Vec<HostRule>,
    pub require_plan: bool,
    pub public_reads: bool,
    pub budget: Option<Budget>,
    /// The id of the minted credential that these rights are narrowed for.
    pub credential: Option<String>,
    /// That credential's branches, which hold beside `branches`.
    pub credential_branches: Option<Patterns>,
}

/// How far an agent's rights go in one repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    None,
    Read,
    /// All of the agent's actions.
    Full,
}

impl Agent {
    /// Where both lists match, the more exact pattern wins, and on a tie `read_repos` does.
    pub fn reach(&self, repo: &RepoName) -> Reach {
        let repo = repo.as_str();
        match (self.repos.matches(repo), self.read_repos.matches(repo)) {
            (false, false) => Reach::None,
            (true, false) => Reach::Full,
            (true, true) if self.repos.precision(repo) > self.read_repos.precision(repo) => Reach::Full,
            (_, true) => Reach::Read,
        }
    }

    pub fn can_read(&self, repo: &RepoName) -> bool {
        self.reach(repo) != Reach::None
    }

    pub fn can_write(&self, repo: &RepoName) -> bool {
        self.reach(repo) == Reach::Full && self.actions.iter().any(|action| action.is_write())
    }

    /// These rights with the actions of `granted` added, and its repositories readable.
    pub fn widened<'a>(self: &Arc<Self>, granted: impl IntoIterator<Item = &'a Access>) -> Arc<Self> {
        let (mut actions, mut unreadable) = (self.actions, Vec::new());
        for access in granted {
            actions = actions.with(access.action);
            unreadable.extend(access.repo.iter().filter(|repo| !self.can_read(repo)).map(Pattern::from));
        }
        if actions == self.actions && unreadable.is_empty() {
            return self.clone();
        }
        let mut agent = Self { actions, ..Self::clone(self) };
        if !unreadable.is_empty() {
            agent.read_repos = Patterns::granting(self.read_repos.listed().iter().cloned().chain(unreadable));
        }
        Arc::new(agent)
    }
}
