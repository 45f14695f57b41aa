//! What is paused or in quarantine, by whom and why.

use std::collections::BTreeMap;

use serde::Serialize;
use sqlx::{query, query_as};
use utoipa::ToSchema;

use super::{Change, Link, Reader, Result};
use crate::plans::Signature;
use crate::policy::RepoName;

/// What a pause holds back.
#[derive(Clone, Copy, Debug)]
pub enum Hold<'a> {
    AllWrites,
    Repo(&'a RepoName),
    Agent(&'a str),
    Quarantine(&'a str),
}

#[derive(Debug, Default, Serialize, ToSchema)]
pub struct Pauses {
    pub all: Option<Signature>,
    pub repos: BTreeMap<String, Signature>,
    pub agents: BTreeMap<String, Signature>,
    pub quarantined: BTreeMap<String, Signature>,
}

impl<C: Link> Reader<C> {
    pub async fn pauses(&mut self) -> Result<Pauses> {
        let select = query_as::<_, (String, String, String)>("SELECT scope, name, document FROM pauses");
        let mut pauses = Pauses::default();
        for (scope, name, document) in select.fetch_all(&mut *self.0).await? {
            let pause = serde_json::from_str(&document)?;
            match scope.as_str() {
                "repo" => pauses.repos.insert(name, pause),
                "agent" => pauses.agents.insert(name, pause),
                "quarantine" => pauses.quarantined.insert(name, pause),
                _ => pauses.all.replace(pause),
            };
        }
        Ok(pauses)
    }
}

impl Change {
    /// With `None`, lifts it. Gives whether that changed anything.
    pub async fn set_pause(&mut self, hold: Hold<'_>, pause: Option<&Signature>) -> Result<bool> {
        let (scope, name) = match hold {
            Hold::AllWrites => ("all", ""),
            Hold::Repo(repo) => ("repo", repo.as_str()),
            Hold::Agent(agent) => ("agent", agent),
            Hold::Quarantine(agent) => ("quarantine", agent),
        };
        let statement = match pause {
            Some(pause) => {
                query("INSERT INTO pauses (document, scope, name) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING")
                    .bind(serde_json::to_string(pause)?)
            }
            None => query("DELETE FROM pauses WHERE scope = $1 AND name = $2"),
        };
        self.touched.pauses = true;
        Ok(statement.bind(scope).bind(name).execute(self.link()).await?.rows_affected() > 0)
    }
}
