//! Epics, each stored whole, and their past revisions.

use sqlx::{AssertSqlSafe, query, query_as, query_scalar};

use super::{Change, Link, Reader, Result, parsed};
use crate::plans::{Epic, EpicId, Heading, Phase, TaskSpec};
use crate::policy::RepoName;

#[derive(Debug, Default)]
pub struct EpicFilter {
    pub phase: Option<Phase>,
    pub repo: Option<RepoName>,
    pub issue: Option<u32>,
}

impl<C: Link> Reader<C> {
    pub async fn epic(&mut self, id: EpicId) -> Result<Option<Epic>> {
        let select = query_scalar("SELECT document FROM epics WHERE id = $1").bind(id);
        Ok(parsed(select.fetch_all(&mut *self.0).await?)?.pop())
    }

    pub async fn epic_of_issue(&mut self, repo: &RepoName, issue: u32) -> Result<Option<Epic>> {
        let select = query_scalar("SELECT document FROM epics WHERE repo = $1 AND issue = $2");
        Ok(parsed(select.bind(repo.as_str()).bind(i64::from(issue)).fetch_all(&mut *self.0).await?)?.pop())
    }

    /// The newest first, from below the id `before`.
    pub async fn headings(
        &mut self,
        filter: &EpicFilter,
        before: EpicId,
        limit: u16,
    ) -> Result<Vec<Heading>> {
        // A condition that is only sometimes wanted would keep the database from using its index.
        let phase = if filter.phase.is_some() { "phase = $1" } else { "$1 = ''" };
        let repo = if filter.repo.is_some() { "repo = $2" } else { "$2 = ''" };
        let issue = if filter.issue.is_some() { "issue = $3" } else { "$3 = 0" };
        let sql = format!(
            "SELECT id, COALESCE(headings.document, '') FROM epics LEFT JOIN headings ON epic = id \
             WHERE {phase} AND {repo} AND {issue} AND id < $4 ORDER BY id DESC LIMIT $5"
        );
        let select = query_as::<_, (EpicId, String)>(AssertSqlSafe(sql))
            .bind(filter.phase.map_or("", <&str>::from))
            .bind(filter.repo.as_ref().map_or("", RepoName::as_str))
            .bind(filter.issue.map_or(0, i64::from));
        let mut headings = Vec::new();
        for (id, document) in select.bind(before).bind(i64::from(limit)).fetch_all(&mut *self.0).await? {
            headings.extend(match document.is_empty() {
                true => self.epic(id).await?.map(|epic| epic.heading()),
                false => Some(serde_json::from_str(&document)?),
            });
        }
        Ok(headings)
    }

    pub async fn epic_ids(&mut self, phase: Phase) -> Result<Vec<EpicId>> {
        let select = query_scalar("SELECT id FROM epics WHERE phase = $1 ORDER BY id");
        Ok(select.bind(<&str>::from(phase)).fetch_all(&mut *self.0).await?)
    }

    pub async fn revision(&mut self, epic: EpicId, revision: u32) -> Result<Option<Vec<TaskSpec>>> {
        let select = query_scalar("SELECT document FROM revisions WHERE epic = $1 AND revision = $2");
        Ok(parsed(select.bind(epic).bind(i64::from(revision)).fetch_all(&mut *self.0).await?)?.pop())
    }

    /// Every repository that has an epic.
    pub async fn repos(&mut self) -> Result<Vec<RepoName>> {
        let names: Vec<String> = query_scalar("SELECT name FROM repos").fetch_all(&mut *self.0).await?;
        Ok(names.iter().filter_map(|name| RepoName::exact(name)).collect())
    }
}

impl Change {
    pub async fn next_epic_id(&mut self) -> Result<EpicId> {
        let select = query_scalar("SELECT id FROM epics ORDER BY id DESC LIMIT 1");
        Ok(select.fetch_optional(self.link()).await?.map_or(1, |last: EpicId| last + 1))
    }

    /// Stores `epic` with all that follows from it. `before` is how this change read it.
    pub async fn save(&mut self, before: Option<&Epic>, epic: &Epic) -> Result<()> {
        let (phase, document) = (<&str>::from(epic.phase()), serde_json::to_string(epic)?);
        if let Some(before) = before {
            self.head.tally.count(before, -1);
            let update = query("UPDATE epics SET phase = $1, document = $2 WHERE id = $3");
            update.bind(phase).bind(document).bind(epic.id).execute(self.link()).await?;
        } else {
            let insert = query("INSERT INTO epics VALUES ($1, $2, $3, $4, $5)").bind(epic.id);
            let insert = insert.bind(epic.repo.as_str()).bind(i64::from(epic.issue));
            insert.bind(phase).bind(document).execute(self.link()).await?;
            let insert = query("INSERT INTO repos VALUES ($1) ON CONFLICT DO NOTHING");
            insert.bind(epic.repo.as_str()).execute(self.link()).await?;
        }
        self.head.tally.count(epic, 1);
        if before.is_none_or(|before| before.revision != epic.revision) {
            let insert = query("INSERT INTO revisions VALUES ($1, $2, $3)").bind(epic.id);
            let plan = serde_json::to_string(&epic.plan())?;
            insert.bind(i64::from(epic.revision)).bind(plan).execute(self.link()).await?;
        }
        let heading = epic.heading();
        if before.is_none_or(|before| before.heading() != heading) {
            let insert = query(
                "INSERT INTO headings VALUES ($1, $2) ON CONFLICT (epic) DO UPDATE SET document = excluded.document",
            );
            insert.bind(epic.id).bind(serde_json::to_string(&heading)?).execute(self.link()).await?;
        }
        self.index_tasks(before, epic).await?;
        self.index_duties(before, epic).await
    }
}
