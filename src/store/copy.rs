//! One store's contents into another. A backup is a SQLite store, so this serves for backups too.

use futures_util::TryStreamExt;
use sqlx::{AssertSqlSafe, Row, query};

use super::{Head, Reader, Result, Store, Touched};

/// All but `head` and `touches`, which count the versions of one store.
const TABLES: [&str; 9] =
    ["epics", "revisions", "events", "pauses", "passes", "agenda", "repos", "live_tasks", "headings"];

#[derive(Clone, Copy, PartialEq)]
pub enum Age {
    Current,
    /// Going back in time must give no right back: a grant may since have been spent, a credential
    /// revoked, an agent paused. So passes are left out, and the target's pauses stay.
    Outdated,
}

impl Store {
    /// Replaces all that this store holds, in one transaction. Gives how many rows each table got.
    pub async fn fill_from(&self, source: &Self, age: Age) -> Result<Vec<(&'static str, u64)>> {
        const PATIENT: &str = "SET LOCAL idle_in_transaction_session_timeout = 0";
        let mut snapshot = Reader(source.connections.load_full().state.begin().await?);
        if source.fleet().is_some() {
            query("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ").execute(&mut *snapshot.0).await?;
            query(PATIENT).execute(&mut *snapshot.0).await?;
        }
        let (copied, mut change) = (snapshot.head().await?, self.begin().await?);
        if self.fleet().is_some() {
            query(PATIENT).execute(change.link()).await?;
        }
        let mut counts = Vec::new();
        for table in TABLES {
            if (table, age) != ("pauses", Age::Outdated) {
                query(AssertSqlSafe(format!("DELETE FROM {table}"))).execute(change.link()).await?;
            }
            if (table, age) == ("passes", Age::Outdated) {
                continue;
            }
            let mut rows = query(AssertSqlSafe(format!("SELECT * FROM {table}"))).fetch(&mut *snapshot.0);
            let mut count = 0;
            while let Some(row) = rows.try_next().await? {
                let places = (1..=row.len()).map(|place| format!("${place}")).collect::<Vec<_>>().join(", ");
                let mut insert = query(AssertSqlSafe(format!(
                    "INSERT INTO {table} VALUES ({places}) ON CONFLICT DO NOTHING"
                )));
                for column in 0..row.len() {
                    insert = match row.try_get::<i64, _>(column) {
                        Ok(number) => insert.bind(number),
                        Err(_) => insert.bind(row.try_get::<String, _>(column)?),
                    };
                }
                insert.execute(change.link()).await?;
                count += 1;
            }
            counts.push((table, count));
        }
        // The version goes on from the target's own, so that replicas that still run see a change.
        change.head = Head { version: change.head.version, ..copied };
        change.touched = Touched::everything();
        change.commit().await.map(|()| counts)
    }

    /// Whether nothing has ever been stored.
    pub async fn is_new(&self) -> Result<bool> {
        Ok(self.read().await?.head().await?.last_event == 0)
    }

    /// Leaves a SQLite store whole in its one file.
    pub async fn close(self) -> Result<()> {
        let pool = &self.connections.load_full().state;
        if self.fleet().is_none() {
            query("PRAGMA wal_checkpoint(TRUNCATE)").execute(pool).await?;
        }
        pool.close().await;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn no_table_is_left_out() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::sqlite(&folder.path().join("store")).await.unwrap();
        let select = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN ('head', 'touches', '_sqlx_migrations')";
        let tables: Vec<String> =
            sqlx::query_scalar(select).fetch_all(&mut *store.read().await.unwrap().0).await.unwrap();
        assert_eq!(tables, TABLES);
    }
}
