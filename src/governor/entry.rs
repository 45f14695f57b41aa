//! How an issue becomes an epic: by request, or by its label.

use std::sync::Arc;

use http::Method;
use serde::Deserialize;

use super::issues::{Account, Label};
use super::{Control, GitHubIssue, Result, actor};
use crate::plans::{Epic, Refusal};
use crate::policy::RepoName;

impl Control {
    /// The issue's one epic, made if there is none.
    pub async fn plan_issue(self: &Arc<Self>, repo: RepoName, number: u32, by: &str) -> Result<Epic> {
        if let Some(epic) = self.store.read().await?.epic_of_issue(&repo, number).await? {
            return Ok(epic);
        }
        let issue: Option<GitHubIssue> =
            self.github(Method::GET, &repo, &format!("/issues/{number}"), None).await?;
        let issue = issue.ok_or_else(|| {
            Refusal::NotFound(format!(
                "GitHub has no issue {repo}#{number}, or repogate's credential cannot see it"
            ))
        })?;
        if issue.is_pull_request() {
            return Err(Refusal::Invalid(format!("{repo}#{number} is a pull request, not an issue")).into());
        }
        self.mint(repo, issue, by, false).await
    }

    /// Acts on an issue that may carry a plan label, where the settings say so. Without `sender`,
    /// GitHub is asked who added the label.
    pub async fn plan_if_labelled(
        self: &Arc<Self>,
        repo: &RepoName,
        issue: GitHubIssue,
        sender: Option<&str>,
    ) -> Result<Option<Epic>> {
        let config = self.appliance.config();
        if !(config.plans_from_labels()
            && config.settings.planning.repos.contains(repo)
            && issue.asks_for_plan())
        {
            return Ok(None);
        }
        let known = self.store.read().await?.epic_of_issue(repo, issue.number).await?;
        if let Some(epic) = known.filter(|epic| epic.comment.is_some()) {
            return Ok(Some(epic));
        }
        let login = match sender {
            Some(sender) => Some(sender.to_owned()),
            None => self.labeller(repo, issue.number).await?,
        };
        let by = login.map_or("label".to_owned(), |login| actor::github(&login));
        self.mint(repo.clone(), issue, &by, true).await.map(Some)
    }

    async fn mint(
        self: &Arc<Self>,
        repo: RepoName,
        issue: GitHubIssue,
        by: &str,
        labelled: bool,
    ) -> Result<Epic> {
        let mut step = self.begin(by).await?;
        let before = step.change.read.epic_of_issue(&repo, issue.number).await?;
        let mut epic = match before.clone() {
            Some(epic) => epic,
            None => {
                Epic::new(step.change.next_epic_id().await?, repo, issue.number, issue.snapshot(), step.act())
            }
        };
        if labelled {
            let mut marker = [0; 12];
            aws_lc_rs::rand::fill(&mut marker).map_err(anyhow::Error::from)?;
            epic.mark_labelled(hex::encode(marker), step.act());
        }
        let epic = step.save(before.as_ref(), epic).await?;
        step.commit().await?;
        Ok(epic)
    }

    async fn labeller(&self, repo: &RepoName, number: u32) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct IssueEvent {
            event: String,
            actor: Option<Account>,
            label: Option<Label>,
        }
        let events = match self.github_list::<IssueEvent>(repo, &format!("/issues/{number}/events?")).await {
            // A name is not worth holding the plan back for good.
            Err(super::Error::Answer(_)) => Vec::new(),
            other => other?,
        };
        let asked =
            |it: &IssueEvent| it.event == "labeled" && it.label.as_ref().is_some_and(Label::asks_for_plan);
        Ok(events.into_iter().rfind(asked).and_then(|event| event.actor).map(|account| account.login))
    }
}
