//! What changes have touched of the state that requests are judged by.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sqlx::{query, query_scalar};

use super::{Change, Link, Reader, Result, parsed};
use crate::plans::EpicId;

/// A process that is further behind than this may have to read everything.
const KEPT_VERSIONS: i64 = 1000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Touched {
    pub everything: bool,
    pub pauses: bool,
    /// The epics whose held tasks have changed.
    pub claims: BTreeSet<EpicId>,
    /// By kind and id.
    pub passes: BTreeSet<(String, String)>,
}

impl Touched {
    pub fn everything() -> Self {
        Self { everything: true, ..Self::default() }
    }

    pub fn is_nothing(&self) -> bool {
        *self == Self::default()
    }
}

impl<C: Link> Reader<C> {
    pub async fn touched_after(&mut self, version: i64) -> Result<Touched> {
        let select = query_scalar("SELECT document FROM touches WHERE version > $1").bind(version);
        let mut all = Touched::default();
        for Touched { everything, pauses, claims, passes } in parsed(select.fetch_all(&mut *self.0).await?)? {
            (all.everything, all.pauses) = (all.everything | everything, all.pauses | pauses);
            all.claims.extend(claims);
            all.passes.extend(passes);
        }
        Ok(all)
    }
}

impl Change {
    pub(super) async fn note_touches(&mut self) -> Result<()> {
        let version = self.head.version;
        if version % KEPT_VERSIONS == 0 {
            // One row stands in for the old ones, so that no reader can miss that they are gone.
            let last_old = version - KEPT_VERSIONS;
            query("DELETE FROM touches WHERE version <= $1").bind(last_old).execute(self.link()).await?;
            self.insert_touch(last_old, &Touched::everything()).await?;
        }
        let touched = std::mem::take(&mut self.touched);
        if touched.is_nothing() { Ok(()) } else { self.insert_touch(version, &touched).await }
    }

    async fn insert_touch(&mut self, version: i64, touched: &Touched) -> Result<()> {
        let insert = query("INSERT INTO touches VALUES ($1, $2)").bind(version);
        insert.bind(serde_json::to_string(touched)?).execute(self.link()).await?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Store;

    #[tokio::test]
    async fn a_reader_learns_what_it_has_missed_or_else_that_it_must_read_everything() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::sqlite(&folder.path().join("store")).await.unwrap();
        for version in [5, 1001, 1002, 2 * KEPT_VERSIONS] {
            let mut change = store.begin().await.unwrap();
            change.head.version = version;
            change.touched.claims.insert(version);
            change.commit().await.unwrap();
        }
        let mut read = store.read().await.unwrap();
        let recent = Touched { claims: [1001, 1002, 2000].into(), ..Touched::default() };
        assert_eq!(read.touched_after(1000).await.unwrap(), recent);
        assert_eq!(read.touched_after(4).await.unwrap(), Touched { everything: true, ..recent });
        assert!(read.touched_after(2000).await.unwrap().is_nothing());
    }
}
