//! Binds a document's roots to their variables, and finds what each one touches.

use serde_json::Value;

use super::analysis::{Analysis, Root};
use super::ids::{Named, nodes};
use super::template::Binder;
use crate::policy::{Access, Action, Denial, RepoName, Subject};
use crate::resolve::catalog::{Class, Operation, Passage, Rule, schema};
use crate::resolve::rules::{self, Input};
use crate::resolve::search::{self, Dialect};
use crate::resolve::{Findings, Object, json};

pub fn resolve(analysis: &Analysis, variables: &Value, found: &mut Findings<'_>) -> Result<(), Denial> {
    let mut binder = Binder { variables, declared: &[], spent: 0 };
    for operation in &analysis.operations {
        binder.declared = &operation.variables;
        if operation.roots.is_empty() {
            found.add(Access::without_repo(Action::MetaRead));
        }
        for root in &operation.roots {
            resolve_root(root, &mut binder, found)?;
        }
    }
    found.check_size()
}

fn resolve_root(root: &Root, binder: &mut Binder<'_>, found: &mut Findings<'_>) -> Result<(), Denial> {
    let arguments = binder.bind(&root.arguments)?;
    let homes = match root.mutation {
        Some(operation) => mutate(root, operation, &arguments, found)?,
        None => query(root, &arguments, found)?,
    };
    for home in &homes {
        root.needs.iter().for_each(|action| found.add(Access { action, ..home.clone() }));
    }
    for (field, arguments) in &root.nested {
        let arguments = binder.bind(arguments)?;
        read(&nodes(&field.arguments, &arguments, found)?.unwrap_or_default(), found);
        if field.passage == Passage::Compare {
            let head = json::name(&arguments, "headRef")?.unwrap_or_default();
            homes
                .iter()
                .filter_map(|home| home.repo.as_ref())
                .try_for_each(|home| rules::fork_side(home, head, found))?;
        }
    }
    Ok(())
}

/// Gives the reads that the root field itself makes.
fn query(root: &Root, arguments: &Value, found: &mut Findings<'_>) -> Result<Vec<Access>, Denial> {
    let repos = match root.field.passage {
        Passage::ByName => {
            let repo = RepoName::new(
                json::required_name(arguments, "owner")?,
                json::required_name(arguments, "name")?,
            );
            vec![repo.ok_or_else(|| Denial::unresolved("`owner` and `name` do not name a repository"))?]
        }
        Passage::ByUrl => vec![rules::by_url(json::required_name(arguments, "url")?, found)?],
        Passage::Search => {
            let dialect = match json::required_name(arguments, "type")? {
                "ISSUE_ADVANCED" => Dialect::Advanced,
                "ISSUE" | "DISCUSSION" | "REPOSITORY" => Dialect::Either,
                other => {
                    return Err(Denial::unresolved(format!(
                        "a search of type {other} cannot be proved to stay in a repository"
                    )));
                }
            };
            search::repositories(json::required_name(arguments, "query")?, dialect)?
        }
        Passage::ById => {
            let named = nodes(&root.field.arguments, arguments, found)?.unwrap_or_default();
            if named.iter().any(|named| is_shared(named.node)) {
                return Err(Denial::unresolved(
                    "an organisation's issue types, fields and statuses are served only through a repository",
                ));
            }
            let reads = read(&named, found);
            if reads.is_empty() && found.questions.is_empty() {
                found.add(Access::without_repo(Action::MetaRead));
            }
            return Ok(reads);
        }
        Passage::Home | Passage::Door | Passage::Compare | Passage::Denied => {
            found.add(Access::without_repo(Action::MetaRead));
            Vec::new()
        }
    };
    let reads: Vec<_> = repos.into_iter().map(|repo| Access::new(repo, Action::RepoRead)).collect();
    reads.iter().for_each(|read| found.add(read.clone()));
    Ok(reads)
}

fn read(named: &[Named<'_, '_>], found: &mut Findings<'_>) -> Vec<Access> {
    let mut reads = Vec::new();
    for Named { node, .. } in named {
        if let Some(read) = in_repository(node, Action::RepoRead) {
            found.add(read.clone());
            schema()
                .named(&node.kind)
                .and_then(|kind| kind.action)
                .inspect(|action| found.add(Access { action: *action, ..read.clone() }));
            reads.push(read);
        }
    }
    reads
}

