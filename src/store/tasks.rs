//! The index of tasks that are ready or held, which answers agents without reading an epic.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use sqlx::{AssertSqlSafe, query, query_as, query_scalar};

use super::{Change, Link, Reader, Result, parsed};
use crate::plans::{Epic, EpicId, Task, TaskId};
use crate::policy::RepoName;

/// An epic, and a position among its tasks. Ready tasks are listed in this order.
pub type Place = (EpicId, i64);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LiveTask {
    pub place: Place,
    pub repo: RepoName,
    pub issue: u32,
    pub task: Task,
}

impl<C: Link> Reader<C> {
    pub async fn ready(&mut self, repos: &[RepoName], after: Place, limit: u16) -> Result<Vec<LiveTask>> {
        let sql = format!(
            "SELECT document FROM live_tasks WHERE holder = '' AND repo IN ({}) AND (epic, place) > ($1, $2) \
             ORDER BY epic, place LIMIT $3",
            list(repos)
        );
        let select = query_scalar(AssertSqlSafe(sql)).bind(after.0).bind(after.1).bind(i64::from(limit));
        parsed(select.fetch_all(&mut *self.0).await?)
    }

    pub async fn held(&mut self) -> Result<Vec<LiveTask>> {
        let select = query_scalar("SELECT document FROM live_tasks WHERE holder > ''");
        parsed(select.fetch_all(&mut *self.0).await?)
    }

    pub async fn held_in(&mut self, epic: EpicId) -> Result<Vec<LiveTask>> {
        let select = query_scalar("SELECT document FROM live_tasks WHERE epic = $1 AND holder <> ''");
        parsed(select.bind(epic).fetch_all(&mut *self.0).await?)
    }

    pub async fn held_by(&mut self, agent: &str) -> Result<Vec<LiveTask>> {
        let select = query_scalar("SELECT document FROM live_tasks WHERE holder = $1 ORDER BY epic, place");
        parsed(select.bind(agent).fetch_all(&mut *self.0).await?)
    }

    /// A few of the epics in which a task with this id is ready.
    pub async fn ready_under(&mut self, id: &TaskId, repos: &[RepoName]) -> Result<Vec<EpicId>> {
        let repos = list(repos);
        let sql = format!(
            "SELECT epic FROM live_tasks WHERE task = $1 AND repo IN ({repos}) AND holder = '' LIMIT 5"
        );
        Ok(query_scalar(AssertSqlSafe(sql)).bind(id.as_str()).fetch_all(&mut *self.0).await?)
    }

    /// The ids among `tasks` that a ready or held task of another epic has too.
    pub async fn shared_ids(&mut self, tasks: &[LiveTask], repos: &[RepoName]) -> Result<HashSet<String>> {
        let distinct: BTreeMap<_, _> = tasks.iter().map(|live| (&live.task.spec.id, live.place.0)).collect();
        if distinct.is_empty() {
            return Ok(HashSet::new());
        }
        let rows = (0..distinct.len()).map(|row| format!("(${}, ${})", 2 * row + 1, 2 * row + 2));
        let sql = format!(
            "WITH asked (task, epic) AS (VALUES {}) SELECT task FROM asked WHERE (SELECT 1 FROM live_tasks other \
             WHERE other.task = asked.task AND other.repo IN ({}) AND other.epic <> asked.epic LIMIT 1) = 1",
            rows.collect::<Vec<_>>().join(", "),
            list(repos)
        );
        let select = query_as::<_, (String,)>(AssertSqlSafe(sql));
        let select = distinct.iter().fold(select, |select, (id, epic)| select.bind(id.as_str()).bind(*epic));
        Ok(select.fetch_all(&mut *self.0).await?.into_iter().map(|(id,)| id).collect())
    }
}

/// SQL literals, since an organisation can have more repositories than a statement can have parameters.
/// A [`RepoName`] holds no quote or backslash. The leading empty name keeps an empty list valid.
fn list(repos: &[RepoName]) -> String {
    repos.iter().fold("''".to_owned(), |list, repo| list + ", '" + repo.as_str() + "'")
}

impl Change {
    pub(super) async fn index_tasks(&mut self, before: Option<&Epic>, epic: &Epic) -> Result<()> {
        let (old, new) = (before.map(live).unwrap_or_default(), live(epic));
        for (place, task) in old.iter().filter(|(place, task)| new.get(place) != Some(task)) {
            self.touched.claims.extend(task.holder().map(|_| epic.id));
            let delete = query("DELETE FROM live_tasks WHERE epic = $1 AND place = $2");
            delete.bind(epic.id).bind(place).execute(self.link()).await?;
        }
        for (place, task) in new.iter().filter(|(place, task)| old.get(place) != Some(task)) {
            self.touched.claims.extend(task.holder().map(|_| epic.id));
            let (repo, issue) = (epic.repo.clone(), epic.issue);
            let document = LiveTask { place: (epic.id, *place), repo, issue, task: (*task).clone() };
            let insert =
                query("INSERT INTO live_tasks VALUES ($1, $2, $3, $4, $5, $6)").bind(epic.id).bind(place);
            let insert = insert.bind(task.spec.id.as_str()).bind(epic.repo.as_str());
            let insert =
                insert.bind(task.holder().unwrap_or_default()).bind(serde_json::to_string(&document)?);
            insert.execute(self.link()).await?;
        }
        Ok(())
    }
}

fn live(epic: &Epic) -> BTreeMap<i64, &Task> {
    let ready: HashSet<_> = epic.ready().map(|task| &task.spec.id).collect();
    (0..).zip(&epic.tasks).filter(|(_, task)| task.lease.is_some() || ready.contains(&task.spec.id)).collect()
}
