//! Binds a document's roots to their variables, and finds what each one touches.

use serde_json::Value;

use super::analysis::{Analysis, Root};
use super::template::Binder;
use crate::policy::{Access, Action, Denial, RepoName, Subject};
use crate::resolve::catalog::{Argument, Class, Operation, Passage, Rule, schema};
use crate::resolve::rules::{self, Input};
use crate::resolve::search::{self, Dialect};
use crate::resolve::{Findings, Object, Question, json};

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
        read_ids(&field.arguments, &arguments, found)?;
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
            let reads = read_ids(&root.field.arguments, arguments, found)?;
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

fn read_ids(
    declared: &[Argument],
    arguments: &Value,
    found: &mut Findings<'_>,
) -> Result<Vec<Access>, Denial> {
    let mut reads = Vec::new();
    for (_, node) in nodes(declared, arguments, found)?.unwrap_or_default() {
        if let Some(read) = in_repository(node, Action::RepoRead) {
            found.add(read.clone());
            schema()
                .named(&node.kind)
                .and_then(|kind| kind.action)
                .inspect(|action| found.add(Access { action: *action, ..read.clone() }));
            reads.push(read);
        }
    }
    Ok(reads)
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
    let mut homes = Vec::new();
    let mut targets: Vec<(&str, Access, Option<u64>)> = Vec::new();
    if let Some(full) = json::name(json::field(input, "branch"), "repositoryNameWithOwner")? {
        let repo = RepoName::exact(full)
            .ok_or_else(|| Denial::unresolved("`repositoryNameWithOwner` is not OWNER/NAME"))?;
        targets.push(("branch", Access::new(repo, action), None));
    }
    for (key, node) in &nodes {
        let is_argument = matches!(&*node.kind, "Label" | "Milestone") && action != Action::LabelWrite;
        if is_argument || operation.rules.iter().any(|rule| matches!(rule, Rule::Reads(read) if read == key))
        {
            homes.extend(in_repository(node, Action::RepoRead).inspect(|read| found.add(read.clone())));
        } else {
            targets.extend(
                in_repository(node, by_kind(action, &node.kind)).map(|access| (*key, access, node.number)),
            );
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
    let mut ids = Vec::new();
    collect_ids(&root.field.arguments, arguments, &mut ids)?;
    ids.retain(|(key, _)| targets.iter().any(|(target, ..)| target == key));
    found.target = Some(ids.iter().take(4).fold(root.name.clone(), |text, (_, id)| text + " " + id));
    rules::apply(operation, &base, number, &Input { body: input, path: "", places: &[] }, found)?;
    targets
        .iter()
        .filter(|(_, access, _)| *access != base)
        .for_each(|(_, access, _)| found.add(access.clone()));

    let replaces_labels = operation.rules.iter().any(|rule| matches!(rule, Rule::ReplaceLabels(_)));
    for (_, node) in &nodes {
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

/// The objects that the arguments' ids name, each with its key. Nothing until all have been looked up.
fn nodes<'c>(
    declared: &[Argument],
    arguments: &Value,
    found: &mut Findings<'c>,
) -> Result<Option<Vec<(&'static str, &'c Object)>>, Denial> {
    let mut ids = Vec::new();
    collect_ids(declared, arguments, &mut ids)?;
    let mut nodes = Vec::new();
    for (key, id) in &ids {
        let Some(node) = found.ask(Question::Node((*id).to_owned()))? else { continue };
        let belongs_nowhere = schema()
            .named(&node.kind)
            .is_some_and(|kind| matches!(kind.class, Class::Account | Class::Public));
        if node.repo.is_none() && !belongs_nowhere {
            return Err(Denial::unresolved(format!(
                "`{key}` names an object that cannot be tied to a repository, such as a project"
            )));
        }
        nodes.push((*key, node));
    }
    Ok((nodes.len() == ids.len()).then_some(nodes))
}

/// Goes by declared type, since not every id is named as one.
fn collect_ids<'v>(
    declared: &[Argument],
    object: &'v Value,
    ids: &mut Vec<(&'static str, &'v str)>,
) -> Result<(), Denial> {
    const MAX_ID_BYTES: usize = 1024;
    let fields = object.as_object().ok_or_else(|| Denial::malformed("a GraphQL input must be an object"))?;
    for (key, value) in fields {
        let argument = declared.iter().find(|argument| argument.name == key);
        let argument = argument.ok_or_else(|| {
            Denial::unresolved(format!("the input {key:?} is not in the proxy's copy of GitHub's schema"))
        })?;
        let kind = schema().get(argument.kind);
        // The rules would not look inside it.
        if value.is_array() && kind.class == Class::Input && !argument.is_list {
            return Err(Denial::malformed(format!("`{key}` takes one object, not a list")));
        }
        for item in json::items(value).iter().filter(|item| !item.is_null()) {
            match item {
                _ if kind.class == Class::Input => collect_ids(&kind.inputs, item, ids)?,
                _ if kind.name != "ID" => {}
                // Clients send an empty id for none.
                Value::String(id) if id.is_empty() => {}
                Value::String(id)
                    if id.len() <= MAX_ID_BYTES && id.bytes().all(|b| b.is_ascii_graphic() && b != b'\\') =>
                {
                    ids.push((argument.name, id))
                }
                _ => return Err(Denial::malformed(format!("`{key}` is not a node id"))),
            }
        }
    }
    Ok(())
}
