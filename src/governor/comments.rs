//! The one status comment on a labelled issue.

use std::sync::Arc;

use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::tick::RETRY_S;
use super::{Control, Error, Result, actor};
use crate::plans::{Act, Duty, Epic, EpicId, StatusComment, seconds_after};

/// The wait doubles this often at most, so that a credential which may not comment wastes little quota.
const MAX_DOUBLINGS: u32 = 8;

#[derive(Deserialize)]
struct Comment {
    id: u64,
    body: Option<String>,
}

impl Control {
    pub(super) async fn update_comment(self: &Arc<Self>, id: EpicId) -> Result<()> {
        let epic = self.epic(id).await?;
        let Some(before) = epic.comment.clone() else { return Ok(()) };
        let posted = self.post_comment(&epic, &before).await;
        let wait_s = if posted.is_ok() { 0 } else { RETRY_S << before.failures.min(MAX_DOUBLINGS) };
        let after = match posted {
            Ok(posted) => {
                StatusComment { id: Some(posted), shows: epic.status_line(), failures: 0, ..before }
            }
            Err(_) => StatusComment { failures: before.failures.saturating_add(1), ..before },
        };
        let note = |epic: &mut Epic, _: Act<'_>| {
            epic.comment = Some(after);
            Ok(())
        };
        let mut step = self.begin(actor::GOVERNOR).await?;
        // Even after a success it is due again if the status has moved on meanwhile.
        let due =
            step.change(id, note).await?.due(Duty::UpdateComment).map(|_| seconds_after(step.now, wait_s));
        step.change.schedule(Duty::UpdateComment.into(), id, due).await?;
        step.commit().await.and(posted.map(drop))
    }

    /// Gives the comment's id.
    async fn post_comment(&self, epic: &Epic, comment: &StatusComment) -> Result<u64> {
        let (marker, url) = (format!("<!-- repogate:{} -->", comment.marker), self.review_url(epic.id));
        let (status, id) = (epic.status_line(), epic.id);
        let text = format!(
            "{marker}\n**Plan:** {status}\n\n[Review the plan]({url}), or run `repogate epic show {id}`."
        );
        let body = Some(json!({"body": text}));
        let existing = match comment.id {
            Some(existing) => Some(existing),
            None => self.find_comment(epic, &marker).await?,
        };
        let mut posted: Option<Comment> = None;
        if let Some(existing) = existing {
            let path = format!("/issues/comments/{existing}");
            posted = self.github(Method::PATCH, &epic.repo, &path, body.clone()).await?;
        }
        // There was none yet, or somebody has deleted it.
        if posted.is_none() {
            let path = format!("/issues/{}/comments", epic.issue);
            posted = self.github(Method::POST, &epic.repo, &path, body).await?;
        }
        let gone = || Error::Answer(format!("GitHub no longer shows {}#{}", epic.repo, epic.issue));
        posted.map(|comment| comment.id).ok_or_else(gone)
    }

    /// An earlier attempt may have posted it and never heard so.
    async fn find_comment(&self, epic: &Epic, marker: &str) -> Result<Option<u64>> {
        let since = seconds_after(epic.requested.at, -3600);
        let path = format!("/issues/{}/comments?since={since:.0}&", epic.issue);
        let comments: Vec<Comment> = self.github_list(&epic.repo, &path).await?;
        let is_ours = |comment: &&Comment| comment.body.as_ref().is_some_and(|body| body.starts_with(marker));
        Ok(comments.iter().find(is_ours).map(|comment| comment.id))
    }
}
