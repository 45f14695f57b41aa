//! The one status comment on a labelled issue.

use std::sync::Arc;

use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::{Control, Error, Result, actor};
use crate::plans::{Act, Duty, Epic, EpicId, StatusComment, seconds_after};

#[derive(Deserialize)]
struct Comment {
    id: u64,
    body: Option<String>,
}

impl Control {
    pub(super) async fn update_comment(self: &Arc<Self>, id: EpicId) -> Result<()> {
        let epic = self.epic(id).await?;
        let Some(comment) = epic.comment.clone() else { return Ok(()) };
        let (shows, marker) = (epic.status_line(), format!("<!-- repogate:{} -->", comment.marker));
        let text = format!(
            "{marker}\n**Plan:** {shows}\n\n[Review the plan]({}), or run `repogate epic show {id}`.",
            self.review_url(id)
        );
        let body = Some(json!({"body": text}));
        let existing = match comment.id {
            Some(existing) => Some(existing),
            None => self.find_comment(&epic, &marker).await?,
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
        let posted = Some(posted.ok_or_else(gone)?.id);
        let mut step = self.begin(actor::GOVERNOR).await?;
        let note_posted = |epic: &mut Epic, _: Act<'_>| {
            epic.comment = Some(StatusComment { id: posted, shows, ..comment });
            Ok(())
        };
        // The status may have moved on meanwhile, and that should not wait for a retry.
        let due = step.change(id, note_posted).await?.due(Duty::UpdateComment);
        step.change.schedule(Duty::UpdateComment.into(), id, due).await?;
        step.commit().await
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
