//! Each repository's commits and trees, without file contents. It can be deleted at any time.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use foldhash::HashMap;
use parking_lot::Mutex;

use super::git::Git;
use super::relay::Relay;
use super::{Error, blocking};
use crate::policy::{Denial, RepoName};

/// A commit that has been forced off a trusted branch stays trusted for at most this long.
const RECENT: Duration = Duration::from_secs(600);
const FETCH: [&str; 7] = [
    "fetch",
    "--quiet",
    "--filter=blob:none",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "origin",
];
/// Written last, and again at each fetch.
const STAMP: &str = "fetched";

pub struct Caches {
    folder: PathBuf,
    max_bytes: u64,
    open: Mutex<HashMap<PathBuf, Arc<Cached>>>,
}

/// Not evicted while anyone holds it.
pub struct Cached {
    pub repo: RepoName,
    pub folder: PathBuf,
    fetching: Arc<tokio::sync::Mutex<()>>,
    /// When the last fetch that succeeded began.
    fetched: Mutex<Option<Instant>>,
}

impl Cached {
    pub fn is_recent(&self) -> bool {
        self.fetched.lock().is_some_and(|at| at.elapsed() < RECENT) && self.folder.exists()
    }
}

impl Caches {
    /// Clears what an earlier process left half done.
    pub fn open(folder: PathBuf, max_bytes: u64) -> std::io::Result<Self> {
        let _ = fs::remove_dir_all(folder.join("scratch"));
        fs::create_dir_all(folder.join("scratch"))?;
        Ok(Self { folder: std::path::absolute(folder)?, max_bytes, open: Mutex::default() })
    }

    pub fn scratch(&self) -> std::io::Result<tempfile::TempDir> {
        fs::create_dir_all(self.folder.join("scratch"))?;
        tempfile::tempdir_in(self.folder.join("scratch"))
    }

    pub fn get(&self, repo: &RepoName) -> Arc<Cached> {
        let folder = self.folder.join(format!("{}+{}.git", repo.owner(), repo.name()));
        let new = || Cached {
            repo: repo.clone(),
            folder: folder.clone(),
            fetching: Arc::default(),
            fetched: Mutex::default(),
        };
        self.open.lock().entry(folder.clone()).or_insert_with(|| Arc::new(new())).clone()
    }

    /// Brings in all branches and tags as they are now, and `commits`, which may be on none of them.
    pub async fn fetch(
        self: &Arc<Self>,
        cached: &Arc<Cached>,
        relay: &Arc<Relay>,
        commits: Vec<String>,
    ) -> Result<(), Error> {
        let asked = Instant::now();
        let turn = cached.fetching.clone().lock_owned().await;
        let (caches, cached, relay) = (self.clone(), cached.clone(), relay.clone());
        blocking(move || {
            // The lock goes with the work, which outlives a client that hangs up.
            let _turn = turn;
            let git = Git { repository: &cached.folder, scratch: None, relay: Some(&relay) };
            if cached.fetched.lock().is_none_or(|at| at < asked) {
                let began = Instant::now();
                fetch_refs(git).map_err(|error| {
                    Error::Fault(format!("fetching the history of {} failed: {error}", cached.repo))
                })?;
                *cached.fetched.lock() = Some(began);
                caches.evict();
            }
            if !commits.is_empty() {
                let fetched = git
                    .output(&FETCH.into_iter().chain(commits.iter().map(String::as_str)).collect::<Vec<_>>());
                fetched.map_err(|_| {
                    Denial::unresolved(format!(
                        "GitHub did not give the commit {}, so it cannot be judged",
                        commits.join(" or ")
                    ))
                })?;
            }
            Ok(())
        })
        .await
    }

    /// Removes the longest unused caches until the rest fit.
    fn evict(&self) {
        let folders = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let used = |folder: &Path| {
            folder.join(STAMP).metadata().and_then(|stamp| stamp.modified()).unwrap_or(SystemTime::UNIX_EPOCH)
        };
        let mut caches: Vec<_> = folders
            .filter(|folder| folder.extension().is_some_and(|e| e == "git"))
            .map(|f| (used(&f), size(&f.join("objects/pack")), f))
            .collect();
        caches.sort();
        let mut total: u64 = caches.iter().map(|(_, bytes, _)| bytes).sum();
        for (_, bytes, folder) in caches {
            let mut open = self.open.lock();
            if total > self.max_bytes && open.get(&folder).is_none_or(|cached| Arc::strong_count(cached) == 1)
            {
                open.remove(&folder);
                total -= bytes;
                let _ = fs::remove_dir_all(folder);
            }
        }
    }
}

fn fetch_refs(git: Git<'_>) -> Result<(), Error> {
    let stamp = git.repository.join(STAMP);
    // Without a stamp, a fetch was killed or failed on damage, and may have left locks behind.
    if fs::remove_file(&stamp).is_err() {
        let _ = fs::remove_dir_all(git.repository);
        fs::create_dir_all(git.repository)?;
        git.output(&["init", "--quiet", "--bare", "--template="])?;
    }
    let fetched = git.output(
        &[&FETCH[..], &["--prune", "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]].concat(),
    );
    // GitHub being out of reach says nothing against what is cached.
    if fetched.as_ref().err().is_none_or(|error| error.to_string().contains("unable to access")) {
        fs::write(stamp, "")?;
    }
    fetched.map(drop)
}

fn size(folder: &Path) -> u64 {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.metadata().ok())
        .map(|file| file.len())
        .sum()
}
