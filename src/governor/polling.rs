//! Looking for plan labels in the watched repositories.

use std::collections::HashMap;
use std::sync::Arc;

use http::{Method, StatusCode};
use jiff::Timestamp;

use super::issues::{MAX_PAGES, PAGE_SIZE, etag, read};
use super::{Control, GitHubIssue, Result};
use crate::config::control::PLAN_LABELS;
use crate::github::Call;
use crate::plans::seconds_after;
use crate::policy::RepoName;

#[derive(Default)]
pub(super) struct Poller {
    last_round: Option<Timestamp>,
    /// The configuration that `seen` was gathered under.
    version: String,
    seen: HashMap<(RepoName, String), Page>,
}

/// A page whose issues have all been dealt with. GitHub does not count an unchanged one against the quota.
struct Page {
    etag: String,
    is_full: bool,
}

impl Poller {
    pub async fn poll_if_due(&mut self, control: &Arc<Control>) {
        let (config, now) = (control.appliance.config(), control.now());
        if self.version != config.version {
            *self = Self { version: config.version.clone(), ..Self::default() };
        }
        let interval = config.settings.governor.poll_interval_s.get();
        if !config.plans_from_labels()
            || self.last_round.is_some_and(|last| now < seconds_after(last, interval))
        {
            return;
        }
        self.last_round = Some(now);
        for repo in &config.settings.planning.repos {
            // GitHub reads several labels in one query as "all of them".
            for label in PLAN_LABELS {
                let outcome = self.poll(control, repo, label).await;
                let must_wait = outcome.as_ref().is_err_and(super::Error::is_rate_limit);
                control.attempt("poll", outcome);
                if must_wait {
                    return;
                }
            }
        }
    }

    async fn poll(&mut self, control: &Arc<Control>, repo: &RepoName, label: &str) -> Result<()> {
        for number in 1..=MAX_PAGES {
            let path = format!("/issues?state=open&labels={label}&per_page={PAGE_SIZE}&page={number}");
            let key = (repo.clone(), path);
            let known = self.seen.get(&key);
            let last = known.map(|page| page.etag.as_str());
            let call = Call { method: Method::GET, repo, path: &key.1, body: None, etag: last };
            let answer = control.appliance.github.rest(call).await?;
            let is_full = match known.filter(|_| answer.status() == StatusCode::NOT_MODIFIED) {
                Some(page) => page.is_full,
                None => {
                    let issues: Vec<GitHubIssue> = read(&answer, repo, &key.1)?;
                    let is_full = issues.len() >= PAGE_SIZE;
                    // GitHub lists the newest first; plans queue the oldest first.
                    for issue in issues.into_iter().rev() {
                        control.plan_if_labelled(repo, issue, None).await?;
                    }
                    self.seen.extend(etag(&answer).map(|etag| (key, Page { etag, is_full })));
                    is_full
                }
            };
            if !is_full {
                break;
            }
        }
        Ok(())
    }
}
