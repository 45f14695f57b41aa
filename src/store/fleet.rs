//! What replicas share through PostgreSQL beside the state: notices, the lead, permits and records.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sqlx::postgres::PgListener;
use sqlx::{PgPool, query, query_as, query_scalar};
use utoipa::ToSchema;

use super::{Result, Store, parsed};

const CHANNEL: &str = "repogate";
/// Sent within each change, and so only if that commits.
pub(super) const TELL_OF_CHANGE: &str = r#"NOTIFY repogate, '"changed"'"#;
const KEPT_RECORDS: i64 = 5_000_000;
pub const KEPT_DAYS: i32 = 30;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Notice {
    Changed,
    Here(Replica),
    Gone(String),
    /// The id of a row of permits.
    Permits(i64),
}

/// What a replica says of itself.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Replica {
    /// Its host's name, with an ending that is new at each start.
    pub name: String,
    /// The version of the store that it enforces.
    pub version: i64,
    /// The version of its configuration.
    pub policy: String,
    pub leads: bool,
}

pub struct Fleet(PgPool);

pub struct Notices(PgListener);

impl Store {
    /// None on SQLite.
    pub fn fleet(&self) -> Option<Fleet> {
        self.connections.load().fleet.clone().map(Fleet)
    }
}

impl Fleet {
    pub async fn id(&self) -> Result<String> {
        Ok(query_scalar("SELECT id FROM fleet").fetch_one(&self.0).await?)
    }

    pub async fn listen(&self) -> Result<Notices> {
        let mut listener = PgListener::connect_with(&self.0).await?;
        listener.eager_reconnect(false);
        listener.listen(CHANNEL).await?;
        Ok(Notices(listener))
    }

    pub async fn tell(&self, notice: &Notice) -> Result<()> {
        query("SELECT pg_notify($1, $2)")
            .bind(CHANNEL)
            .bind(serde_json::to_string(notice)?)
            .execute(&self.0)
            .await?;
        Ok(())
    }

    /// Takes the lead if it is free, or keeps it, for `term` by the database's clock. A zero term gives it up.
    pub async fn lead(&self, name: &str, term: Duration) -> Result<bool> {
        let update = query(
            "UPDATE fleet SET leader = $1, leads_until = clock_timestamp() + make_interval(secs => $2) \
             WHERE leader = $1 OR leads_until < clock_timestamp()",
        );
        Ok(update.bind(name).bind(term.as_secs_f64()).execute(&self.0).await?.rows_affected() > 0)
    }

    pub async fn add_permits(&self, permits: &impl Serialize) -> Result<()> {
        let insert = query_scalar("INSERT INTO permits (document) VALUES ($1) RETURNING id");
        let id = insert.bind(serde_json::to_string(permits)?).fetch_one(&self.0).await?;
        self.tell(&Notice::Permits(id)).await
    }

    /// The row with this id, or without one, the newest thousands.
    pub async fn permits<T: serde::de::DeserializeOwned>(&self, id: Option<i64>) -> Result<Vec<T>> {
        let select = query_scalar(
            "SELECT document FROM permits WHERE id BETWEEN $1 AND $2 ORDER BY id DESC LIMIT 5000",
        );
        parsed(select.bind(id.unwrap_or(0)).bind(id.unwrap_or(i64::MAX)).fetch_all(&self.0).await?)
    }

    /// A key that is there already is passed over, so adding twice does no harm.
    pub async fn add_records(&self, keys: &[String], lines: &[String]) -> Result<()> {
        let mut transaction = self.0.begin().await?;
        // Numbers then follow the order of commits, and a reader that has seen one has missed none before it.
        query("LOCK TABLE records IN SHARE ROW EXCLUSIVE MODE").execute(&mut *transaction).await?;
        let insert =
            query("INSERT INTO records (key, line) SELECT * FROM unnest($1, $2) ON CONFLICT DO NOTHING");
        insert.bind(keys).bind(lines).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    pub async fn records(&self, after: i64, limit: u16) -> Result<Vec<(i64, String)>> {
        let select = query_as("SELECT seq, line FROM records WHERE seq > $1 ORDER BY seq LIMIT $2");
        Ok(select.bind(after).bind(i64::from(limit)).fetch_all(&self.0).await?)
    }

    /// A part at a time, so that adding records never waits long.
    pub async fn prune(&self) -> Result<()> {
        query("DELETE FROM permits WHERE added < now() - interval '1 hour'").execute(&self.0).await?;
        let delete = query(
            "DELETE FROM records WHERE seq IN (SELECT seq FROM records WHERE added < now() - make_interval(days => $1) \
             OR seq <= (SELECT max(seq) FROM records) - $2 LIMIT 50000)",
        );
        delete.bind(KEPT_DAYS).bind(KEPT_RECORDS).execute(&self.0).await?;
        Ok(())
    }
}

impl Notices {
    /// None once the connection is lost, after which some may have been missed.
    pub async fn next(&mut self) -> Result<Option<Notice>> {
        while let Some(heard) = self.0.try_recv().await? {
            // A newer version may have more kinds.
            if let Ok(notice) = serde_json::from_str(heard.payload()) {
                return Ok(Some(notice));
            }
        }
        Ok(None)
    }
}
