//! Rules for operations that move refs or write files.

use serde_json::Value;

use super::Scope;
use crate::policy::{Access, Action, Denial, RefChange, Subject};
use crate::resolve::push::{commit, is_object_id};
use crate::resolve::{Object, Question, json};

impl<'c> Scope<'_, 'c> {
    fn change(&mut self, action: Action, name: String, how: &RefChange) -> Result<(), Denial> {
        self.found.change_ref(&self.access(action), RefChange { name, ..how.clone() })
    }

    /// A branch as the API takes it: short, partly or fully qualified, or left out for the default.
    fn change_branch(&mut self, action: Action, name: Option<&str>, how: &RefChange) -> Result<(), Denial> {
        match name {
            None | Some("HEAD") => match self.found.default_branch(self.repo()?)? {
                Some(default) => self.change(action, format!("refs/heads/{default}"), how),
                None => Ok(()),
            },
            Some(full) if full.starts_with("refs/") => self.change(action, full.into(), how),
            Some(name) => {
                if name.starts_with("heads/") || name.starts_with("tags/") {
                    self.change(action, format!("refs/{name}"), how)?;
                }
                self.change(action, format!("refs/heads/{name}"), how)
            }
        }
    }

    pub(super) fn write_branch(&mut self, name: Option<&str>) -> Result<(), Denial> {
        self.change_branch(Action::RefWrite, name, &RefChange::default())
    }

    pub(super) fn merge(&mut self, base: &str, head: &str) -> Result<(), Denial> {
        let source = Some(self.input.required_name(head)?.to_owned());
        self.change_branch(
            Action::RefWrite,
            self.input.name(base)?,
            &RefChange { source, ..RefChange::default() },
        )
    }

    /// Points a ref at the commit in a field of `update`. The id of zeros deletes it.
    fn move_ref(&mut self, name: String, update: &Value, commit_key: &str) -> Result<(), Denial> {
        let id = json::name(update, commit_key)?.filter(|_| !commit_key.is_empty());
        if id.is_some_and(|id| !is_object_id(id)) {
            return Err(Denial::malformed(format!(
                "`{commit_key}` must be a commit's full id, so that the commit can be judged"
            )));
        }
        let new = id.and_then(commit);
        let action = if self.base.action == Action::RefDelete || id.is_some() && new.is_none() {
            Action::RefDelete
        } else {
            Action::RefWrite
        };
        let may_force = !matches!(json::field(update, "force"), Value::Null | Value::Bool(false));
        self.change(action, name, &RefChange { new, may_force, ..RefChange::default() })
    }

    pub(super) fn named_ref(&mut self, key: &str, commit_key: &str) -> Result<(), Denial> {
        let name = match self.input.place(key) {
            Some(unqualified) => format!("refs/{unqualified}"),
            None => self.input.required_name(key)?.to_owned(),
        };
        self.move_ref(name, self.input.body, commit_key)
    }

    fn ref_name(&mut self, id: &str) -> Result<Option<String>, Denial> {
        let Some(node) = self.found.ask(Question::Node(id.into()))? else { return Ok(None) };
        let name = node.name.clone().filter(|_| node.kind == "Ref" && node.repo == self.base.repo);
        name.map(Some)
            .ok_or_else(|| Denial::unresolved(format!("{id:?} is not the id of a ref of this repository")))
    }

    pub(super) fn ref_by_id(&mut self, key: &str, commit_key: &str) -> Result<(), Denial> {
        match self.ref_name(self.input.required_name(key)?)? {
            Some(name) => self.move_ref(name, self.input.body, commit_key),
            None => Ok(()),
        }
    }

    pub(super) fn ref_updates(&mut self) -> Result<(), Denial> {
        let updates = json::items(self.input.field("refUpdates"));
        self.needs_if(updates.is_empty(), Action::RefWrite)?;
        updates.iter().try_for_each(|update| {
            self.move_ref(json::required_name(update, "name")?.into(), update, "afterOid")
        })
    }

    pub(super) fn rename(&mut self, from: &str, to: &str) -> Result<(), Denial> {
        self.change_branch(Action::RefDelete, Some(self.input.required_name(from)?), &RefChange::default())?;
        self.write_branch(Some(self.input.required_name(to)?))
    }

    /// A draft release's tag is made when it is published, at whatever `source` was last set to.
    pub(super) fn tag(&mut self, key: &str, source: &str) -> Result<(), Denial> {
        let (tag, source) = (self.input.name(key)?, self.input.name(source)?.map(String::from));
        if tag.is_none() && source.is_none() {
            return Ok(());
        }
        self.change(
            Action::RefWrite,
            format!("refs/tags/{}", tag.unwrap_or("(the-release's)")),
            &RefChange { source, ..RefChange::default() },
        )
    }

    /// Unless told not to, a deployment first merges the default branch into its ref.
    pub(super) fn deploy(&mut self, key: &str, auto_merge: &str) -> Result<(), Denial> {
        if *self.input.field(auto_merge) == Value::Bool(false) {
            return Ok(());
        }
        match self.input.required_name(key)? {
            id if key == "refId" => self.ref_name(id)?.map_or(Ok(()), |name| self.write_branch(Some(&name))),
            id if is_object_id(id) => Ok(()),
            name => self.write_branch(Some(name)),
        }
    }

    fn pull_request(&mut self, number: Option<u64>) -> Result<Option<(u64, &'c Object)>, Denial> {
        let number = number.ok_or_else(|| Denial::unresolved("the operation names no pull request"))?;
        Ok(self.found.ask(Question::Item(self.repo()?.clone(), number))?.map(|item| (number, item)))
    }

    /// Writes to the pull request's head, wherever that is.
    pub(super) fn update_branch(&mut self, key: &str) -> Result<(), Denial> {
        let number = self.input.place(key).and_then(|digits| digits.parse().ok()).or(self.number);
        let Some((_, pull)) = self.pull_request(number)? else { return Ok(()) };
        let (Some(repo), Some(branch)) = (&pull.head_repo, &pull.head_branch) else {
            return Err(Denial::unresolved("the pull request's head is in no repository that GitHub shows"));
        };
        let head = Access { repo: Some(repo.clone()), looked_up: true, ..self.access(Action::RefWrite) };
        if !self.found.context.agent.can_read(repo) {
            self.found.has_withheld = true;
            self.found.add(head);
            return Ok(());
        }
        self.found
            .change_ref(&head, RefChange { name: format!("refs/heads/{branch}"), ..RefChange::default() })
    }

    /// Makes a branch, which GitHub names.
    pub(super) fn revert(&mut self) -> Result<(), Denial> {
        let Some((number, pull)) = self.pull_request(self.number)? else { return Ok(()) };
        self.write_branch(Some(&format!(
            "revert-{number}-{}",
            pull.head_branch.as_deref().unwrap_or("branch")
        )))
    }

    /// Without a name, GitHub makes one from the number and title.
    pub(super) fn linked_branch(&mut self) -> Result<(), Denial> {
        let made = format!("{}-issue-title", self.number.unwrap_or_default());
        let name = self.input.name("name")?.unwrap_or(&made);
        let name = name.strip_prefix("refs/heads/").unwrap_or(name);
        self.move_ref(format!("refs/heads/{name}"), self.input.body, "oid")
    }

    pub(super) fn commit(&mut self) -> Result<(), Denial> {
        let branch = self.input.field("branch");
        let by_id = json::name(branch, "id")?.map(|id| self.ref_name(id)).transpose()?;
        let by_name = json::name(branch, "branchName")?;
        if by_id.is_none() && by_name.is_none() {
            return Err(Denial::unresolved("`branch` names no branch"));
        }
        for name in by_id.flatten().as_deref().into_iter().chain(by_name) {
            self.write_branch(Some(name))?;
        }
        for list in ["additions", "deletions"] {
            for file in json::items(json::field(self.input.field("fileChanges"), list)) {
                self.write_path(json::required_name(file, "path")?, false)?;
            }
        }
        Ok(())
    }

    pub(super) fn tree(&mut self) -> Result<(), Denial> {
        for entry in json::items(self.input.field("tree")) {
            let is_file = matches!(json::name(entry, "mode")?, Some("100644" | "100755"));
            self.write_path(json::required_name(entry, "path")?, !is_file)?;
        }
        Ok(())
    }

    /// A tree or a link stands for everything that could be under it.
    pub(super) fn write_path(&mut self, path: &str, is_folder: bool) -> Result<(), Denial> {
        if path.split('/').any(|segment| matches!(segment.trim(), "" | "." | ".."))
            || path.contains(char::is_control)
        {
            return Err(Denial::malformed(format!(
                "the file path {path:?} has an empty or dot segment, or a control character"
            )));
        }
        let path = path.trim();
        self.found.add(self.base.clone().on(Subject::Path(if is_folder {
            format!("{path}/")
        } else {
            path.into()
        })));
        self.found.check_size()
    }
}
