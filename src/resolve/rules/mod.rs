//! The catalog's rules, which REST operations and GraphQL mutations share.

mod labels;
mod refs;
mod second_repository;

use serde_json::Value;

pub(super) use second_repository::{by_repository_id, by_url, fork_side};

use super::catalog::{Operation, Place, Rule};
use super::{Findings, json};
use crate::policy::{Access, Action, Denial, RepoName, Subject};

/// Fields that name who is to work on something.
const WORKER_FIELDS: [&str; 6] =
    ["assignee", "assignees", "reviewers", "actorLogins", "userLogins", "botLogins"];
const AGENT_LOGINS: [&str; 5] =
    ["copilot", "copilot-swe-agent", "copilot-pull-request-reviewer", "claude", "codex"];

/// A REST body with its path, or a mutation's input.
pub struct Input<'i> {
    pub body: &'i Value,
    pub path: &'i str,
    pub places: &'i [Place],
}

impl<'i> Input<'i> {
    pub fn place(&self, name: &str) -> Option<&'i str> {
        self.places
            .iter()
            .find(|(known, _)| *known == name)
            .and_then(|(_, range)| self.path.get(range.clone()))
    }

    fn name(&self, key: &str) -> Result<Option<&'i str>, Denial> {
        self.place(key).map_or_else(|| json::name(self.body, key), |text| Ok(Some(text)))
    }

    fn required_name(&self, key: &str) -> Result<&'i str, Denial> {
        self.place(key).map_or_else(|| json::required_name(self.body, key), Ok)
    }

    fn field(&self, key: &str) -> &'i Value {
        json::field(self.body, key)
    }

    /// Ruby takes anything but null and false for true.
    fn is_set(&self, key: &str) -> bool {
        !matches!(self.field(key), Value::Null | Value::Bool(false))
    }
}

/// Adds the operation's own access, and those that its rules find. `number` is the issue or pull
/// request that it works on.
pub fn apply(
    operation: &Operation,
    base: &Access,
    number: Option<u64>,
    input: &Input<'_>,
    found: &mut Findings<'_>,
) -> Result<(), Denial> {
    let mut scope = Scope { base, number, input, found };
    // These rules find the action from the ref's name.
    if !operation.rules.iter().any(|rule| matches!(rule, Rule::Ref(..) | Rule::RefId(..) | Rule::RefUpdates))
    {
        scope.found.add(base.clone());
    }
    for rule in &operation.rules {
        scope.apply(*rule)?;
    }
    if matches!(base.action, Action::CommentWrite | Action::PrReview | Action::PrWrite)
        && summons_copilot(input.body)
    {
        scope.needs(Action::AgentDelegate);
    }
    // Storing a secret is what `secrets.write` is for.
    let is_scanned = base.action.is_write() && base.action != Action::SecretsWrite;
    let names_files = operation.rules.iter().any(|rule| matches!(rule, Rule::Commit | Rule::Tree));
    let path_of = |file: &Value| match input.place("{path}") {
        None if names_files && !std::ptr::eq(file, input.body) => {
            file.get("path")?.as_str().map(String::from)
        }
        in_url => in_url.map(String::from),
    };
    if is_scanned && let Some(kind) = found.context.secrets.find_in_json(input.body, &path_of) {
        let action = found
            .accesses
            .last()
            .filter(|last| last.repo == base.repo)
            .map_or(base.action, |last| last.action);
        found.add(Access { action, ..base.clone() }.on(Subject::Secret(kind.into())));
    }
    found.check_size()
}

struct Scope<'s, 'c> {
    base: &'s Access,
    number: Option<u64>,
    input: &'s Input<'s>,
    found: &'s mut Findings<'c>,
}

