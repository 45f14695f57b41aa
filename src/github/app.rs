//! A GitHub App's installation tokens: a second wall, which GitHub itself enforces.

use std::collections::BTreeMap;

use anyhow::anyhow;
use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::{Method, StatusCode};
use jiff::Timestamp;
use quick_cache::sync::Cache;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};

use super::api::{self, failed};
use super::rate_limit::RateLimit;
use super::{Api, Authorization, Error, Scope};
use crate::policy::{Action, ActionSet};

/// A token is not handed out in its last minutes, so that a long clone does not outlive it.
const RENEW_SECONDS_EARLY: i64 = 600;
/// An installation may be given other permissions, and a missing repository may be made.
const INSTALLATION_SECONDS: i64 = 600;
const REFUSAL_SECONDS: i64 = 10;
const MAX_TOKENS: usize = 4096;

pub struct App {
    id: String,
    key: RsaKeyPair,
    /// Each with the second at which it is to be renewed.
    tokens: Cache<Scope, (Result<Authorization, Error>, i64)>,
    installations: Cache<String, (Value, i64)>,
    limit: RateLimit,
}

impl App {
    pub fn new(id: &str, private_key: &str) -> anyhow::Result<Self> {
        let key = match PrivateKeyDer::from_pem_slice(private_key.as_bytes()) {
            Ok(PrivateKeyDer::Pkcs1(key)) => RsaKeyPair::from_der(key.secret_pkcs1_der()).ok(),
            Ok(PrivateKeyDer::Pkcs8(key)) => RsaKeyPair::from_pkcs8(key.secret_pkcs8_der()).ok(),
            _ => None,
        };
        let key =
            key.ok_or_else(|| anyhow!("this is not an RSA private key in PEM form, as GitHub issues them"))?;
        Ok(Self {
            id: id.to_owned(),
            key,
            tokens: Cache::new(MAX_TOKENS),
            installations: Cache::new(MAX_TOKENS),
            limit: RateLimit::default(),
        })
    }

    pub async fn token(&self, api: &Api, scope: &Scope) -> Result<Authorization, Error> {
        let now = Timestamp::now().as_second();
        self.tokens.remove_if(scope, |(_, renew_at)| *renew_at <= now);
        let minting = async {
            match self.mint(api, scope, now).await {
                Err(refusal @ Error::NotInstalled(_)) => Ok((Err(refusal), now + REFUSAL_SECONDS)),
                minted => minted.map(|(token, renew_at)| (Ok(token), renew_at)),
            }
        };
        self.tokens.get_or_insert_async(scope, minting).await?.0
    }

    /// GitHub has refused a token before its time, as it does once an installation was suspended.
    pub fn forget_tokens(&self) {
        self.tokens.clear();
    }

    async fn mint(&self, api: &Api, scope: &Scope, now: i64) -> Result<(Authorization, i64), Error> {
        self.installations.remove_if(&scope.owner, |(_, renew_at)| *renew_at <= now);
        let finding =
            async { Ok::<_, Error>((self.installation(api, scope).await?, now + INSTALLATION_SECONDS)) };
        let (installation, _) = self.installations.get_or_insert_async(&scope.owner, finding).await?;
        let id = installation
            .get("id")
            .and_then(Value::as_u64)
            .ok_or_else(|| failed("GitHub gave no installation id"))?;
        let narrowed = narrowing(scope, installation.get("permissions"));
        let minted = self
            .call(api, Method::POST, &format!("/app/installations/{id}/access_tokens"), Some(&narrowed))
            .await?;
        if minted.status() == StatusCode::UNPROCESSABLE_ENTITY
            && memchr::memmem::find(minted.body(), b"repositor").is_some()
        {
            return Err(Error::NotInstalled(scope.owner.clone()));
        }
        let minted = api::json(&minted).map_err(|error| {
            // The App may have been installed anew, or given other permissions.
            self.installations.remove(&scope.owner);
            failed(format!(
                "no App token for {}; is the App installed on that repository? {error}",
                scope.owner
            ))
        })?;
        let text = |key| {
            minted
                .get(key)
                .and_then(Value::as_str)
                .ok_or_else(|| failed(format!("GitHub's App token has no `{key}`")))
        };
        let expiry: Timestamp = text("expires_at")?.parse().map_err(failed)?;
        Ok((Authorization::new(text("token")?).map_err(failed)?, expiry.as_second() - RENEW_SECONDS_EARLY))
    }

    async fn installation(&self, api: &Api, Scope { owner, sample, .. }: &Scope) -> Result<Value, Error> {
        if owner.is_empty() {
            return Err(failed("an App's token belongs to one owner, and this agent's `repos` name none"));
        }
        let places = sample
            .iter()
            .map(|repo| format!("/repos/{repo}"))
            .chain([format!("/orgs/{owner}"), format!("/users/{owner}")]);
        for place in places.collect::<Vec<_>>() {
            let response = self.call(api, Method::GET, &format!("{place}/installation"), None).await?;
            if !matches!(response.status(), StatusCode::NOT_FOUND | StatusCode::MOVED_PERMANENTLY) {
                return api::json(&response);
            }
        }
        Err(Error::NotInstalled(owner.clone()))
    }

