//! Who is calling the admin API, and whether their role suffices.

use std::sync::Arc;

use anyhow::Context;
use aws_lc_rs::digest::{Digest, SHA256, digest};
use axum::Extension;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::{HeaderMap, StatusCode, header};
use jiff::Timestamp;
use quick_cache::sync::Cache;
use secrecy::ExposeSecret;
use serde::Serialize;
use subtle::ConstantTimeEq;
use utoipa::ToSchema;

use super::problem::Problem;
use super::session::{self, Session};
use crate::appliance::Appliance;
use crate::config::control::{ROOT_TOKEN, Role, Token};
use crate::config::{AgentName, Config};
use crate::governor::{PerConfig, actor};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Caller {
    /// As steps are recorded: `token:NAME`.
    pub name: String,
    pub role: Role,
}

pub struct Tokens {
    appliance: Arc<Appliance>,
    root: (Digest, Caller),
    named: PerConfig<Vec<(Digest, Caller)>>,
    /// The keys of the latest sessions that were signed out of.
    ended: Cache<String, ()>,
}

impl Tokens {
    pub fn new(appliance: Arc<Appliance>) -> anyhow::Result<Self> {
        let root = entry(appliance.admin_token().expose_secret(), ROOT_TOKEN, Role::Admin);
        let tokens = Self { appliance, root, named: PerConfig::default(), ended: Cache::new(10_000) };
        tokens.named.get(tokens.appliance.config(), named_tokens)?;
        Ok(tokens)
    }

    /// Should a reload bring named tokens that cannot be used, only the state folder's token works.
    pub fn caller(&self, headers: &HeaderMap) -> Option<Caller> {
        let (shown, now) = (bearer(headers), Timestamp::now());
        let sessions: Vec<_> =
            Session::shown(headers).filter(|it| !self.ended.contains_key(&it.key)).collect();
        let is_proven = |token: &Digest| match &shown {
            Some(shown) => token.as_ref().ct_eq(shown.as_ref()).into(),
            None => sessions.iter().any(|session| session.is_of(token, now)),
        };
        let read = |config: &Config| {
            Ok(named_tokens(config).inspect_err(|error| tracing::warn!("{error:#}")).unwrap_or_default())
        };
        let named = self.named.get(self.appliance.config(), read).ok()?;
        named.iter().chain([&self.root]).find(|(token, _)| is_proven(token)).map(|(_, caller)| caller.clone())
    }

    pub fn end_session(&self, headers: &HeaderMap) {
        if let Some(key) = session::key(headers) {
            self.ended.insert(key.to_owned(), ());
        }
    }
}

fn named_tokens(config: &Config) -> anyhow::Result<Vec<(Digest, Caller)>> {
    let read = |(name, token): (&AgentName, &Token)| {
        let secret = config.secret(&token.secret).with_context(|| format!("admin.tokens.{name}"))?;
        Ok(entry(secret.expose_secret(), &name.to_string(), token.role))
    };
    config.settings.admin.tokens.iter().map(read).collect()
}

pub fn bearer(headers: &HeaderMap) -> Option<Digest> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| digest(&SHA256, token.trim().as_bytes()))
}

fn entry(secret: &str, name: &str, role: Role) -> (Digest, Caller) {
    (digest(&SHA256, secret.as_bytes()), Caller { name: actor::token(name), role })
}

pub async fn authenticate(State(tokens): State<Arc<Tokens>>, mut request: Request, next: Next) -> Response {
    let Some(caller) = tokens.caller(request.headers()) else {
        let detail = "send `Authorization: Bearer TOKEN`, with admin.token from the state folder or one of `admin.tokens`";
        return ([(header::WWW_AUTHENTICATE, "Bearer")], Problem::new(StatusCode::UNAUTHORIZED, detail))
            .into_response();
    };
    request.extensions_mut().insert(caller);
    request.extensions_mut().insert(tokens);
    next.run(request).await
}

pub async fn authorize(
    State(needed): State<Role>,
    Extension(caller): Extension<Caller>,
    request: Request,
    next: Next,
) -> Response {
    if caller.role < needed {
        let detail = format!("this needs the role {needed}, and {} has {}", caller.name, caller.role);
        return Problem::new(StatusCode::FORBIDDEN, detail).into_response();
    }
    next.run(request).await
}
