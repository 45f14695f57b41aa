//! Records to write, and a folder to write them in.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use repogate::audit::{
    Break, Checks, Entry, Filter, Id, Kind, Log, Order, Reader, Record, Settings, Size, Verdict, Verified,
};
use repogate::policy::{Access, Action, Reason, RefChange, Subject};
use tempfile::TempDir;

/// A state folder.
pub struct State(pub TempDir);

impl State {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Each run of records but the last ends up in a compressed file of its own.
    pub fn with(runs: &[&[Record<'_>]]) -> Self {
        let state = Self::new();
        for (number, run) in runs.iter().enumerate() {
            let log = state.open();
            run.iter().for_each(|record| log.append(record).unwrap());
            log.close();
            if number + 1 < runs.len() {
                // As after a rotation.
                fs::write(state.folder().join(format!("{:016}.jsonl", log.head().seq + 1)), "").unwrap();
            }
        }
        state
    }

    pub fn folder(&self) -> PathBuf {
        self.0.path().join("audit")
    }

    /// Records in tests have fixed times, which must not age.
    pub fn open(&self) -> Log {
        self.open_with(&lasting())
    }

    pub fn open_with(&self, settings: &Settings) -> Log {
        Log::open(&self.folder(), settings).unwrap()
    }

    pub fn reader(&self) -> Reader {
        Reader::new(&self.folder())
    }

    /// Oldest first, by a filter in the form of a query string.
    pub fn ask(&self, query: &str) -> Vec<Entry> {
        self.reader().page(&filter(query), Order::Oldest, None, usize::MAX, at(3600)).unwrap().records
    }

    pub fn verify(&self) -> Result<Verified, Break> {
        self.verify_with(&Checks::default())
    }

    pub fn verify_with(&self, checks: &Checks) -> Result<Verified, Break> {
        repogate::audit::verify(&self.folder(), checks).unwrap()
    }

    pub fn files(&self, ending: &str) -> Vec<PathBuf> {
        let mut files: Vec<_> =
            fs::read_dir(self.folder()).unwrap().map(|entry| entry.unwrap().path()).collect();
        files.retain(|file| file.to_str().unwrap().ends_with(ending));
        files.sort();
        files
    }

    pub fn current(&self) -> PathBuf {
        self.files(".jsonl").pop().unwrap()
    }

    /// Changes the lines of the current file.
    pub fn edit(&self, change: impl FnOnce(&mut Vec<String>)) {
        let text = fs::read_to_string(self.current()).unwrap();
        let mut lines = text.split_inclusive('\n').map(str::to_owned).collect();
        change(&mut lines);
        fs::write(self.current(), lines.concat()).unwrap();
    }
}

pub fn lasting() -> Settings {
    let century = "36500d".parse().unwrap();
    Settings { rotate_age: century, max_age: century, ..Settings::default() }
}

pub fn rotating_at(bytes: u64) -> Settings {
    Settings { rotate_size: Size(bytes), ..lasting() }
}

pub fn filter(query: &str) -> Filter {
    let uri = format!("/?{query}").parse().unwrap();
    axum::extract::Query::try_from_uri(&uri).unwrap().0
}

pub fn seqs(entries: &[Entry]) -> Vec<u64> {
    entries.iter().map(|entry| entry.head.seq).collect()
}

/// Seconds after 2026-03-01T00:00:00Z.
pub fn at(seconds: i64) -> Timestamp {
    "2026-03-01T00:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_secs(seconds)
}

pub fn read(seconds: i64, agent: &str, repo: &str) -> Record<'static> {
    Record {
        time: at(seconds),
        id: Id::new(at(seconds)),
        agent: agent.to_owned().into(),
        client: "10.0.3.7:41822".parse().ok(),
        method: "GET".into(),
        host: "api.github.com".into(),
        path: format!("/repos/{repo}/issues").into(),
        accesses: vec![Access::new(repo.parse().unwrap(), Action::RepoRead)].into(),
        verdict: Some(Verdict::Allow),
        status: Some(200),
        duration: Some(Duration::from_micros(81_250)),
        ..Record::default()
    }
}

pub fn reads(count: i64) -> Vec<Record<'static>> {
    (0..count).map(|second| read(second, "worker", "acme/widgets")).collect()
}

pub fn denial(seconds: i64, agent: &str, repo: &str) -> Record<'static> {
    Record {
        verdict: Some(Verdict::Deny),
        reason: Some(Reason::RepoNotAllowed),
        rule: "repos".into(),
        denied_access: Some(0),
        status: Some(403),
        ..read(seconds, agent, repo)
    }
}

/// The decision to allow a push, as it is written before the push is forwarded.
pub fn push(seconds: i64, name: &str, new: &str) -> Record<'static> {
    let change = RefChange {
        name: name.into(),
        old: Some("0".repeat(40)),
        new: Some(new.into()),
        ..Default::default()
    };
    let access =
        Access::new("acme/widgets".parse().unwrap(), Action::RefWrite).on(Subject::Ref(change.into()));
    Record {
        method: "POST".into(),
        host: "github.com".into(),
        path: "/acme/widgets.git/git-receive-pack".into(),
        accesses: vec![access].into(),
        status: None,
        duration: None,
        ..read(seconds, "worker", "acme/widgets")
    }
}

pub fn outcome(write: &Record<'_>, status: u16) -> Record<'static> {
    Record {
        kind: Kind::Outcome,
        time: write.time + SignedDuration::from_secs(2),
        id: write.id,
        status: Some(status),
        duration: Some(Duration::from_secs(2)),
        created: "https://github.com/acme/widgets/pull/7".into(),
        ..Record::default()
    }
}
