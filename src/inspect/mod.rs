//! Looks inside a ref move: which commits it brings in, what they change, and whether it is forced.
//!
//! git reads the objects. A pack is indexed in a scratch folder, on top of a blobless cache of the
//! repository's history. What is found becomes accesses, for the same `decide` as everything else.

mod cache;
mod git;
mod history;
mod inflation;
mod judge;
mod pack;
mod relay;
mod spool;

use std::path::PathBuf;
use std::sync::Arc;

use quick_cache::sync::Cache;
use serde::Serialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub use history::parse as parse_log;
pub use inflation::measure as measure_pack;
pub use judge::LOGGED_PATHS;
pub use relay::Origin;
pub use spool::Spooled;

use crate::config::Config;
use crate::policy::{Access, Action, Denial, RepoName};
use crate::resolve::SecretScanner;
use cache::{Cached, Caches};
use git::Git;
use pack::Pack;
use relay::Relay;

/// Bounds the disk and the processes that one agent can take.
const AT_ONCE_PER_AGENT: usize = 4;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", .0.message)]
    Denied(Denial),
    /// git could not read something. With an old cache, that may only mean that it is time to fetch.
    #[error("{0}")]
    Git(String),
    #[error("the commits could not be inspected: {0}")]
    Fault(String),
}

impl From<Denial> for Error {
    fn from(denial: Denial) -> Self {
        Self::Denied(denial)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Fault(error.to_string())
    }
}

#[derive(Default)]
pub struct Report {
    /// Protected paths, forced moves and secrets.
    pub accesses: Vec<Access>,
    pub summary: Summary,
}

/// For the log. The lists are cut short; the counts are not.
#[derive(Default, Serialize)]
pub struct Summary {
    commits: Vec<String>,
    commit_count: usize,
    paths: Vec<String>,
    change_count: usize,
}

/// Whether an access points a ref at commits that no other rule has seen being made.
pub fn brings_commits(access: &Access) -> bool {
    access.action != Action::RefForce
        && access.ref_change().is_some_and(|change| change.new.is_some() || change.source.is_some())
}

pub struct Inspector {
    caches: Arc<Caches>,
    turns: Cache<String, Arc<Semaphore>>,
}

/// One agent's turn, and its scratch folder.
pub struct Turn {
    pub scratch: tempfile::TempDir,
    _permit: Option<OwnedSemaphorePermit>,
}

/// The moves of one repository.
pub struct Job {
    pub origin: Origin,
    pub moves: Vec<Access>,
    pub pack: Option<Arc<Spooled>>,
    pub default_branch: Option<String>,
    pub config: Arc<Config>,
    pub scanner: Arc<SecretScanner>,
}

impl Inspector {
    pub fn open(folder: PathBuf, max_cache_bytes: u64) -> std::io::Result<Self> {
        Ok(Self { caches: Arc::new(Caches::open(folder, max_cache_bytes)?), turns: Cache::new(10_000) })
    }

    pub async fn turn(&self, agent: &str) -> Result<Turn, Error> {
        let turns = self
            .turns
            .get_or_insert_with(agent, || Ok::<_, Error>(Arc::new(Semaphore::new(AT_ONCE_PER_AGENT))))?;
        Ok(Turn { _permit: turns.acquire_owned().await.ok(), scratch: self.caches.scratch()? })
    }

    pub async fn inspect(&self, turn: &Arc<Turn>, job: Job) -> Result<Report, Error> {
        let (cached, job) = (self.caches.get(&job.origin.repo), Arc::new(job));
        let pack = match job.pack.clone() {
            Some(push) => Some(Arc::new(blocking(|| Pack::measure(push)).await?)),
            None => None,
        };
        // A push says what its refs were, and GitHub holds it to that. So a recent cache can prove it
        // clean, though only a fresh one can prove it guilty.
        if job.pack.is_some() && cached.is_recent() {
            match judge(turn, &cached, &job, pack.clone(), None).await {
                Ok(report) if report.accesses.iter().all(|access| access.action == Action::RefForce) => {
                    return Ok(report);
                }
                Err(denied @ Error::Denied(_)) => return Err(denied),
                // The cache may be old, or in the middle of being made anew.
                Ok(_) | Err(Error::Git(_) | Error::Fault(_)) => {}
            }
        }
        let relay = Arc::new(Relay::start(job.origin.clone()).await?);
        let named = job.moves.iter().filter_map(Access::ref_change).filter(|_| job.pack.is_none());
        let commits = named
            .filter_map(|change| change.new.as_ref().or(change.source.as_ref()))
            .filter(|name| git::is_object_id(name));
        self.caches.fetch(&cached, &relay, commits.cloned().collect()).await?;
        judge(turn, &cached, &job, pack, Some(relay)).await.map_err(|error| match error {
            Error::Git(cause) => {
                Denial::unresolved(format!("the commits could not be judged, because git says: {cause}"))
                    .into()
            }
            other => other,
        })
    }

    /// Fetches what was just pushed, so that the next push finds its parents in the cache.
    pub fn refresh_later(&self, origin: Origin) {
        let (caches, Ok(runtime)) = (self.caches.clone(), tokio::runtime::Handle::try_current()) else {
            return;
        };
        runtime.spawn(async move {
            let cached = caches.get(&origin.repo);
            let fetched =
                async { caches.fetch(&cached, &Arc::new(Relay::start(origin).await?), Vec::new()).await };
            fetched.await.unwrap_or_else(|error| {
                tracing::warn!("the cache of {} was not refreshed: {error}", cached.repo)
            });
        });
    }
}

/// With a relay, git may fetch single objects that it lacks, such as the bases of a thin pack.
async fn judge(
    turn: &Arc<Turn>,
    cached: &Arc<Cached>,
    job: &Arc<Job>,
    pack: Option<Arc<Pack>>,
    relay: Option<Arc<Relay>>,
) -> Result<Report, Error> {
    let (turn, cached, job) = (turn.clone(), cached.clone(), job.clone());
    blocking(move || {
        let objects = tempfile::tempdir_in(turn.scratch.path())?;
        let git = Git { repository: &cached.folder, scratch: Some(objects.path()), relay: relay.as_deref() };
        judge::job(git, &job, pack.as_deref())
    })
    .await
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::Fault(error.to_string()))?
}

/// The git repository that an access writes to. A wiki is one of its own.
pub fn repository_of(access: &Access) -> Option<RepoName> {
    let repo = access.repo.as_ref()?;
    if access.action == Action::WikiWrite {
        RepoName::new(repo.owner(), &format!("{}.wiki", repo.name()))
    } else {
        Some(repo.clone())
    }
}
