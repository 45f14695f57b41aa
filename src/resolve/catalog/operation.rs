//! One row of `rest.tsv` or `mutations.tsv`. `docs/catalog.md` explains each rule.

use crate::policy::Action;

#[derive(Debug, Default)]
pub struct Operation {
    /// Nothing for an operation that cannot be confined to repositories.
    pub action: Option<Action>,
    pub rules: Vec<Rule>,
}

/// A field of the input, or `{name}` for a part of the path. Empty where there is none.
type Key = &'static str;

/// Where an operation's further targets are, or how its bodies are handled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    Branch(Key),
    Ref(Key, Key),
    RefId(Key, Key),
    RefUpdates,
    Rename(Key, Key),
    Tag(Key, Key),
    Merge(Key, Key),
    Deploy(Key, Key),
    UpdateBranch(Key),
    Revert,
    LinkedBranch,
    Commit,
    Path(Key),
    Tree,
    Labels(Key),
    ReplaceLabels(Key),
    SetLabels(Key),
    ClearLabels,
    Template(Key),
    Head(Key, Key),
    Compare(Key),
    ReadsParent,
    Reads(Key),
    ReadsRepository(Key),
    RepositoryIds,
    IssueId(Key),
    ReadsIssueId(Key),
    IssueUrl(Key),
    Fork(Key, Key),
    Destination(Key),
    Issue(Key),
    Approve(Key),
    Assign,
    Bypass(Key),
    Needs(Action),
    Refuse(Key),
    Search,
    SearchLabels,
    Query(Key, Key),
    Upload,
    Download,
    Opaque,
    Identity,
    Undocumented,
}

impl Operation {
    /// From a row's class and rules.
    pub(super) fn parse(cells: &[&'static str]) -> Option<Self> {
        let action = match *cells.first()? {
            "unconfined" => None,
            name => Some(name.parse().ok()?),
        };
        let rules = cells.get(1).copied().unwrap_or_default().split_whitespace();
        Some(Self { action, rules: rules.map(Rule::parse).collect::<Option<_>>()? })
    }
}

impl Rule {
    fn parse(text: &'static str) -> Option<Self> {
        let (name, keys) = text.split_once('=').unwrap_or((text, ""));
        let (key, second) = keys.split_once(',').unwrap_or((keys, ""));
        Some(match name {
            "branch" => Self::Branch(key),
            "ref" => Self::Ref(key, second),
            "ref-id" => Self::RefId(key, second),
            "ref-updates" => Self::RefUpdates,
            "rename" => Self::Rename(key, second),
            "tag" => Self::Tag(key, second),
            "merge" => Self::Merge(key, second),
            "deploy" => Self::Deploy(key, second),
            "update-branch" => Self::UpdateBranch(key),
            "revert" => Self::Revert,
            "linked-branch" => Self::LinkedBranch,
            "commit" => Self::Commit,
            "path" => Self::Path(key),
            "tree" => Self::Tree,
            "labels" => Self::Labels(key),
            "replace-labels" => Self::ReplaceLabels(key),
            "set-labels" => Self::SetLabels(key),
            "clear-labels" => Self::ClearLabels,
            "template" => Self::Template(key),
            "head" => Self::Head(key, second),
            "compare" => Self::Compare(key),
            "reads-parent" => Self::ReadsParent,
            "reads" => Self::Reads(key),
            "reads-repository" => Self::ReadsRepository(key),
            "repository-ids" => Self::RepositoryIds,
            "issue-id" => Self::IssueId(key),
            "reads-issue-id" => Self::ReadsIssueId(key),
            "issue-url" => Self::IssueUrl(key),
            "fork" => Self::Fork(key, second),
            "destination" => Self::Destination(key),
            "issue" => Self::Issue(key),
            "approve" => Self::Approve(key),
            "assign" => Self::Assign,
            "bypass" => Self::Bypass(key),
            "needs" => Self::Needs(key.parse().ok()?),
            "refuse" => Self::Refuse(key),
            "search" => Self::Search,
            "search-labels" => Self::SearchLabels,
            "query" => Self::Query(key, second),
            "upload" => Self::Upload,
            "download" => Self::Download,
            "opaque" => Self::Opaque,
            "identity" => Self::Identity,
            "undocumented" => Self::Undocumented,
            _ => return None,
        })
    }
}
