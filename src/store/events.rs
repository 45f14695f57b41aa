//! The history. Ids have no gaps and follow the order of commits, so a reader can resume from any.

use serde::{Deserialize, Serialize};
use sqlx::{query, query_scalar};
use utoipa::ToSchema;

use super::{Change, Link, Reader, Result, parsed};
use crate::plans::{EpicId, Event};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct StoredEvent {
    pub id: i64,
    #[serde(flatten)]
    pub event: Event,
}

impl<C: Link> Reader<C> {
    /// The oldest first.
    pub async fn events(&mut self, epic: Option<EpicId>, after: i64, limit: u16) -> Result<Vec<StoredEvent>> {
        let select = match epic {
            Some(epic) => {
                query_scalar("SELECT document FROM events WHERE epic = $1 AND id > $2 ORDER BY id LIMIT $3")
                    .bind(epic)
            }
            None => query_scalar("SELECT document FROM events WHERE id > $1 ORDER BY id LIMIT $2"),
        };
        parsed(select.bind(after).bind(i64::from(limit)).fetch_all(&mut *self.0).await?)
    }
}

impl Change {
    pub async fn append(&mut self, event: Event) -> Result<StoredEvent> {
        self.head.last_event += 1;
        let stored = StoredEvent { id: self.head.last_event, event };
        let insert = query("INSERT INTO events VALUES ($1, $2, $3)").bind(stored.id);
        let insert = insert.bind(stored.event.epic.unwrap_or(0)).bind(serde_json::to_string(&stored)?);
        insert.execute(self.link()).await?;
        Ok(stored)
    }

    pub async fn forget_events(&mut self, through: i64) -> Result<()> {
        query("DELETE FROM events WHERE id <= $1").bind(through).execute(self.link()).await?;
        Ok(())
    }
}
