//! The fleet's log. Each replica ships its denials, writes and admin actions to the database, and
//! gathers everyone's into a second log of its own, which answers questions as the first does.

use std::fmt;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use anyhow::Context;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use strum::IntoEnumIterator;
use tokio::sync::Mutex;

use crate::appliance::{Appliance, state_folder};
use crate::audit::{
    AnyOf, Entry, Filter, Id, Kind, Log, Moment, Order, Period, Reader, Record, Settings, Verdict,
};
use crate::config::Config;
use crate::governor::Result;
use crate::governor::logs::Readers;
use crate::policy::Action;
use crate::store::{Fleet, KEPT_DAYS};

/// Lines of the replica's own log that one shipment is picked from.
const SHIPPED_AT_ONCE: u64 = 5000;
const GATHERED_AT_ONCE: u16 = 1000;
const SHIPPED_KINDS: [Kind; 3] = [Kind::Request, Kind::Outcome, Kind::Admin];

/// Names a record on every replica, which its place in a log does not.
#[derive(Clone, Copy)]
pub struct Key(Id, Kind);

pub struct Records {
    pub readers: Arc<Readers>,
    log: Log,
    own: Arc<Readers>,
    /// The place in the replica's own log. Its file may lag, since shipping twice does no harm.
    shipped: Mutex<u64>,
    shipped_file: PathBuf,
    /// The database's number for the last record in `log`.
    gathered: Mutex<i64>,
}

impl Records {
    pub(super) fn open(config: &Config, database: &str) -> anyhow::Result<Self> {
        let folder = config.state_dir().join("fleet");
        claim_folder(&folder, database)?;
        let log =
            Log::open(&folder.join("audit"), &Settings { stdout: false, ..config.settings.audit.clone() })?;
        let any = Filter { kind: Some(AnyOf(SHIPPED_KINDS.into())), ..Filter::default() };
        let last =
            Reader::new(log.folder()).page(&any, Order::Newest, None, 1, Timestamp::now())?.records.pop();
        let gathered = last.and_then(|last| last.record.detail?.get("fleet_seq")?.as_i64());
        let shipped_file = folder.join("shipped");
        let shipped = std::fs::read_to_string(&shipped_file).ok().and_then(|place| place.parse().ok());
        Ok(Self {
            readers: Readers::new(log.folder()),
            log,
            own: Readers::new(&config.state_dir().join("audit")),
            shipped: shipped.unwrap_or(0).into(),
            shipped_file,
            gathered: gathered.unwrap_or(0).into(),
        })
    }

    pub(super) async fn ship(&self, appliance: &Appliance, replica: &str, fleet: Fleet) -> Result<()> {
        let (mut shipped, end) = (self.shipped.lock().await, appliance.audit.head().seq);
        if *shipped > end {
            // The log was begun anew.
            *shipped = 0;
        }
        while *shipped < end {
            let (after, last) = (*shipped, end.min(*shipped + SHIPPED_AT_ONCE));
            let replica = replica.to_owned();
            let picked = self.own.ask(move |reader| {
                Ok(pick(reader, after, last)?.into_iter().map(|entry| labelled(entry, &replica)).unzip())
            });
            let (keys, lines): (Vec<_>, Vec<_>) = picked.await?;
            if !keys.is_empty() {
                fleet.add_records(&keys, &lines).await?;
                tokio::fs::write(&self.shipped_file, last.to_string())
                    .await
                    .context("cannot note what was shipped")?;
            }
            *shipped = last;
        }
        Ok(())
    }

    pub(super) async fn gather(&self, fleet: Fleet) -> Result<()> {
        let mut gathered = self.gathered.lock().await;
        loop {
            self.log.ready().await?;
            let batch = fleet.records(*gathered, GATHERED_AT_ONCE).await?;
            for (number, line) in &batch {
                let mut record: Record<'_> = serde_json::from_str(line).map_err(crate::store::Error::from)?;
                note(&mut record, "fleet_seq", json!(number));
                // The log keeps a record even when it reports a fault.
                *gathered = *number;
                self.log.append(&record)?;
            }
            if batch.len() < GATHERED_AT_ONCE.into() {
                return Ok(());
            }
        }
    }
}

/// Places and numbers mean nothing to another database, so what was gathered from one is set aside.
fn claim_folder(folder: &Path, database: &str) -> anyhow::Result<()> {
    let file = folder.join("database");
    match std::fs::read_to_string(&file) {
        Ok(known) if known == database => return Ok(()),
        Ok(_) => {
            std::fs::rename(folder, folder.with_extension(Timestamp::now().as_millisecond().to_string()))?
        }
        Err(_) => {}
    }
    state_folder::create(folder)?;
    state_folder::write(&file, database, state_folder::PRIVATE)
}

/// Three questions that the index answers alone, so that allowed reads are never parsed.
fn pick(reader: &mut Reader, after: u64, last: u64) -> anyhow::Result<Vec<Entry>> {
    let kept = Period(SignedDuration::from_hours(24) * KEPT_DAYS);
    let recent = Filter { since: Some(Moment::Ago(kept)), ..Filter::default() };
    let writes = Action::iter().filter(|action| action.is_write()).map(|action| action.name().to_owned());
    let mut picked = Vec::new();
    for filter in [
        Filter { verdict: Some(AnyOf(vec![Verdict::Deny, Verdict::Error])), ..recent.clone() },
        Filter {
            verdict: Some(Verdict::Allow.into()),
            action: Some(AnyOf(writes.collect())),
            ..recent.clone()
        },
        Filter { kind: Some(AnyOf(vec![Kind::Outcome, Kind::Admin])), ..recent },
    ] {
        reader.scan(&filter, Order::Oldest, Some(after), Timestamp::now(), |entry| {
            if entry.cursor > last {
                return Ok(ControlFlow::Break(()));
            }
            picked.push(entry);
            Ok(ControlFlow::Continue(()))
        })?;
    }
    picked.sort_by_key(|entry| entry.cursor);
    Ok(picked)
}

/// Its key and its line, which says where the original is.
fn labelled(mut entry: Entry, replica: &str) -> (String, String) {
    note(&mut entry.record, "replica", replica.into());
    note(&mut entry.record, "replica_seq", entry.head.seq.into());
    (Key::of(&entry).to_string(), entry.to_json())
}

fn note(record: &mut Record<'_>, key: &str, value: Value) {
    if let Some(detail) = record.detail.get_or_insert_with(|| json!({})).as_object_mut() {
        detail.insert(key.into(), value);
    }
}

impl Key {
    pub fn of(entry: &Entry) -> Self {
        Self(entry.record.id, entry.record.kind)
    }

    pub fn filter(self) -> Filter {
        Filter { id: Some(self.0), kind: Some(self.1.into()), ..Filter::default() }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, <&str>::from(self.1))
    }
}

impl FromStr for Key {
    type Err = ();
    fn from_str(text: &str) -> std::result::Result<Self, ()> {
        let (id, kind) = text.split_once('.').ok_or(())?;
        Ok(Self(id.parse().map_err(drop)?, Kind::iter().find(|known| <&str>::from(known) == kind).ok_or(())?))
    }
}
