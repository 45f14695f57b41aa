//! Durable state. The same SQL runs on SQLite and PostgreSQL.
//!
//! Every [`Change`] first locks one row, so changes are serial across all processes that share the
//! database, and each sees all that came before it. Readers take no lock.

mod agenda;
mod connections;
mod copy;
mod epics;
mod events;
mod fleet;
mod passes;
mod pauses;
mod tasks;
mod touches;

use arc_swap::ArcSwap;
use secrecy::SecretString;
use serde::de::DeserializeOwned;
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyConnection, Transaction};

pub use agenda::NOTIFY;
pub use connections::SQLITE_FILE;
pub use copy::Age;
pub use epics::EpicFilter;
pub use events::StoredEvent;
pub use fleet::{Fleet, KEPT_DAYS, Notice, Replica};
pub use passes::{CredentialTerms, GrantTerms, Pass, Terms};
pub use pauses::{Hold, Pauses};
pub use tasks::{LiveTask, Place};
pub use touches::Touched;

use crate::plans::Tally;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the store failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the store holds a record that cannot be read: {0}")]
    Record(#[from] serde_json::Error),
    #[error("this replica is cut off from the store")]
    CutOff,
}

pub type Result<T> = std::result::Result<T, Error>;

pub struct Store {
    url: SecretString,
    connections: ArcSwap<connections::Connections>,
}

/// The store's one row of totals.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Head {
    /// Rises by one with each change.
    pub version: i64,
    pub last_event: i64,
    pub tally: Tally,
}

/// A connection, for queries.
pub struct Reader<C>(C);

/// A transaction that holds the write lock. Dropped without a commit, it leaves no trace.
pub struct Change {
    /// Sees this change's own writes.
    pub read: Reader<Transaction<'static, Any>>,
    head: Head,
    touched: Touched,
    has_written: bool,
}

/// A pooled connection or a transaction.
pub trait Link: std::ops::DerefMut<Target = AnyConnection> + Send {}
impl<C: std::ops::DerefMut<Target = AnyConnection> + Send> Link for C {}

impl Store {
    pub async fn read(&self) -> Result<Reader<PoolConnection<Any>>> {
        Ok(Reader(self.connections.load_full().state.acquire().await?))
    }

    pub async fn begin(&self) -> Result<Change> {
        let mut transaction = self.connections.load_full().state.begin().await?;
        sqlx::query("UPDATE head SET version = version + 1").execute(&mut *transaction).await?;
        let mut read = Reader(transaction);
        Ok(Change { head: read.head().await?, read, touched: Touched::default(), has_written: false })
    }
}

impl<C: Link> Reader<C> {
    pub async fn head(&mut self) -> Result<Head> {
        let (version, last_event, tally): (_, _, String) =
            sqlx::query_as("SELECT version, last_event, tally FROM head").fetch_one(&mut *self.0).await?;
        Ok(Head { version, last_event, tally: serde_json::from_str(&tally)? })
    }
}

impl Change {
    /// As it will be after the commit.
    pub fn head(&self) -> Head {
        self.head
    }

    pub fn touched(&self) -> &Touched {
        &self.touched
    }

    pub fn has_written(&self) -> bool {
        self.has_written
    }

    pub async fn commit(mut self) -> Result<()> {
        let update = sqlx::query("UPDATE head SET last_event = $1, tally = $2");
        let update = update.bind(self.head.last_event).bind(serde_json::to_string(&self.head.tally)?);
        update.execute(self.link()).await?;
        self.note_touches().await?;
        if self.link().backend_name() == "PostgreSQL" {
            sqlx::query(fleet::TELL_OF_CHANGE).execute(self.link()).await?;
        }
        Ok(self.read.0.commit().await?)
    }

    fn link(&mut self) -> &mut AnyConnection {
        self.has_written = true;
        &mut self.read.0
    }
}

fn parsed<T: DeserializeOwned>(documents: Vec<String>) -> Result<Vec<T>> {
    documents.iter().map(|document| Ok(serde_json::from_str(document)?)).collect()
}
