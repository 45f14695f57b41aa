//! What the proxy signs in to GitHub with.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::Arc;

use anyhow::Context;
use base64::Engine;
use foldhash::HashMap;
use http::{HeaderValue, StatusCode};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};

use super::app::App;
use super::rate_limit::RateLimit;
use super::{Api, Error};
use crate::policy::{Access, Action, ActionSet, Agent, Reach, RepoName};

/// One token in each form that GitHub takes.
#[derive(Clone)]
pub struct Authorization {
    pub api: HeaderValue,
    /// git and LFS take nothing but Basic.
    pub git: HeaderValue,
    pub bearer: HeaderValue,
}

impl Authorization {
    pub fn new(token: &str) -> anyhow::Result<Self> {
        let header = |value: String| {
            let mut value =
                HeaderValue::try_from(value).context("the token holds a character that no header can")?;
            value.set_sensitive(true);
            anyhow::Ok(value)
        };
        let basic = base64::engine::general_purpose::STANDARD.encode(format!("x-access-token:{token}"));
        Ok(Self {
            api: header(format!("token {token}"))?,
            git: header(format!("Basic {basic}"))?,
            bearer: header(format!("Bearer {token}"))?,
        })
    }
}

/// What an App's token is narrowed to. A token belongs to one owner's installation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scope {
    pub(super) owner: String,
    /// Empty for all of the installation's.
    pub(super) repos: BTreeSet<String>,
    /// A repository by which to find the installation.
    pub(super) sample: Option<RepoName>,
    pub(super) actions: ActionSet,
}

impl Scope {
    /// Those of `repos` that have the first one's owner.
    pub(super) fn repositories<'r>(
        repos: impl IntoIterator<Item = &'r RepoName>,
        actions: ActionSet,
    ) -> Self {
        let mut repos = repos.into_iter().peekable();
        let sample = repos.peek().copied().cloned();
        let owner = sample.as_ref().map(RepoName::owner).unwrap_or_default().to_owned();
        Self {
            repos: repos.filter(|repo| repo.owner() == owner).map(|repo| repo.name().to_owned()).collect(),
            owner,
            sample,
            actions,
        }
    }

    /// Read access to each owner that the agent's patterns spell out, for finding whose an id is.
    pub(super) fn owners(agent: &Agent) -> Vec<Self> {
        let mut scopes: Vec<Self> = Vec::new();
        for pattern in agent.repos.listed().iter().chain(agent.read_repos.listed()) {
            let owner = pattern.as_str().split('/').next().unwrap_or_default();
            if !owner.contains('*') && scopes.iter().all(|scope| scope.owner != owner) {
                let (sample, actions) =
                    (RepoName::exact(pattern.as_str()), ActionSet::default().with(Action::RepoRead));
                scopes.push(Self { owner: owner.to_owned(), repos: BTreeSet::new(), sample, actions });
            }
        }
        scopes
    }

    /// The request's repositories with the agent's rights; read rights, if it only reads one of them.
    fn of_request(agent: &Agent, accesses: &[Access]) -> Self {
        let (writes, reads): (Vec<_>, Vec<_>) = accesses.iter().partition(|access| access.action.is_write());
        let repos: Vec<_> = writes.iter().chain(&reads).filter_map(|access| access.repo.as_ref()).collect();
        if repos.is_empty() {
            let any = Self::owners(agent).into_iter().next().unwrap_or_default();
            return Self {
                repos: any.sample.iter().map(|repo| repo.name().to_owned()).collect(),
                actions: ActionSet::default(),
                ..any
            };
        }
        let may_write = !writes.is_empty() || repos.iter().all(|repo| agent.reach(repo) == Reach::Full);
        Self::repositories(
            repos,
            agent.actions.iter().filter(|action| may_write || !action.is_write()).collect(),
        )
    }
}

#[derive(Default)]
pub struct Credential {
    source: Source,
    /// Tells credentials apart in caches, across reloads too.
    pub(super) id: u64,
    /// By owner for an App, whose installations each have their own quota, and by whether it is for GraphQL.
    limits: Mutex<HashMap<(String, bool), Arc<RateLimit>>>,
}

#[derive(Default)]
enum Source {
    #[default]
    Anonymous,
    Token(Authorization),
    App(Box<App>),
}

impl Credential {
    pub fn token(token: &SecretString) -> anyhow::Result<Self> {
        Ok(Self::new(Source::Token(Authorization::new(token.expose_secret())?), "", token))
    }

    pub fn app(id: &str, private_key: &SecretString) -> anyhow::Result<Self> {
        Ok(Self::new(Source::App(Box::new(App::new(id, private_key.expose_secret())?)), id, private_key))
    }

    fn new(source: Source, name: &str, secret: &SecretString) -> Self {
        Self {
            source,
            id: foldhash::quality::FixedState::default().hash_one((name, secret.expose_secret())),
            ..Self::default()
        }
    }

    /// Whether `other` signs in as the same token or App.
    pub fn is_same(&self, other: &Self) -> bool {
        self.id == other.id
    }

    pub(super) fn limit(&self, scope: &Scope, is_graphql: bool) -> Arc<RateLimit> {
        let owner = if self.is_app() { scope.owner.clone() } else { String::new() };
        self.limits.lock().entry((owner, is_graphql)).or_default().clone()
    }

    pub fn observe(&self, status: StatusCode) {
        if let (StatusCode::UNAUTHORIZED, Source::App(app)) = (status, &self.source) {
            app.forget_tokens();
        }
    }

    pub(super) fn is_app(&self) -> bool {
        matches!(self.source, Source::App(_))
    }

    /// The header for an allowed request, in the form that `pick` takes.
    pub async fn header(
        &self,
        api: &Api,
        agent: &Agent,
        accesses: &[Access],
        pick: fn(&Authorization) -> &HeaderValue,
    ) -> Result<Option<HeaderValue>, Error> {
        Ok(match &self.source {
            Source::Anonymous => None,
            Source::Token(token) => Some(pick(token).clone()),
            Source::App(app) => {
                Some(pick(&Box::pin(app.token(api, &Scope::of_request(agent, accesses))).await?).clone())
            }
        })
    }

    pub(super) async fn authorization(
        &self,
        api: &Api,
        scope: &Scope,
    ) -> Result<Option<Authorization>, Error> {
        Ok(match &self.source {
            Source::Anonymous => None,
            Source::Token(token) => Some(token.clone()),
            Source::App(app) => Some(app.token(api, scope).await?),
        })
    }
}