impl<'s> Scope<'s, '_> {
    fn apply(&mut self, rule: Rule) -> Result<(), Denial> {
        let input = self.input;
        match rule {
            Rule::Branch(key) => self.write_branch(input.name(key)?),
            Rule::Ref(key, commit) => self.named_ref(key, commit),
            Rule::RefId(key, commit) => self.ref_by_id(key, commit),
            Rule::RefUpdates => self.ref_updates(),
            Rule::Rename(from, to) => self.rename(from, to),
            Rule::Tag(key, source) => self.tag(key, source),
            Rule::Merge(base, head) => self.merge(base, head),
            Rule::Deploy(key, auto_merge) => self.deploy(key, auto_merge),
            Rule::UpdateBranch(key) => self.update_branch(key),
            Rule::Revert => self.revert(),
            Rule::LinkedBranch => self.linked_branch(),
            Rule::Commit => self.commit(),
            Rule::Path(key) => self.write_path(input.required_name(key)?, false),
            Rule::Tree => self.tree(),
            Rule::Labels(key) => self.change_labels(key),
            Rule::ReplaceLabels(key) if input.body.get(key).is_none() => Ok(()),
            Rule::ReplaceLabels(key) | Rule::SetLabels(key) => self.replace_labels(Some(key)),
            Rule::ClearLabels => self.replace_labels(None),
            Rule::Template(key) => self.template_labels(key),
            Rule::Head(key, repo_key) => self.head(key, repo_key),
            Rule::Compare(key) => self.compare(key),
            Rule::ReadsParent => self.reads_parent(),
            Rule::ReadsRepository(key) => self.reads_repository(key),
            Rule::RepositoryIds => self.repository_ids(input.body),
            Rule::IssueId(key) => self.issue_id(key, Action::IssueWrite),
            Rule::ReadsIssueId(key) => self.issue_id(key, Action::RepoRead),
            Rule::IssueUrl(key) => self.issue_url(key),
            Rule::Fork(owner, name) => self.destination(input.required_name(owner)?, name),
            Rule::Destination(name) => self.destination(self.repo()?.owner(), name),
            Rule::Approve(key) => {
                let approves =
                    !matches!(input.name(key)?, None | Some("COMMENT" | "REQUEST_CHANGES" | "PENDING"));
                self.needs_if(approves, Action::PrApprove)
            }
            Rule::Assign => self.needs_if(assigns_to_agent(input), Action::AgentDelegate),
            Rule::Bypass(key) => self.needs_if(input.is_set(key), Action::AdminWrite),
            Rule::Needs(action) => self.needs_if(true, action),
            Rule::Refuse(key) if input.is_set(key) => {
                Err(Denial::unresolved(format!("`{key}` reaches a repository that cannot be known")))
            }
            // These are for the protocols' own code.
            Rule::Refuse(_)
            | Rule::Reads(_)
            | Rule::Issue(_)
            | Rule::Search
            | Rule::SearchLabels
            | Rule::Query(..) => Ok(()),
            Rule::Upload | Rule::Download | Rule::Opaque | Rule::Identity | Rule::Undocumented => Ok(()),
        }
    }

    fn repo(&self) -> Result<&'s RepoName, Denial> {
        self.base.repo.as_ref().ok_or_else(|| Denial::unresolved("the operation names no repository"))
    }

    fn access(&self, action: Action) -> Access {
        Access { action, ..self.base.clone() }
    }

    fn needs(&mut self, action: Action) {
        self.found.add(self.access(action));
    }

    fn needs_if(&mut self, condition: bool, action: Action) -> Result<(), Denial> {
        if condition {
            self.needs(action);
        }
        Ok(())
    }
}

fn assigns_to_agent(input: &Input<'_>) -> bool {
    let mut assigns = input.is_set("agentAssignment") || input.is_set("agent_assignment");
    for field in WORKER_FIELDS {
        json::each_string(input.field(field), field, &mut |key, login| {
            let login = login.trim().trim_start_matches('@').to_lowercase();
            let is_agent =
                AGENT_LOGINS.contains(&&*login) || login.ends_with("[bot]") || login.ends_with("-code-agent");
            assigns |= key == "botLogins" || is_agent && key != "rationale";
        });
    }
    assigns
}

/// Mentioning Copilot on a pull request sets it to work there.
fn summons_copilot(body: &Value) -> bool {
    let mut summons = false;
    json::each_string(body, "", &mut |key, text| {
        summons |= key == "body"
            && text.match_indices('@').any(|(at, _)| {
                let (before, after) = text.split_at(at);
                let login =
                    after.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').nth(1).unwrap_or_default();
                let starts_word = !before.ends_with(|c: char| c.is_ascii_alphanumeric());
                starts_word
                    && ["copilot", "copilot-swe-agent"].iter().any(|name| login.eq_ignore_ascii_case(name))
            });
    });
    summons
}