fn is_shared(node: &Object) -> bool {
    schema().named(&node.kind).is_some_and(|kind| kind.class == Class::Shared)
}

/// Every object of a repository that the input names takes the mutation's action, unless a rule says
/// that it is only read. Gives the access to each.
fn mutate(
    root: &Root,
    operation: &Operation,
    arguments: &Value,
    found: &mut Findings<'_>,
) -> Result<Vec<Access>, Denial> {
    let (input, action) = (json::field(arguments, "input"), operation.action.unwrap_or(Action::AdminWrite));
    let Some(nodes) = nodes(&root.field.arguments, arguments, found)? else { return Ok(Vec::new()) };
    let (mut homes, mut target_ids) = (Vec::new(), Vec::new());
    let mut targets: Vec<(&str, Access, Option<u64>)> = Vec::new();
    if let Some(full) = json::name(json::field(input, "branch"), "repositoryNameWithOwner")? {
        let repo = RepoName::exact(full)
            .ok_or_else(|| Denial::unresolved("`repositoryNameWithOwner` is not OWNER/NAME"))?;
        targets.push(("branch", Access::new(repo, action), None));
    }
    for Named { key, id, node } in &nodes {
        let is_argument = matches!(&*node.kind, "Label" | "Milestone") && action != Action::LabelWrite;
        if is_argument || operation.rules.iter().any(|rule| matches!(rule, Rule::Reads(read) if read == key))
        {
            homes.extend(in_repository(node, Action::RepoRead).inspect(|read| found.add(read.clone())));
        } else if let Some(access) = in_repository(node, by_kind(action, &node.kind)) {
            targets.push((key, access, node.number));
            target_ids.push(id);
        }
    }
    // Rules work on the repository that is named outright, and on the issue or pull request.
    let number = targets.iter().find_map(|(.., number)| *number);
    let base = targets
        .iter()
        .find(|(key, ..)| *key == "repositoryId")
        .or(targets.first())
        .map(|(_, access, _)| access.clone());
    let base = base.ok_or_else(|| {
        Denial::unresolved("the mutation's input names nothing that belongs to a repository")
    })?;
    found.target = Some(target_ids.iter().take(4).fold(root.name.clone(), |text, id| text + " " + id));
    rules::apply(operation, &base, number, &Input { body: input, path: "", places: &[] }, found)?;
    targets
        .iter()
        .filter(|(_, access, _)| *access != base)
        .for_each(|(_, access, _)| found.add(access.clone()));

    let replaces_labels = operation.rules.iter().any(|rule| matches!(rule, Rule::ReplaceLabels(_)));
    for Named { node, .. } in &nodes {
        match (&*node.kind, &node.name) {
            ("Label", Some(name)) if !replaces_labels && node.repo == base.repo => {
                found.add(base.clone().on(Subject::Label(name.clone())))
            }
            ("Label", _)
                if node.repo != base.repo
                    && node.repo.as_ref().is_some_and(|repo| found.context.agent.can_read(repo)) =>
            {
                return Err(Denial::unresolved(
                    "a label belongs to another repository than what it is put on",
                ));
            }
            ("Bot", _) if operation.rules.contains(&Rule::Assign) => {
                found.add(Access { action: Action::AgentDelegate, ..base.clone() })
            }
            _ => {}
        }
    }
    homes.extend(targets.into_iter().map(|(_, access, _)| access));
    Ok(homes)
}

/// The mutations that label, assign and lock serve pull requests and discussions too.
fn by_kind(action: Action, kind: &str) -> Action {
    match (action, kind) {
        (Action::IssueWrite, "PullRequest") => Action::PrWrite,
        (Action::IssueWrite, "Discussion") => Action::DiscussionWrite,
        (Action::CommentWrite, "PullRequestReview" | "PullRequestReviewComment") => Action::PrReview,
        _ => action,
    }
}

fn in_repository(node: &Object, action: Action) -> Option<Access> {
    node.repo.clone().map(|repo| Access { looked_up: true, ..Access::new(repo, action) })
}
