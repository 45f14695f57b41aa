//! Reading the audit log from async code: this replica's own, or the fleet's.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::fleet::Key;
use super::{Control, Error, Result};
use crate::audit::{Entry, Filter, Id, Order, Reader};
use crate::plans::Refusal;

/// How often, a tenth of a second apart, a record is looked for that may still be on its way.
const TRIES: usize = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// Every replica's denials, writes and admin actions. On SQLite, the same as `replica`.
    #[default]
    Fleet,
    /// The whole log of the replica that answers.
    Replica,
}

/// Keeps one reader between questions, and with it the index of the newest file.
pub struct Readers {
    folder: PathBuf,
    idle: Mutex<Option<Reader>>,
}

/// One log to put questions to.
#[derive(Clone)]
pub struct Logbook {
    pub scope: Scope,
    pub readers: Arc<Readers>,
}

impl Control {
    pub fn logbook(&self, scope: Scope) -> Logbook {
        match self.member.as_ref().filter(|_| scope == Scope::Fleet) {
            Some(member) => Logbook { scope, readers: member.records.readers.clone() },
            None => Logbook { scope: Scope::Replica, readers: self.readers.clone() },
        }
    }

    pub async fn record(&self, id: Id) -> Result<Entry> {
        let filter = Filter { id: Some(id), ..Filter::default() };
        let mut found = self.logbook(Scope::Replica).first(&filter).await?;
        if found.is_none() && self.member.is_some() {
            found = self.logbook(Scope::Fleet).first(&filter).await?;
        }
        found.ok_or_else(|| Refusal::NotFound(format!("the audit log has no record {id}")).into())
    }
}

impl Logbook {
    /// The fleet's cursors hold on every replica, since all gather its records in one order.
    pub fn cursor(&self, entry: &Entry) -> String {
        match self.scope {
            Scope::Fleet => Key::of(entry).to_string(),
            Scope::Replica => entry.cursor.to_string(),
        }
    }

    /// None if that is no cursor of this log.
    pub async fn place(&self, cursor: &str) -> Result<Option<u64>> {
        Ok(match (self.scope, cursor.parse::<Key>()) {
            (Scope::Replica, _) => cursor.parse().ok(),
            (Scope::Fleet, Ok(key)) => self.first(&key.filter()).await?.map(|entry| entry.cursor),
            (Scope::Fleet, Err(())) => None,
        })
    }

    async fn first(&self, filter: &Filter) -> Result<Option<Entry>> {
        for _ in 0..TRIES {
            let filter = filter.clone();
            let page = self
                .readers
                .ask(move |reader| reader.page(&filter, Order::Oldest, None, 1, Timestamp::now()));
            let found = page.await?.records.pop();
            if found.is_some() || self.scope == Scope::Replica {
                return Ok(found);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(None)
    }
}

impl Readers {
    pub(super) fn new(folder: &Path) -> Arc<Self> {
        Arc::new(Self { folder: folder.to_owned(), idle: Mutex::default() })
    }

    /// For work that lasts.
    pub fn separate(&self) -> Reader {
        Reader::new(&self.folder)
    }

    pub async fn ask<T: Send + 'static>(
        self: &Arc<Self>,
        question: impl FnOnce(&mut Reader) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T> {
        let readers = self.clone();
        blocking(move || {
            let idle = readers.idle.lock().take();
            let mut reader = idle.unwrap_or_else(|| readers.separate());
            let answer = question(&mut reader);
            // A reader never forgets damage, which the next question may not touch.
            *readers.idle.lock() = Some(reader).filter(|reader| reader.damage().is_empty());
            answer
        })
        .await
    }
}

/// A failure is the question's, unless it comes from the disk.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> Result<T> {
    let outcome = tokio::task::spawn_blocking(work).await.map_err(anyhow::Error::from)?;
    outcome.map_err(|error| match error.chain().any(|cause| cause.is::<std::io::Error>()) {
        true => Error::Fault(error),
        false => Refusal::Invalid(format!("{error:#}")).into(),
    })
}
