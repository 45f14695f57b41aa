//! Opening the database, and opening it anew when the old connections may never answer.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use arc_swap::ArcSwap;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use secrecy::{ExposeSecret, SecretString};
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::pool::PoolOptions;
use sqlx::{AnyConnection, AnyPool, Connection, Executor, PgPool, SqlSafeStr};
use tokio_util::sync::CancellationToken;

use super::{Error, Result, Store};
use crate::config::Config;

pub const SQLITE_FILE: &str = "store.sqlite";
const PATIENCE: Duration = Duration::from_secs(10);

/// The version, the name, whether SQLite has it too, and the statements.
const MIGRATIONS: [(i64, &str, bool, &str); 5] = [
    (1, "plans", true, include_str!("migrations/0001_plans.sql")),
    (2, "fleet", false, include_str!("migrations/0002_fleet.sql")),
    (3, "touches", true, include_str!("migrations/0003_touches.sql")),
    (4, "headings", true, include_str!("migrations/0004_headings.sql")),
    (5, "epics_by_repo_and_phase", true, include_str!("migrations/0005_epics_by_repo_and_phase.sql")),
];

/// A commit is on disk when it returns. SQLite's lock has no queue, so a writer may wait out many others.
const SQLITE_SETTINGS: &str =
    "PRAGMA busy_timeout = 25000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL";
/// A transaction that waited for the lock reads afresh, and a replica that hangs with the lock loses it.
const POSTGRES_SETTINGS: &str = "SET default_transaction_isolation = 'read committed'; \
    SET idle_in_transaction_session_timeout = '3s'; SET lock_timeout = '10s'";

pub(super) struct Connections {
    pub state: AnyPool,
    /// Apart, so that a queue of changes holds up no notice. None on SQLite.
    pub fleet: Option<PgPool>,
    given_up: CancellationToken,
}

impl Store {
    pub async fn configured(config: &Config) -> anyhow::Result<Self> {
        match &config.settings.store.url {
            Some(url) => Self::postgres(config.secret(url).context("store.url")?.expose_secret()).await,
            None => Self::sqlite(&config.state_dir().join(SQLITE_FILE)).await,
        }
    }

    pub async fn sqlite(file: &Path) -> anyhow::Result<Self> {
        let open = async {
            // It holds private issues' text. SQLite gives its side files the same mode.
            if !file.exists() {
                std::fs::File::options().create(true).append(true).mode(0o600).open(file)?;
            }
            let url = format!("sqlite:{}", percent_encode(file.as_os_str().as_bytes(), NON_ALPHANUMERIC));
            Self::open(url.into()).await
        };
        open.await.with_context(|| format!("cannot open the store {}", file.display()))
    }

    pub async fn postgres(url: &str) -> anyhow::Result<Self> {
        anyhow::ensure!(is_postgres(url), "store.url: write postgres://USER:PASSWORD@HOST/DATABASE");
        Self::open(url.into()).await.context("cannot open the store at store.url")
    }

    async fn open(url: SecretString) -> anyhow::Result<Self> {
        sqlx::any::install_default_drivers();
        // A pool would try for a while, and then say only that it timed out.
        let first = tokio::time::timeout(PATIENCE, AnyConnection::connect(url.expose_secret()));
        let mut first = first.await.context("it does not answer")??;
        first.execute(settings(url.expose_secret())).await?;
        first.close().await?;
        let connections = Connections::new(url.expose_secret())?;
        let wanted =
            MIGRATIONS.into_iter().filter(|(_, _, on_both, _)| *on_both || connections.fleet.is_some());
        let migrations = wanted.map(|(version, name, _, sql)| {
            Migration::new(version, name.into(), MigrationType::Simple, sql.into_sql_str(), false)
        });
        Migrator::with_migrations(migrations.collect()).run(&connections.state).await?;
        Ok(Self { url, connections: ArcSwap::from_pointee(connections) })
    }

    /// Ends all work in [`Store::unless_given_up`]. Later work gets new connections.
    pub fn reconnect(&self) -> Result<()> {
        self.connections.swap(Connections::new(self.url.expose_secret())?.into()).given_up.cancel();
        Ok(())
    }

    /// After a network fault, a connection can wait for an answer without end, and with it the
    /// locks of whoever uses it. All work on the store therefore runs within this.
    pub fn unless_given_up<T>(&self, work: impl Future<Output = T>) -> impl Future<Output = Result<T>> {
        // On the heap, since each layer around a future keeps a copy of it.
        let work = Box::pin(work);
        let given_up = self.connections.load().given_up.clone();
        async move { given_up.run_until_cancelled(work).await.ok_or(Error::CutOff) }
    }
}

impl Connections {
    fn new(url: &str) -> Result<Self> {
        let (is_shared, settings) = (is_postgres(url), settings(url));
        Ok(Self {
            state: pool(8, settings).test_before_acquire(is_shared).connect_lazy(url)?,
            fleet: is_shared.then(|| pool(5, settings).connect_lazy(url)).transpose()?,
            given_up: CancellationToken::new(),
        })
    }
}

fn is_postgres(url: &str) -> bool {
    url.starts_with("postgres://") || url.starts_with("postgresql://")
}

fn settings(url: &str) -> &'static str {
    if is_postgres(url) { POSTGRES_SETTINGS } else { SQLITE_SETTINGS }
}

fn pool<D: sqlx::Database>(size: u32, settings: &'static str) -> PoolOptions<D>
where
    for<'c> &'c mut D::Connection: Executor<'c, Database = D>,
{
    let options = PoolOptions::<D>::new().max_connections(size).acquire_timeout(PATIENCE);
    options.after_connect(move |connection, _| {
        Box::pin(async move { connection.execute(settings).await.map(drop) })
    })
}