    async fn call(
        &self,
        api: &Api,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<http::Response<bytes::Bytes>, Error> {
        let request = api.request(method, &format!("{}{path}", api.host.rest_prefix()), body)?;
        let jwt = Authorization::new(&self.jwt(Timestamp::now().as_second())?).map_err(failed)?;
        api.send(request, Some(jwt.bearer), &self.limit).await
    }

    /// Dated a minute back, as GitHub advises against clock drift.
    fn jwt(&self, now: i64) -> Result<String, Error> {
        let parts = [
            json!({"alg": "RS256", "typ": "JWT"}),
            json!({"iat": now - 60, "exp": now + 480, "iss": self.id}),
        ];
        let signed = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let mut signature = vec![0; self.key.public_modulus_len()];
        self.key
            .sign(&RSA_PKCS1_SHA256, &aws_lc_rs::rand::SystemRandom::new(), signed.as_bytes(), &mut signature)
            .map_err(failed)?;
        Ok(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature)))
    }
}

/// The body that asks for a token. GitHub refuses a permission that the installation lacks, and
/// takes a missing list for everything.
fn narrowing(scope: &Scope, granted: Option<&Value>) -> Value {
    let mut wanted = permissions(scope.actions);
    if let Some(granted) = granted {
        wanted.retain(|name, level| {
            let held = granted.get(*name).and_then(Value::as_str);
            *level = if held == Some("read") { "read" } else { level };
            held.is_some() || *name == "metadata"
        });
    }
    if scope.repos.is_empty() {
        json!({"permissions": wanted})
    } else {
        json!({"permissions": wanted, "repositories": scope.repos})
    }
}

fn permissions(actions: ActionSet) -> BTreeMap<&'static str, &'static str> {
    let mut levels = BTreeMap::from([("metadata", "read")]);
    for action in actions.iter() {
        for name in permissions_of(action) {
            let level = levels.entry(*name).or_insert("read");
            *level = if action.is_write() { "write" } else { level };
        }
    }
    levels
}

fn permissions_of(action: Action) -> &'static [&'static str] {
    use Action::*;
    match action {
        RepoRead => &[
            "contents",
            "issues",
            "pull_requests",
            "discussions",
            "checks",
            "statuses",
            "actions",
            "deployments",
            "pages",
        ],
        MetaRead => &["members"],
        IssueWrite | LabelWrite | MilestoneWrite | IssueTransfer => &["issues"],
        CommentWrite | ReactionWrite | ContentDelete => &["issues", "pull_requests", "discussions"],
        DiscussionWrite => &["discussions"],
        RefWrite | RefForce | RefDelete | RefProtected | RefOther | ObjectWrite | LfsUpload | TagWrite
        | TagDelete | ReleaseWrite | WikiWrite => &["contents"],
        PrWrite | PrReview | PrApprove | PrDismiss => &["pull_requests"],
        PrMerge => &["contents", "pull_requests", "merge_queues"],
        ChecksWrite => &["checks", "statuses"],
        ActionsDispatch => &["actions", "contents"],
        ActionsRerun => &["actions", "checks"],
        ActionsCancel | ActionsManage => &["actions"],
        WorkflowWrite => &["workflows"],
        DeploymentWrite => &["deployments", "pages"],
        SecurityRead | SecurityWrite => {
            &["security_events", "vulnerability_alerts", "repository_advisories", "attestations"]
        }
        SecretsRead | SecretsWrite => &[
            "secrets",
            "actions_variables",
            "dependabot_secrets",
            "environments",
            "repository_hooks",
            "secret_scanning_alerts",
            "administration",
        ],
        AdminRead | AdminWrite | RepoFork | RepoTransfer | RepoDelete => &["administration"],
        HostRequest | AgentApi | AccountWrite | AgentDelegate | CopilotUse => &[],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::Mode;

    #[test]
    fn no_mode_asks_for_workflows_or_administration() {
        let most = permissions(ActionSet::of_mode(Mode::Maintain));
        assert!(!most.contains_key("workflows") && !most.contains_key("administration"));
        assert!(permissions(ActionSet::of_mode(Mode::Read)).values().all(|level| *level == "read"));
    }

    #[test]
    fn a_token_asks_for_no_more_than_the_installation_has() {
        let scope = Scope::repositories([&"acme/widgets".parse().unwrap()], ActionSet::of_mode(Mode::Prs));
        assert_eq!(
            narrowing(&scope, Some(&json!({"contents": "read", "issues": "write", "workflows": "write"}))),
            json!({"permissions": {"contents": "read", "issues": "write", "metadata": "read"}, "repositories": ["widgets"]})
        );
    }

    #[test]
    fn tokens_and_installations_are_bounded() {
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap();
        let app = App::new("1", &key.serialize_pem()).unwrap();
        for number in 0..5000 {
            let repo = format!("acme/r{number}").parse().unwrap();
            let scope = Scope::repositories([&repo], ActionSet::of_mode(Mode::Read));
            app.tokens.insert(scope, (Ok(Authorization::new("token").unwrap()), 0));
            app.installations.insert(number.to_string(), (Value::Null, 0));
        }
        for count in [app.tokens.len(), app.installations.len()] {
            assert!((3500..=4200).contains(&count), "{count}");
        }
    }
}
