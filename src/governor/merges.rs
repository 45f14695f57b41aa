//! Watching the pull requests that tasks wait for.

use std::collections::BTreeSet;
use std::sync::Arc;

use http::Method;
use serde::Deserialize;

use super::{Control, Result, actor};
use crate::plans::{EpicId, PullState, Task};

#[derive(Deserialize)]
struct Pull {
    state: String,
    merged_at: Option<String>,
}

impl Control {
    pub(super) async fn check_merges(self: &Arc<Self>, id: EpicId) -> Result<()> {
        let epic = self.epic(id).await?;
        for number in epic.tasks.iter().filter_map(Task::awaited_pull).collect::<BTreeSet<_>>() {
            let state = match self.github(Method::GET, &epic.repo, &format!("/pulls/{number}"), None).await? {
                None => PullState::Missing,
                Some(Pull { merged_at: Some(_), .. }) => PullState::Merged,
                Some(Pull { state, .. }) if state == "closed" => PullState::Closed,
                Some(_) => continue,
            };
            self.change(id, actor::GOVERNOR, |epic, act| epic.pull_ended(number, state, act)).await?;
        }
        Ok(())
    }
}
