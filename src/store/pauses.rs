//! Who is paused, by whom and why.

use std::collections::BTreeMap;

use sqlx::{query, query_as};

use super::{Change, Link, Reader, Result};
use crate::plans::Signature;

impl<C: Link> Reader<C> {
    pub async fn paused_agents(&mut self) -> Result<BTreeMap<String, Signature>> {
        let select = query_as("SELECT name, document FROM pauses WHERE scope = 'agent'");
        let rows: Vec<(String, String)> = select.fetch_all(&mut *self.0).await?;
        rows.into_iter().map(|(name, pause)| Ok((name, serde_json::from_str(&pause)?))).collect()
    }
}

impl Change {
    /// With `None`, resumes. Gives whether that changed anything.
    pub async fn set_pause(&mut self, agent: &str, pause: Option<&Signature>) -> Result<bool> {
        let statement = match pause {
            Some(pause) => query(
                "INSERT INTO pauses (scope, document, name) VALUES ('agent', $1, $2) ON CONFLICT DO NOTHING",
            )
            .bind(serde_json::to_string(pause)?),
            None => query("DELETE FROM pauses WHERE scope = 'agent' AND name = $1"),
        };
        Ok(statement.bind(agent).execute(self.link()).await?.rows_affected() > 0)
    }
}
