//! Collects a request's accesses, and the questions that stand in the way of the rest.

use super::{Facts, GitHubHost, Object, Question, SecretScanner};
use crate::policy::{Access, Action, Agent, Denial, RefChange, RepoName, Subject};

/// Each may cost a call to GitHub. Ids are asked in one batch of this size.
const MAX_QUESTIONS: usize = 100;
const MAX_ACCESSES: usize = 20_000;

#[derive(Clone, Copy)]
pub struct Context<'c> {
    pub agent: &'c Agent,
    pub host: &'c GitHubHost,
    pub secrets: &'c SecretScanner,
    pub facts: &'c Facts,
}

pub struct Findings<'c> {
    pub(super) context: Context<'c>,
    pub accesses: Vec<Access>,
    /// While there are any, `accesses` is incomplete and must not be allowed.
    pub questions: Vec<Question>,
    /// A question was not asked, being about a repository that the agent cannot read.
    pub(super) has_withheld: bool,
    /// The API call that the writes now being added belong to.
    pub(super) target: Option<String>,
}

impl<'c> Findings<'c> {
    pub fn new(context: Context<'c>) -> Self {
        Self { context, accesses: Vec::new(), questions: Vec::new(), has_withheld: false, target: None }
    }

    /// Keeps the list short: an access with a subject implies the same one without.
    pub(super) fn add(&mut self, mut access: Access) {
        const RECENT: usize = 16;
        access.target = self.target.clone().filter(|_| access.action.is_write());
        for known in self.accesses.iter_mut().rev().take(RECENT) {
            if known.repo == access.repo && known.action == access.action && known.target == access.target {
                if access.subject.is_none() || known.subject == access.subject {
                    return;
                }
                if known.subject.is_none() {
                    known.subject = access.subject;
                    return;
                }
            }
        }
        self.accesses.push(access);
    }

    pub(super) fn check_size(&self) -> Result<(), Denial> {
        if self.accesses.len() > MAX_ACCESSES {
            return Err(Denial::too_large("the number of things that one request touches", MAX_ACCESSES));
        }
        Ok(())
    }

    /// The answer, if it is in. Nothing is asked about a repository that the agent cannot read:
    /// the request is denied whatever the answer, and must not learn whether it exists.
    pub(super) fn ask(&mut self, question: Question) -> Result<Option<&'c Object>, Denial> {
        match self.context.facts.get(&question) {
            Some(Some(object)) => return Ok(Some(object)),
            Some(None) => return Err(Denial::unresolved(not_found(&question))),
            None => {}
        }
        match question.repo() {
            Some(repo) if !self.context.agent.can_read(repo) => {
                self.has_withheld = true;
                self.add(Access { looked_up: true, ..Access::new(repo.clone(), Action::RepoRead) })
            }
            _ if self.questions.contains(&question) => {}
            _ if self.questions.len() + self.context.facts.len() >= 2 * MAX_QUESTIONS
                || self.questions.len() == MAX_QUESTIONS =>
            {
                return Err(Denial::too_large("the number of ids in one request", MAX_QUESTIONS));
            }
            _ => self.questions.push(question),
        }
        Ok(None)
    }

    /// The one branch rule: every protocol's ref changes end here. `base` says where, and whether
    /// this is a write or a deletion.
    pub(super) fn change_ref(&mut self, base: &Access, mut change: RefChange) -> Result<(), Denial> {
        check_ref_name(&change.name)?;
        let deletes = base.action == Action::RefDelete;
        let action = match (change.branch(), change.name.starts_with("refs/tags/"), deletes) {
            (Some(_), _, false) => Action::RefWrite,
            (Some(_), _, true) => Action::RefDelete,
            (None, true, false) => Action::TagWrite,
            (None, true, true) => Action::TagDelete,
            (None, false, _) => Action::RefOther,
        };
        self.add(Access { action, subject: None, ..base.clone() });
        // Inspecting a tag's commits needs the default branch too.
        if let Some(repo) = base
            .repo
            .as_ref()
            .filter(|_| change.branch().is_some() || change.new.is_some() || change.source.is_some())
        {
            let default = self.default_branch(repo)?.map(str::to_lowercase);
            change.default_branch = default.is_some() && default == change.branch().map(str::to_lowercase);
        }
        self.add(Access { action, ..base.clone() }.on(Subject::Ref(Box::new(change))));
        self.check_size()
    }

    /// An empty repository has none yet, and is taken to be waiting for `main`.
    pub(super) fn default_branch(&mut self, repo: &RepoName) -> Result<Option<&'c str>, Denial> {
        let found = self.ask(Question::Repository(repo.clone()))?;
        Ok(found.map(|object| object.default_branch.as_deref().unwrap_or("main")))
    }
}

fn not_found(question: &Question) -> String {
    match question {
        Question::Node(id) => format!("GitHub knows no object with the id {id:?}"),
        Question::RepositoryId(id) => format!("GitHub knows no repository with the id {id}"),
        Question::Repository(repo) | Question::TemplateLabels(repo, _) => {
            format!("GitHub does not show {repo} to the proxy's credential")
        }
        Question::Item(repo, number) | Question::Labels(repo, number) => {
            format!("{repo} has no issue or pull request {number}")
        }
    }
}

/// The rules of `git check-ref-format`, so that the name judged is a name that git would keep.
fn check_ref_name(name: &str) -> Result<(), Denial> {
    let is_valid = name.len() <= 1024
        && name.starts_with("refs/")
        && !name.starts_with("refs/refs/")
        && !name.contains("..")
        && !name.contains("@{")
        && !name.ends_with('.')
        && !name.chars().any(|c| c.is_ascii_control() || " ~^:?*[\\".contains(c))
        && name.split('/').all(|part| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock"));
    is_valid
        .then_some(())
        .ok_or_else(|| Denial::malformed(format!("{name:?} is not a valid, fully qualified ref")))
}
