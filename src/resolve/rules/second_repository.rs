//! Rules for operations that reach a second repository.

use base64::Engine;
use serde_json::Value;

use super::Scope;
use crate::policy::{Access, Action, Denial, RepoName};
use crate::resolve::{Findings, Question, json};

/// The access to a repository that is named by its number, once that has been looked up.
pub fn by_repository_id(
    digits: &str,
    action: Action,
    found: &mut Findings<'_>,
) -> Result<Option<Access>, Denial> {
    let id =
        digits.parse().map_err(|_| Denial::unresolved(format!("{digits:?} is not a repository's id")))?;
    // Ruby reads a leading zero as octal.
    if digits.starts_with(['0', '+']) {
        return Err(Denial::malformed("write a repository's id without a leading zero or sign"));
    }
    found.ask(Question::RepositoryId(id))?.map(|object| looked_up(object.repo.as_ref(), action)).transpose()
}

fn looked_up(repo: Option<&RepoName>, action: Action) -> Result<Access, Denial> {
    let repo =
        repo.ok_or_else(|| Denial::unresolved("the second repository is not one that GitHub shows"))?;
    Ok(Access { looked_up: true, ..Access::new(repo.clone(), action) })
}

/// The repository of a page's URL.
pub fn by_url(url: &str, found: &Findings<'_>) -> Result<RepoName, Denial> {
    let path = url
        .strip_prefix("https://")
        .and_then(|rest| rest.strip_prefix(found.context.host.name()))
        .unwrap_or(url);
    let path = path.split('#').next().unwrap_or_default();
    let is_plain = !path.contains(['%', '?', ';', ' '])
        && !path.contains("/.")
        && !path.contains("//")
        && !path.contains(char::is_control);
    match path.split('/').collect::<Vec<_>>().as_slice() {
        ["", owner, name, ..] if is_plain => RepoName::new(owner, name),
        _ => None,
    }
    .ok_or_else(|| Denial::unresolved(format!("{url:?} is not the plain URL of something in a repository")))
}

/// Adds the read of the fork that `owner:ref` or `owner:repo:ref` names, seen from `home`.
pub fn fork_side(home: &RepoName, side: &str, found: &mut Findings<'_>) -> Result<(), Denial> {
    let unknown = || {
        Denial::unresolved(format!(
            "{side:?} names a fork that cannot be identified; leave the owner out, or write OWNER:REPO:REF"
        ))
    };
    let (fork, is_guess) = match side.split(':').collect::<Vec<_>>().as_slice() {
        [_] => return Ok(()),
        // An organisation can fork its own repository, and GitHub does not say which of the two this means.
        [owner, _] if owner.eq_ignore_ascii_case(home.owner()) => {
            let ours = found.ask(Question::Repository(home.clone()))?;
            return ours.is_none_or(|ours| ours.is_owners_only).then_some(()).ok_or_else(unknown);
        }
        [owner, _] => (RepoName::new(owner, home.name()), true),
        [owner, name, _] => (RepoName::new(owner, name), false),
        _ => (None, false),
    };
    let fork = fork.ok_or_else(unknown)?;
    found.add(Access::new(fork.clone(), Action::RepoRead));
    // A fork may have any name, so the one of the same name counts only if it is in the same network.
    if is_guess
        && let (Some(theirs), Some(ours)) =
            (found.ask(Question::Repository(fork.clone()))?, found.ask(Question::Repository(home.clone()))?)
    {
        let are_kin = theirs.parent.as_ref() == Some(home) || ours.parent == Some(fork);
        return are_kin.then_some(()).ok_or_else(unknown);
    }
    Ok(())
}

