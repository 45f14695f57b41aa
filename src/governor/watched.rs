//! The repositories whose issues are offered for planning.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use http::Method;

use super::{Control, GitHubIssue, Result};
use crate::plans::{Issue, Refusal};
use crate::policy::RepoName;

const PAGE_SIZE: usize = 50;

impl Control {
    /// `planning.repos`, or without any, those that agents' `repos` name outright.
    pub fn watched_repos(&self) -> Vec<RepoName> {
        let config = self.appliance.config();
        if !config.settings.planning.repos.is_empty() {
            return config.settings.planning.repos.clone();
        }
        let patterns = config.policy.agents.values().flat_map(|agent| agent.repos.listed());
        let named: BTreeSet<_> = patterns.filter_map(|pattern| RepoName::exact(pattern.as_str())).collect();
        named.into_iter().collect()
    }

    /// One page by number, the newest first, and the page that follows. Other repositories are refused,
    /// or a viewer could read whatever the credential can.
    pub async fn open_issues(
        &self,
        repo: &RepoName,
        page: NonZeroU32,
    ) -> Result<(Vec<(u32, Issue)>, Option<NonZeroU32>)> {
        if !self.watched_repos().contains(repo) {
            return Err(
                Refusal::NotFound(format!("{repo} is not watched; add it to `planning.repos`")).into()
            );
        }
        let unseen =
            || Refusal::NotFound(format!("GitHub has no {repo}, or repogate's credential cannot see it"));
        let path = format!("/issues?state=open&per_page={PAGE_SIZE}&page={page}");
        let listed: Vec<GitHubIssue> =
            self.github(Method::GET, repo, &path, None).await?.ok_or_else(unseen)?;
        let next = page.checked_add(1).filter(|_| listed.len() >= PAGE_SIZE);
        let issues = listed.into_iter().filter(|issue| !issue.is_pull_request());
        Ok((issues.map(|issue| (issue.number, issue.snapshot())).collect(), next))
    }
}
