//! What is due when.

use jiff::Timestamp;
use sqlx::{query, query_scalar};
use strum::IntoEnumIterator;

use super::{Change, Link, Reader, Result};
use crate::plans::{Duty, Epic};

/// The duty whose subject is an event that a person must hear of. Every [`Duty`]'s is an epic.
pub const NOTIFY: &str = "notify";

impl<C: Link> Reader<C> {
    /// The subjects that are due by `time`, the longest due first.
    pub async fn due(&mut self, duty: &str, time: Timestamp, limit: u16) -> Result<Vec<i64>> {
        let select = query_scalar(
            "SELECT subject FROM agenda WHERE duty = $1 AND due <= $2 ORDER BY due, subject LIMIT $3",
        );
        let select = select.bind(duty).bind(time.as_millisecond()).bind(i64::from(limit));
        Ok(select.fetch_all(&mut *self.0).await?)
    }
}

impl Change {
    /// Sets when a duty is next due, or with `None`, ends it.
    pub async fn schedule(&mut self, duty: &str, subject: i64, due: Option<Timestamp>) -> Result<()> {
        let statement = match due {
            Some(due) => query(
                "INSERT INTO agenda (due, duty, subject) VALUES ($1, $2, $3) \
                 ON CONFLICT (duty, subject) DO UPDATE SET due = excluded.due",
            )
            .bind(due.as_millisecond()),
            None => query("DELETE FROM agenda WHERE duty = $1 AND subject = $2"),
        };
        statement.bind(duty).bind(subject).execute(self.link()).await?;
        Ok(())
    }

    /// A duty that the epic dates as before is left alone, so that putting one off holds.
    pub(super) async fn index_duties(&mut self, before: Option<&Epic>, epic: &Epic) -> Result<()> {
        for duty in Duty::iter() {
            let due = epic.due(duty);
            if before.and_then(|before| before.due(duty)) != due {
                self.schedule(duty.into(), epic.id, due).await?;
            }
        }
        Ok(())
    }
}
