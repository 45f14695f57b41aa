//! Turns what git finds in a job's commits into accesses.

use super::git::{self, Git};
use super::history::Commit;
use super::pack::{Leak, Pack};
use super::{Error, Job, Report, Summary};
use crate::policy::{Access, Action, Denial, Policy, RefChange, Subject};
use crate::resolve::SecretScanner;

const MAX_MERGES: usize = 500;
const MAX_PARENTS: usize = 16;
/// Of each kind. The verdict needs every one, so more are refused rather than left out.
const MAX_FINDINGS: usize = 5_000;
const LOGGED_COMMITS: usize = 50;
pub const LOGGED_PATHS: usize = 200;

pub fn job(git: Git<'_>, job: &Job, pack: Option<&Pack>) -> Result<Report, Error> {
    let Some(pack) = pack else { return moves(git, job).map(|(report, _)| report) };
    pack.index(git)?;
    let (walked, leaks) = std::thread::scope(|scope| {
        let leaks = std::thread::Builder::new().spawn_scoped(scope, || pack.leaks(git, &job.scanner));
        (moves(git, job), leaks.map(|thread| thread.join()))
    });
    let leaks = leaks?.map_err(|_| Error::Fault("the scan for secrets broke off".into()))??;
    let (mut report, commits) = walked?;
    report.accesses.extend(secrets(git, job, pack, leaks, &commits)?);
    Ok(report)
}

/// Commits are the agent's own unless a protected branch has them, or the ref had them before.
fn moves(git: Git<'_>, job: &Job) -> Result<(Report, Vec<Commit>), Error> {
    let (policy, refs) = (&job.config.policy, Refs::read(git)?);
    let (mut report, mut all) = (Report::default(), Vec::new());
    for access in &job.moves {
        let Some(change) = access.ref_change() else { continue };
        let tip = refs.tip(change)?;
        // Through the API nobody says what the ref was.
        let old = if job.pack.is_some() { change.old.as_deref() } else { refs.find(&change.name) };
        let is_trusted = |branch: &str| {
            job.default_branch.as_deref() == Some(branch) || policy.protected_branches.matches(branch)
        };
        let trusted =
            refs.0.iter().filter(|(name, _)| name.strip_prefix("refs/heads/").is_some_and(is_trusted));
        let commits =
            git.new_commits(tip, &trusted.map(|(_, id)| id.as_str()).chain(old).collect::<Vec<_>>())?;

        if let Some(old) = old.filter(|old| change.may_force && change.branch().is_some() && *old != tip)
            && !commits.iter().any(|commit| commit.parents.iter().any(|parent| parent == old))
            && !git.is_ancestor(old, tip)?
        {
            report.accesses.push(Access { action: Action::RefForce, ..access.clone() });
        }
        if access.action != Action::WikiWrite {
            protected_paths(git, policy, access, &commits, &mut report.accesses)?;
        }
        all.extend(commits.into_iter().filter(|commit| report.summary.note(commit)));
    }
    Ok((report, all))
}

fn protected_paths(
    git: Git<'_>,
    policy: &Policy,
    access: &Access,
    commits: &[Commit],
    found: &mut Vec<Access>,
) -> Result<(), Error> {
    if commits.iter().filter(|commit| commit.parents.len() > 1).count() > MAX_MERGES {
        return Err(Denial::too_large("the number of new merge commits", MAX_MERGES).into());
    }
    for commit in commits {
        if commit.parents.len() > MAX_PARENTS {
            return Err(Denial::too_large("the number of a commit's parents", MAX_PARENTS).into());
        }
        let own = commit.changes.iter().map(|change| change.path.clone());
        if let Some(odd) = own
            .clone()
            .find(|path| path.trim_end_matches('/').split('/').any(|part| matches!(part, "" | "." | "..")))
        {
            return Err(Denial::malformed(format!(
                "the commit {} has the path {odd:?}, with an empty or dot segment",
                commit.id
            ))
            .into());
        }
        let discarded = if commit.parents.len() > 1 {
            git.discarded_by(commit, |path| policy.protects_path(path))?
        } else {
            Default::default()
        };
        for path in own.chain(discarded).filter(|path| policy.protects_path(path)) {
            found.push(Access { commit: Some(commit.id.clone()), ..access.clone() }.on(Subject::Path(path)));
            if found.len() > MAX_FINDINGS {
                return Err(
                    Denial::too_large("the number of changes to protected paths", MAX_FINDINGS).into()
                );
            }
        }
    }
    Ok(())
}

