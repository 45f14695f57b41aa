//! Watching the pull requests that tasks wait for.

use std::collections::BTreeSet;
use std::sync::Arc;

use http::{Method, StatusCode};
use quick_cache::sync::Cache;
use serde::Deserialize;

use super::issues::{etag, read};
use super::{Control, Result, actor};
use crate::github::Call;
use crate::plans::{EpicId, PullState, Task};

/// The ETags of pull requests that were last seen open. An unchanged one costs no quota.
pub(super) struct MergeWatch(Cache<(EpicId, u32), String>);

#[derive(Deserialize)]
struct Pull {
    state: String,
    merged_at: Option<String>,
}

impl MergeWatch {
    pub fn new() -> Self {
        Self(Cache::new(4096))
    }

    pub async fn check(&self, control: &Arc<Control>, id: EpicId) -> Result<()> {
        let epic = control.epic(id).await?;
        for number in epic.tasks.iter().filter_map(Task::awaited_pull).collect::<BTreeSet<_>>() {
            let (repo, path, known) = (&epic.repo, &format!("/pulls/{number}"), self.0.get(&(id, number)));
            let call = Call { method: Method::GET, repo, path, body: None, etag: known.as_deref() };
            let answer = control.appliance.github.rest(call).await?;
            let state = match answer.status() {
                StatusCode::NOT_MODIFIED => continue,
                StatusCode::NOT_FOUND => PullState::Missing,
                _ => match read(&answer, repo, path)? {
                    Pull { merged_at: Some(_), .. } => PullState::Merged,
                    Pull { state, .. } if state == "closed" => PullState::Closed,
                    _ => {
                        etag(&answer).into_iter().for_each(|etag| self.0.insert((id, number), etag));
                        continue;
                    }
                },
            };
            control.change(id, actor::GOVERNOR, |epic, act| epic.pull_ended(number, state, act)).await?;
        }
        Ok(())
    }
}
