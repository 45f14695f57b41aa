//! Durable state. The same SQL runs on SQLite and PostgreSQL.
//!
//! Every [`Change`] first locks one row, so changes are serial across all processes that share the
//! database, and each sees all that came before it. Readers take no lock.

mod agenda;
mod epics;
mod events;
mod passes;
mod pauses;
mod tasks;

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use serde::de::DeserializeOwned;
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyConnection, AnyPool, SqlSafeStr, Transaction};

pub use agenda::NOTIFY;
pub use epics::EpicFilter;
pub use events::StoredEvent;
pub use passes::{CredentialTerms, GrantTerms, Pass, Terms};
pub use pauses::{Hold, Pauses};
pub use tasks::{LiveTask, Place};

use crate::plans::Tally;

const MIGRATIONS: [(&str, &str); 1] = [("plans", include_str!("migrations/0001_plans.sql"))];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the store failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the store holds a record that cannot be read: {0}")]
    Record(#[from] serde_json::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

pub struct Store {
    pool: AnyPool,
}

/// The store's one row of totals.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Head {
    /// Rises by one with each change.
    pub version: i64,
    /// The version that last changed a pause, a grant or a credential.
    pub levers: i64,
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
    has_written: bool,
}

/// A pooled connection or a transaction.
pub trait Link: std::ops::DerefMut<Target = AnyConnection> + Send {}
impl<C: std::ops::DerefMut<Target = AnyConnection> + Send> Link for C {}

impl Store {
    pub async fn sqlite(file: &Path) -> anyhow::Result<Self> {
        let open = async {
            // It holds private issues' text. SQLite gives its side files the same mode.
            if !file.exists() {
                std::fs::File::options().create(true).append(true).mode(0o600).open(file)?;
            }
            Self::open(&format!("sqlite:{}", percent_encode(file.as_os_str().as_bytes(), NON_ALPHANUMERIC)))
                .await
        };
        open.await.with_context(|| format!("cannot open the store {}", file.display()))
    }

    pub async fn postgres(url: &str) -> anyhow::Result<Self> {
        let is_postgres = url.starts_with("postgres://") || url.starts_with("postgresql://");
        anyhow::ensure!(is_postgres, "store.url: write postgres://USER:PASSWORD@HOST/DATABASE");
        Self::open(url).await.context("cannot open the store at store.url")
    }

    async fn open(url: &str) -> anyhow::Result<Self> {
        sqlx::any::install_default_drivers();
        let options = AnyPoolOptions::new()
            .max_connections(8)
            .acquire_timeout(Duration::from_secs(10))
            .test_before_acquire(!url.starts_with("sqlite:"))
            .after_connect(|connection, _| Box::pin(prepare(connection)));
        let pool = options.connect(url).await?;
        let migrations = (1..).zip(MIGRATIONS).map(|(version, (name, sql))| {
            Migration::new(version, name.into(), MigrationType::Simple, sql.into_sql_str(), false)
        });
        Migrator::with_migrations(migrations.collect()).run(&pool).await?;
        Ok(Self { pool })
    }

    pub async fn read(&self) -> Result<Reader<PoolConnection<Any>>> {
        Ok(Reader(self.pool.acquire().await?))
    }

    pub async fn begin(&self) -> Result<Change> {
        let mut transaction = self.pool.begin().await?;
        sqlx::query("UPDATE head SET version = version + 1").execute(&mut *transaction).await?;
        let mut read = Reader(transaction);
        Ok(Change { head: read.head().await?, read, has_written: false })
    }
}

async fn prepare(connection: &mut AnyConnection) -> sqlx::Result<()> {
    // A commit is on disk when it returns, and a transaction that waited for the lock reads afresh.
    let settings = match connection.backend_name() {
        "SQLite" => "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL",
        _ => "SET default_transaction_isolation = 'read committed'",
    };
    sqlx::Executor::execute(connection, settings).await.map(drop)
}

impl<C: Link> Reader<C> {
    pub async fn head(&mut self) -> Result<Head> {
        let (version, levers, last_event, tally): (_, _, _, String) =
            sqlx::query_as("SELECT version, levers, last_event, tally FROM head")
                .fetch_one(&mut *self.0)
                .await?;
        Ok(Head { version, levers, last_event, tally: serde_json::from_str(&tally)? })
    }
}

impl Change {
    /// As it will be after the commit.
    pub fn head(&self) -> Head {
        self.head
    }

    pub fn has_written(&self) -> bool {
        self.has_written
    }

    pub async fn commit(mut self) -> Result<()> {
        let update = sqlx::query("UPDATE head SET last_event = $1, tally = $2, levers = $3");
        let update = update.bind(self.head.last_event).bind(serde_json::to_string(&self.head.tally)?);
        update.bind(self.head.levers).execute(self.link()).await?;
        Ok(self.read.0.commit().await?)
    }

    fn lever_link(&mut self) -> &mut AnyConnection {
        self.head.levers = self.head.version;
        self.link()
    }

    fn link(&mut self) -> &mut AnyConnection {
        self.has_written = true;
        &mut self.read.0
    }
}

fn parsed<T: DeserializeOwned>(documents: Vec<String>) -> Result<Vec<T>> {
    documents.iter().map(|document| Ok(serde_json::from_str(document)?)).collect()
}
