//! A configuration with its secrets read: all that a reload replaces.

use std::sync::Arc;

use anyhow::Context;
use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use foldhash::HashMap;
use http::{HeaderName, HeaderValue};
use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;

use crate::config::Config;
use crate::github::{Api, Authorization, Credential};
use crate::policy::{Agent, Levers};
use crate::resolve::SecretScanner;

pub struct Live {
    pub config: Arc<Config>,
    pub api: Arc<Api>,
    pub shared_credential: Arc<Credential>,
    pub copilot: Option<Authorization>,
    pub scanner: Arc<SecretScanner>,
    /// What `hosts` entries put into requests, by their key.
    pub headers: HashMap<String, (HeaderName, HeaderValue)>,
    /// Each with its secret's digest.
    identities: HashMap<String, (Identity, [u8; 32])>,
}

#[derive(Clone)]
pub struct Identity {
    pub agent: Arc<Agent>,
    pub credential: Arc<Credential>,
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

pub fn fingerprint(secret: &str) -> [u8; 32] {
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
        crate::config::check_logins(&secrets, Some(admin_token))?;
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
                (Identity { agent: agent.clone(), credential }, fingerprint(secret.expose_secret())),
            );
        }
        let mut headers = HashMap::default();
        for (key, header) in config.secret_headers() {
            let secret = secrets.get(&key).map_or("", ExposeSecret::expose_secret);
            let value = HeaderValue::try_from(
                format!("{} {secret}", header.scheme.as_deref().unwrap_or_default().trim()).trim_start(),
            );
            let mut value =
                value.with_context(|| format!("{key}: the secret holds a character that no header can"))?;
            value.set_sensitive(true);
            headers.insert(key, (header.name.trim().parse()?, value));
        }
        let mut known: Vec<_> =
            secrets.values().chain([admin_token]).map(ExposeSecret::expose_secret).collect();
        known.sort_unstable();
        known.dedup();
        let (scanner, api) = (
            Arc::new(SecretScanner::new(known)?.exempting(&config.settings.secret_exempt_paths)),
            Arc::new(Api::new(&config)?),
        );
        Ok(Self { config: Arc::new(config), api, shared_credential, copilot, scanner, headers, identities })
    }

    /// Keeps the credentials that a reload has not changed, with their App tokens and GitHub's orders to wait.
    pub fn after(mut self, earlier: &Self) -> Self {
        let keep = |new: &mut Arc<Credential>, old: &Arc<Credential>| {
            if new.is_same(old) && self.api.host == earlier.api.host {
                *new = old.clone();
            }
        };
        keep(&mut self.shared_credential, &earlier.shared_credential);
        for (name, (identity, _)) in &mut self.identities {
            keep(
                &mut identity.credential,
                earlier.identities.get(name).map_or(&earlier.shared_credential, |(old, _)| &old.credential),
            );
        }
        self
    }

    /// By the agent's own secret, or by one that was minted for it.
    pub fn identify(&self, login: &Login, levers: &Levers, now: Timestamp) -> Option<Identity> {
        let (identity, secret) = self.identities.get(&login.name)?;
        if secret.ct_eq(&login.secret).into() {
            return Some(identity.clone());
        }
        let minted = levers
            .minted
            .get(&login.secret)
            .filter(|minted| minted.agent == login.name && now < minted.expires_at)?;
        Some(Identity { agent: minted.rights(&identity.agent), credential: identity.credential.clone() })
    }
}
