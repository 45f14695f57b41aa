//! A configuration with its secrets read: all that a reload replaces.

use std::sync::Arc;

use anyhow::Context;
use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use foldhash::HashMap;
use http::HeaderValue;
use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;

use crate::config::Config;
use crate::github::{Api, Authorization, Credential};
use crate::policy::Agent;
use crate::resolve::SecretScanner;

pub struct Live {
    pub config: Arc<Config>,
    pub api: Arc<Api>,
    pub shared_credential: Arc<Credential>,
    pub copilot: Option<Authorization>,
    pub scanner: SecretScanner,
    identities: HashMap<String, Identity>,
}

pub struct Identity {
    pub agent: Arc<Agent>,
    pub credential: Arc<Credential>,
    secret: [u8; 32],
}

/// What a client presented. Only the secret's digest is kept, so comparing takes one fixed time.
pub struct Login {
    pub name: String,
    secret: [u8; 32],
}

impl Login {
    /// From a `Proxy-Authorization` header.
    pub fn parse(header: &HeaderValue) -> Option<Self> {
        let (scheme, encoded) = header.to_str().ok()?.split_once(' ')?;
        let pair =
            String::from_utf8(base64::engine::general_purpose::STANDARD.decode(encoded.trim()).ok()?).ok()?;
        let (name, secret) = pair.split_once(':').filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
        Some(Self { name: name.to_owned(), secret: fingerprint(secret) })
    }
}

fn fingerprint(secret: &str) -> [u8; 32] {
    let mut bytes = [0; 32];
    bytes.copy_from_slice(digest(&SHA256, secret.as_bytes()).as_ref());
    bytes
}

impl Live {
    pub fn new(config: Config, admin_token: &SecretString) -> anyhow::Result<Self> {
        let mut secrets = HashMap::default();
        for (key, source) in config.secret_sources() {
            secrets.insert(key.clone(), config.secret(source).context(key)?);
        }
        let token = |key: &str| {
            secrets
                .get(key)
                .map(|token| Credential::token(token).map(Arc::new).context(key.to_owned()))
                .transpose()
        };
        let shared_credential = match (&config.settings.github.app, secrets.get("github.app.private_key")) {
            (Some(app), Some(key)) => {
                Arc::new(Credential::app(&app.id, key).context("github.app.private_key")?)
            }
            _ => token("github.token")?.unwrap_or_default(),
        };
        let default_credential = token("defaults.token")?.unwrap_or_else(|| shared_credential.clone());
        let copilot =
            secrets.get("github.copilot_token").map(|token| Authorization::new(token.expose_secret()));
        let copilot = copilot.transpose().context("github.copilot_token")?;

        let mut identities = HashMap::default();
        for (name, agent) in &config.policy.agents {
            let secret = secrets
                .get(&format!("agents.{name}.secret"))
                .with_context(|| format!("agents.{name} has no secret"))?;
            let credential =
                token(&format!("agents.{name}.token"))?.unwrap_or_else(|| default_credential.clone());
            identities.insert(
                name.clone(),
                Identity { agent: agent.clone(), credential, secret: fingerprint(secret.expose_secret()) },
            );
        }
        let mut known: Vec<_> =
            secrets.values().chain([admin_token]).map(ExposeSecret::expose_secret).collect();
        known.sort_unstable();
        known.dedup();
        let (scanner, api) = (SecretScanner::new(known)?, Arc::new(Api::new(&config)?));
        Ok(Self { config: Arc::new(config), api, shared_credential, copilot, scanner, identities })
    }

    pub fn identify(&self, login: &Login) -> Option<&Identity> {
        self.identities.get(&login.name).filter(|identity| identity.secret.ct_eq(&login.secret).into())
    }
}
