//! The proxy's own calls to GitHub: look-ups, App tokens, and the control plane's requests.

mod api;
mod app;
mod credential;
mod look_up;
mod queries;
mod rate_limit;

use std::sync::Arc;

use arc_swap::ArcSwap;
use bytes::Bytes;
use http::{Method, Response};
use jiff::Timestamp;

pub use api::Api;
pub use credential::{Authorization, Credential, Scope};
pub use look_up::{Asker, LookUps};

use crate::policy::{Action, ActionSet, RepoName};

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("GitHub's rate limit is used up until {until}")]
    RateLimited { until: Timestamp },
    #[error("this agent has named too many unknown or foreign ids; more can be looked up at {until}")]
    TooManyIds { until: Timestamp },
    #[error("the GitHub App is not installed on that repository of {0}, or there is no such repository")]
    NotInstalled(String),
    #[error("{0}")]
    Failed(String),
}

/// A request of the control plane's.
pub struct Call<'a> {
    pub method: Method,
    pub repo: &'a RepoName,
    /// Below `/repos/OWNER/NAME`, with its query string.
    pub path: &'a str,
    pub body: Option<serde_json::Value>,
    pub etag: Option<&'a str>,
}

/// Calls GitHub with the shared credential of the current configuration.
pub struct Client(ArcSwap<(Arc<Api>, Arc<Credential>)>);

impl Client {
    pub fn new(api: Arc<Api>, credential: Arc<Credential>) -> Self {
        Self(ArcSwap::from_pointee((api, credential)))
    }

    pub fn replace(&self, api: Arc<Api>, credential: Arc<Credential>) {
        self.0.store(Arc::new((api, credential)));
    }

    /// Any status is an answer, except one that says that the rate limit is used up.
    pub async fn rest(&self, call: Call<'_>) -> Result<Response<Bytes>, Error> {
        let (api, credential) = &*self.0.load_full();
        let action = if call.method == Method::GET { Action::RepoRead } else { Action::CommentWrite };
        let scope = Scope::repositories([call.repo], ActionSet::default().with(action));
        let path = format!("/repos/{}{}", call.repo, call.path);
        api.rest(credential, &scope, call.method, &path, call.body.as_ref(), call.etag).await
    }
}