/// git often sends objects that GitHub has already. A secret in those is not this agent's doing.
fn secrets(
    git: Git<'_>,
    job: &Job,
    pack: &Pack,
    leaks: Vec<Leak>,
    commits: &[Commit],
) -> Result<Vec<Access>, Error> {
    let (Some(base), scanner) = (job.moves.first(), &job.scanner) else { return Ok(Vec::new()) };
    let access = |what: String, commit: Option<&str>| {
        Access { commit: commit.map(String::from), ..base.clone() }.on(Subject::Secret(what))
    };
    if leaks.len() > MAX_FINDINGS {
        return Err(Denial::too_large("the number of objects that hold a secret", MAX_FINDINGS).into());
    }
    let mut found = Vec::new();
    for leak in &leaks {
        let changes =
            commits.iter().flat_map(|commit| commit.changes.iter().map(move |change| (commit, change)));
        let mut places = changes.filter(|(_, change)| change.blob == leak.object).peekable();
        let access = match (places.peek(), &*leak.object_type) {
            (Some(_), _) => places.find(|(_, change)| leak.is_own || !scanner.exempts(&change.path)).map(
                |(commit, change)| access(format!("{} in {}", leak.secret, change.path), Some(&commit.id)),
            ),
            (None, "commit") => {
                Some(access(format!("{} in the commit message", leak.secret), Some(&leak.object)))
            }
            (None, other) => Some(access(format!("{} in the {other} {}", leak.secret, leak.object), None)),
        };
        found.extend(access.map(|access| (leak.object.as_str(), access)));
    }
    if !found.is_empty() {
        let published = git.already_published(&found.iter().map(|(object, _)| *object).collect())?;
        found.retain(|(object, _)| !published.contains(*object));
    }
    let in_names = scanner
        .find(pack.push.preamble())
        .map(|secret| access(format!("{secret} in a ref's name or a push option"), None));
    Ok(found.into_iter().map(|(_, access)| access).chain(in_names).collect())
}

/// The cache's branches and tags: each name with its object.
struct Refs(Vec<(String, String)>);

impl Refs {
    fn read(git: Git<'_>) -> Result<Self, Error> {
        let lines = git.lines(&["for-each-ref", "--format=%(refname) %(objectname)"])?;
        Ok(Self(
            lines
                .iter()
                .filter_map(|line| line.split_once(' '))
                .map(|(name, id)| (name.into(), id.into()))
                .collect(),
        ))
    }

    fn find(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(known, _)| known == name).map(|(_, id)| id.as_str())
    }

    /// What a move brings in. A name is never handed to git, and must mean one thing.
    fn tip<'c>(&'c self, change: &'c RefChange) -> Result<&'c str, Denial> {
        let named = change.new.as_deref().or(change.source.as_deref()).unwrap_or_default();
        let mut found: Vec<_> = ["", "refs/", "refs/heads/", "refs/tags/"]
            .iter()
            .filter_map(|prefix| self.find(&format!("{prefix}{named}")))
            .collect();
        found.extend(Some(named).filter(|named| git::is_object_id(named)));
        found.dedup();
        match found[..] {
            _ if change.new.is_some() => Ok(named),
            [only] => Ok(only),
            _ => Err(Denial::unresolved(format!(
                "{named:?} is not exactly one branch, tag or full commit id of this repository"
            ))),
        }
    }
}

impl Summary {
    /// Whether the commit is new to the summary, as far as its list can tell.
    fn note(&mut self, commit: &Commit) -> bool {
        if self.commits.contains(&commit.id) {
            return false;
        }
        self.commit_count += 1;
        self.change_count += commit.changes.len();
        self.commits.extend(Some(commit.id.clone()).filter(|_| self.commit_count <= LOGGED_COMMITS));
        for change in &commit.changes {
            if self.paths.len() < LOGGED_PATHS && !self.paths.contains(&change.path) {
                self.paths.push(change.path.clone());
            }
        }
        true
    }

    pub fn for_log(mut self, scanner: &SecretScanner) -> Option<serde_json::Value> {
        self.paths
            .iter_mut()
            .for_each(|path| *path = crate::text::clipped(&scanner.blank_out(path), 256).to_owned());
        serde_json::to_value(self).ok()
    }
}
