//! Who is calling, and a GitHub App's installation tokens.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::world::{LIBRARY, Repo, World};
use super::{Reply, Request, items, text};

/// These have no well-known shape, so that only a proxy that knows them can spot them.
pub const TOKEN: &str = "held-by-the-proxy-5f0c1d9e7a";
/// As good as [`TOKEN`], for an agent with a token of its own.
pub const OWN_TOKEN: &str = "held-for-one-agent-83b6e2a4c1";

/// An installation token, and the request that narrowed it.
#[derive(Clone, Debug)]
pub struct Grant {
    pub token: String,
    pub asked: Value,
    pub expires: Timestamp,
}

pub enum Caller {
    Anonymous,
    Owner,
    Installation(Value),
}

impl Caller {
    pub fn sees(&self, repo: Repo) -> bool {
        repo == LIBRARY
            || match self {
                Self::Anonymous => false,
                Self::Owner => true,
                Self::Installation(asked) => {
                    let named = [items(&asked["repositories"]), items(&asked["repository_ids"])].concat();
                    named.is_empty()
                        || named.iter().any(|it| *it == repo.id || text(it).eq_ignore_ascii_case(repo.name))
                }
            }
    }
}

/// The token in `Authorization`, under any scheme.
pub fn token_of(request: &Request) -> Option<String> {
    match request.header("authorization")?.split_once(' ')? {
        ("Basic", encoded) => {
            let pair = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
            Some(pair.split_once(':')?.1.into())
        }
        (_, token) => Some(token.into()),
    }
}

impl World {
    /// Nothing, if the credential is bad.
    pub(super) fn caller(&self, request: &Request) -> Option<Caller> {
        match token_of(request).as_deref() {
            None => Some(Caller::Anonymous),
            Some(TOKEN | OWN_TOKEN) => Some(Caller::Owner),
            Some(token) => {
                let grant = self.grants.iter().find(|grant| grant.token == token)?;
                (Timestamp::now() < grant.expires).then(|| Caller::Installation(grant.asked.clone()))
            }
        }
    }
}

/// The endpoints that take an App's JWT. The App is installed on acme, with these permissions.
pub fn app_endpoint(world: &mut World, request: &Request, path: &[&str]) -> Option<Reply> {
    token_of(request).filter(|token| token.split('.').count() == 3)?;
    let permissions = json!({
        "actions": "write", "administration": "write", "checks": "write", "contents": "write",
        "deployments": "write", "discussions": "write", "issues": "write", "metadata": "read",
        "pull_requests": "write", "statuses": "write", "workflows": "write",
    });
    let installation = json!({"id": 77, "account": {"login": "acme"}, "permissions": permissions});
    Some(match path {
        ["app", "installations"] => Reply::of_json(200, json!([installation])),
        ["repos", "acme", _, "installation"] | ["orgs" | "users", "acme", "installation"] => {
            Reply::of_json(200, installation)
        }
        ["app", "installations", "77", "access_tokens"] => {
            let token = format!("installation-token-{:04}-c7d1e9", world.grants.len());
            let expires = Timestamp::now() + SignedDuration::from_secs(world.grant_seconds);
            world.grants.push(Grant { token: token.clone(), asked: request.json(), expires });
            Reply::of_json(201, json!({"token": token, "expires_at": format!("{expires:.0}")}))
        }
        _ => Reply::error(404, "Not Found"),
    })
}
