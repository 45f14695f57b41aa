//! The little of GitHub's issues API that planning uses.

use bytes::Bytes;
use http::{Method, Response, StatusCode};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::{Control, Error, Result};
use crate::config::control::PLAN_LABELS;
use crate::github::Call;
use crate::plans::Issue;
use crate::policy::RepoName;

pub(super) const PAGE_SIZE: usize = 100;
pub(super) const MAX_PAGES: u32 = 100;

/// As REST and webhooks give it.
#[derive(Debug, Deserialize)]
pub struct GitHubIssue {
    pub number: u32,
    title: String,
    body: Option<String>,
    state: Option<String>,
    user: Option<Account>,
    author_association: Option<String>,
    #[serde(default)]
    labels: Vec<Label>,
    #[serde(default)]
    html_url: String,
    pull_request: Option<IgnoredAny>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Account {
    pub login: String,
}

#[derive(Debug, Deserialize)]
pub struct Label {
    name: String,
}

impl Label {
    pub fn asks_for_plan(&self) -> bool {
        PLAN_LABELS.iter().any(|label| label.eq_ignore_ascii_case(self.name.trim()))
    }
}

impl GitHubIssue {
    pub(super) fn is_pull_request(&self) -> bool {
        self.pull_request.is_some()
    }

    pub(super) fn asks_for_plan(&self) -> bool {
        !self.is_pull_request()
            && self.state.as_deref() == Some("open")
            && self.labels.iter().any(Label::asks_for_plan)
    }

    /// An author whom GitHub does not vouch for is an outsider.
    pub(super) fn snapshot(self) -> Issue {
        Issue {
            title: self.title,
            body: self.body.unwrap_or_default(),
            author: self.user.map(|user| user.login).unwrap_or_default(),
            outsider: !matches!(
                self.author_association.as_deref(),
                Some("OWNER" | "MEMBER" | "COLLABORATOR")
            ),
            labels: self.labels.into_iter().map(|label| label.name).collect(),
            url: self.html_url,
        }
    }
}

impl Control {
    /// Gives nothing where GitHub has no such thing.
    pub(super) async fn github<T: DeserializeOwned>(
        &self,
        method: Method,
        repo: &RepoName,
        path: &str,
        body: Option<Value>,
    ) -> Result<Option<T>> {
        let answer = self.appliance.github.rest(Call { method, repo, path, body, etag: None }).await?;
        if matches!(answer.status(), StatusCode::NOT_FOUND | StatusCode::GONE) {
            return Ok(None);
        }
        read(&answer, repo, path).map(Some)
    }

    /// Every page of a list. `path` ends ready for another parameter.
    pub(super) async fn github_list<T: DeserializeOwned>(
        &self,
        repo: &RepoName,
        path: &str,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for page in 1..=MAX_PAGES {
            let path = format!("{path}per_page={PAGE_SIZE}&page={page}");
            let items: Vec<T> = self.github(Method::GET, repo, &path, None).await?.unwrap_or_default();
            let is_last = items.len() < PAGE_SIZE;
            all.extend(items);
            if is_last {
                break;
            }
        }
        Ok(all)
    }
}

pub(super) fn etag(answer: &Response<Bytes>) -> Option<String> {
    Some(answer.headers().get(http::header::ETAG)?.to_str().ok()?.to_owned())
}

pub(super) fn read<T: DeserializeOwned>(answer: &Response<Bytes>, repo: &RepoName, path: &str) -> Result<T> {
    let status = answer.status();
    let fault = match serde_json::from_slice(answer.body()) {
        _ if status.is_redirection() => format!("{status}: it has been renamed or moved"),
        _ if !status.is_success() => status.to_string(),
        Ok(value) => return Ok(value),
        Err(error) => format!("with something unexpected ({error})"),
    };
    Err(Error::Answer(format!("asked for {repo}{path}, GitHub answered {fault}")))
}

/// Reads `12`, `#12`, `owner/name#12`, or the URL of an issue or a pull request. `kind` is that
/// URL's word for it: `issues` or `pull`.
pub fn numbered(typed: &str, kind: &str) -> Option<(Option<RepoName>, u32)> {
    let typed = typed.trim();
    let parts = typed.rsplit_once(&format!("/{kind}/")).or_else(|| typed.split_once('#'));
    let (repo, rest) = parts.unwrap_or(("", typed));
    let number: std::num::NonZeroU32 = rest.split(['/', '#', '?']).next()?.parse().ok()?;
    Some((if repo.is_empty() { None } else { Some(repo.parse().ok()?) }, number.get()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pull_request_is_named_as_agents_come_by_it() {
        let widgets = RepoName::exact("acme/widgets");
        for (typed, expected) in [
            ("12", Some((None, 12))),
            (" #12 ", Some((None, 12))),
            ("Acme/Widgets#12", Some((widgets.clone(), 12))),
            ("https://github.com/acme/widgets/pull/12/files#top\n", Some((widgets, 12))),
            ("0", None),
            ("1.5", None),
            ("https://github.com/acme/widgets/issues/12", None),
        ] {
            assert_eq!(numbered(typed, "pull"), expected, "{typed}");
        }
    }
}
