//! A made-up week of audit records.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use repogate::audit::{Id, Kind, Log, Record, Verdict};
use repogate::policy::{Access, Action, Reason, RepoName};

const WEEK: SignedDuration = SignedDuration::from_hours(7 * 24);

/// Fifty agents, each with five of two hundred repositories; a tenth are denials, a fiftieth writes.
pub fn templates() -> Result<Vec<Record<'static>>> {
    let mut random = fastrand::Rng::with_seed(1);
    let template = |number: usize| {
        let agent = random.usize(..50);
        let (denied, writes) = (number.is_multiple_of(10), number % 50 == 1);
        let repo = if denied { random.usize(..200) } else { (agent * 4 + random.usize(..5)) % 200 };
        let repo = RepoName::new("acme", &format!("service-{repo}")).context("a bad name")?;
        let action = if writes { Action::CommentWrite } else { Action::RepoRead };
        let allowed = Record {
            agent: format!("agent-{agent}").into(),
            client: Some(([10, 0, 3, agent as u8], random.u16(32768..)).into()),
            method: if writes { "POST" } else { "GET" }.into(),
            host: "api.github.com".into(),
            path: format!("/repos/{repo}/issues/{}/comments", random.u32(..5000)).into(),
            accesses: vec![Access::new(repo.clone(), action)].into(),
            verdict: Some(Verdict::Allow),
            policy: "3fa81c09be52".into(),
            ..Record::default()
        };
        let took = Some(Duration::from_micros(random.u64(40_000..900_000)));
        let mut hex = |digits| (0..digits).map(|_| random.digit(16).to_ascii_uppercase()).collect::<String>();
        let github_request_id = [4, 6, 7, 7, 8].map(&mut hex).join(":").into();
        let ended = Record {
            status: Some(200),
            duration: took,
            bytes_out: Some(random.u64(..40_000)),
            ..allowed.clone()
        };
        Ok(match (denied, writes) {
            (true, _) => Record {
                verdict: Some(Verdict::Deny),
                reason: Some(Reason::RepoNotAllowed),
                message: format!("repo.read in {repo} is not allowed: add it to `repos` or `read_repos`")
                    .into(),
                rule: "repos".into(),
                denied_access: Some(0),
                status: Some(403),
                ..ended
            },
            (_, true) => allowed,
            _ => Record { github_request_id, ..ended },
        })
    };
    // Far more than a block holds, so that compression meets no repeats.
    (0..20_000).map(template).collect()
}

/// Returns once the closed files are compressed. Gives the id of a denial from the middle.
pub fn write(log: &Log, templates: &mut [Record<'_>], count: i64, end: Timestamp) -> Result<Id> {
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let mut sought = Id::default();
    let start = (end - WEEK).as_millisecond();
    runtime.block_on(async {
        for number in 0..count {
            let record = templates.get_mut(number as usize % 20_000).context("too few templates")?;
            log.ready().await?;
            record.time = Timestamp::from_millisecond(start + number * WEEK.as_secs() * 1000 / count)?;
            record.id = log.next_id(record.time);
            log.append(record)?;
            if record.status.is_none() {
                let (time, id) = (record.time, record.id);
                log.append(&Record {
                    kind: Kind::Outcome,
                    time,
                    id,
                    status: Some(201),
                    ..Record::default()
                })?;
            } else if number <= count / 2 && record.reason.is_some() {
                sought = record.id;
            }
        }
        anyhow::Ok(log.commit(&Record::admin(end, "bench", "bench.end", "")).await?)
    })?;
    while files(log.folder())?
        .iter()
        .filter(|file| file.extension().is_some_and(|end| end == "jsonl"))
        .count()
        > 1
    {
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(sought)
}

pub fn files(folder: &Path) -> Result<Vec<std::path::PathBuf>> {
    let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.sort();
    Ok(files)
}
