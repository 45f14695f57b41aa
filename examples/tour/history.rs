//! A past day of traffic: each scene is played once, and its record is repeated at earlier times.

use std::f64::consts::PI;
use std::iter::repeat_with;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use repogate::audit::{Filter, Kind, Log, Order, Reader, Record, Settings, Verdict};

use crate::support::{Rig, eventually};
use crate::traffic::{SCENES, pick_index};

const DAY_S: i64 = 86_400;

pub fn make_up(rig: &mut Rig, more_denials: u32) -> Result<()> {
    let mut scenes = record_scenes(rig)?;
    let denied: Vec<_> = (0..scenes.len()).filter(|at| scenes[*at].verdict == Some(Verdict::Deny)).collect();
    rig.process.kill();
    std::fs::remove_dir_all(rig.path("state/audit"))?;
    let log = Log::open(&rig.path("state/audit"), &Settings::default())?;
    let (mut random, start) =
        (fastrand::Rng::with_seed(1), Timestamp::now() - SignedDuration::from_secs(DAY_S));
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let denials_by = |second: i64| i64::from(more_denials) * second / DAY_S;
    for second in (0..DAY_S).take_while(|_| !crate::is_over()) {
        let usual = (random.f64() < busyness(second)).then(|| pick_index(&mut random));
        let count = usize::try_from(denials_by(second + 1) - denials_by(second))?;
        for scene in repeat_with(|| random.choice(&denied).copied()).take(count).chain([usual]).flatten() {
            let record = &mut scenes[scene];
            record.time = start + SignedDuration::from_secs(second);
            record.id = log.next_id(record.time);
            runtime.block_on(log.ready())?;
            log.append(record)?;
        }
    }
    log.close();
    drop(log);
    rig.restart();
    Ok(())
}

/// In the order of [`SCENES`].
fn record_scenes(rig: &Rig) -> Result<Vec<Record<'static>>> {
    let requests = Filter { kind: Some(Kind::Request.into()), ..Filter::default() };
    let mut reader = Reader::new(&rig.path("state/audit"));
    let mut records: Vec<Record<'static>> = Vec::new();
    for scene in &SCENES {
        scene.play(rig);
        let newest = eventually("the scene's record", || {
            let entry = reader
                .page(&requests, Order::Newest, None, 1, Timestamp::now())
                .map(|mut it| it.records.pop());
            let is_new = |record: &Record<'_>| records.last().is_none_or(|last| last.id != record.id);
            entry.map(|it| it.map(|it| it.record).filter(|it| is_new(it) && it.status.is_some())).transpose()
        });
        records.push(newest.context("cannot read the audit log")?);
    }
    Ok(records)
}

/// The chance of a request in this second: a quiet night, with waves of work.
fn busyness(second: i64) -> f64 {
    let wave = |period_s: f64| (2.0 * PI * second as f64 / period_s).cos();
    (0.42 + 0.26 * wave(DAY_S as f64)) * (1.0 + 0.25 * wave(9600.0) + 0.2 * wave(1440.0))
}