impl Scope<'_, '_> {
    /// The head of a pull request or merge.
    pub(super) fn head(&mut self, key: &str, repo_key: &str) -> Result<(), Denial> {
        let home = self.repo()?;
        let head = self.input.name(key)?.unwrap_or_default();
        let (owner, branch) = head.split_once(':').unwrap_or((home.owner(), head));
        if let Some(name) = self.input.name(repo_key)? {
            let repo = RepoName::exact(name).or_else(|| RepoName::new(owner, name));
            let repo =
                repo.ok_or_else(|| Denial::unresolved(format!("`{repo_key}` does not name a repository")))?;
            let is_whole = repo.owner().eq_ignore_ascii_case(owner) && !branch.contains(':');
            self.found.add(Access::new(repo, Action::RepoRead));
            if is_whole {
                return Ok(());
            }
        }
        if owner.eq_ignore_ascii_case(home.owner()) && !branch.contains(':') {
            return Ok(());
        }
        fork_side(home, head, self.found)
    }

    pub(super) fn compare(&mut self, key: &str) -> Result<(), Denial> {
        let home = self.repo()?;
        let sides = self.input.required_name(key)?.split("..").map(|side| side.trim_start_matches('.'));
        sides.into_iter().try_for_each(|side| fork_side(home, side, self.found))
    }

    pub(super) fn reads_parent(&mut self) -> Result<(), Denial> {
        if let Some(fork) = self.found.ask(Question::Repository(self.repo()?.clone()))? {
            self.found.add(looked_up(fork.parent.as_ref(), Action::RepoRead)?);
        }
        Ok(())
    }

    pub(super) fn reads_repository(&mut self, key: &str) -> Result<(), Denial> {
        if let Some(name) = self.input.name(key)? {
            let repo = RepoName::exact(name)
                .ok_or_else(|| Denial::unresolved(format!("`{key}` is not OWNER/NAME")))?;
            self.found.add(Access::new(repo, Action::RepoRead));
        }
        Ok(())
    }

    /// A ruleset may require a workflow from another repository.
    pub(super) fn repository_ids(&mut self, value: &Value) -> Result<(), Denial> {
        let id = value
            .get("repository_id")
            .or(value.get("repositoryId"))
            .filter(|id| id.is_number() || id.is_string() && !self.input.places.is_empty());
        if let Some(id) = id
            && let Some(access) =
                by_repository_id(id.to_string().trim_matches('"'), Action::RepoRead, self.found)?
        {
            self.found.add(access);
        }
        match value {
            Value::Array(items) => items.iter().try_for_each(|item| self.repository_ids(item)),
            Value::Object(fields) => fields.values().try_for_each(|field| self.repository_ids(field)),
            _ => Ok(()),
        }
    }

    /// No operation fetches an issue by its database id, but its node id of the older form does.
    pub(super) fn issue_id(&mut self, key: &str, action: Action) -> Result<(), Denial> {
        let id = match (self.input.place(key), self.input.field(key)) {
            (Some(digits), _) => digits.parse::<u64>().ok().filter(|_| !digits.starts_with('0')),
            (None, Value::Null) => return Ok(()),
            (None, value) => value.as_u64(),
        };
        let id = id.ok_or_else(|| Denial::malformed(format!("`{key}` must be a whole number")))?;
        let node = base64::engine::general_purpose::STANDARD.encode(format!("05:Issue{id}"));
        let issue = self
            .found
            .ask(Question::Node(node))
            .map_err(|_| Denial::unresolved(format!("GitHub knows no issue with the id {id}")))?;
        if let Some(issue) = issue {
            self.found.add(looked_up(issue.repo.as_ref(), action)?);
        }
        Ok(())
    }

    pub(super) fn issue_url(&mut self, key: &str) -> Result<(), Denial> {
        if let Some(url) = json::name(self.input.body, key)? {
            self.found.add(Access::new(by_url(url, self.found)?, self.base.action));
        }
        Ok(())
    }

    /// The name that a repository, or its copy, is to have.
    pub(super) fn destination(&mut self, owner: &str, name_key: &str) -> Result<(), Denial> {
        let name = self.input.name(name_key)?.unwrap_or(self.repo()?.name());
        let repo = RepoName::new(owner, name)
            .ok_or_else(|| Denial::unresolved("the destination is not a repository's name"))?;
        self.found.add(Access::new(repo, self.base.action));
        Ok(())
    }
}
