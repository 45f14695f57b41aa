//! One agent, a GitHub that answers every look-up, and the proxy's way from a request to its verdict.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use http::{Method, Uri};
use jiff::Timestamp;
use repogate::config::Config;
use repogate::policy::{Access, Agent, Denial, Gate, Levers, Permit, Policy, RepoName, decide};
use repogate::resolve::{Call, Context, Facts, Intake, Object, Question, Screen, SecretScanner};

pub const WRITABLE: &str = "acme/widgets";
pub const READABLE: [&str; 2] = [WRITABLE, "acme/design"];
pub const FOREIGN: &str = "acme/secret";

static CONFIG: LazyLock<Config> = LazyLock::new(|| {
    let agent = "{secret: {env: S}, mode: maintain, repos: [acme/widgets], read_repos: [acme/design]}";
    Config::parse(&format!("agents: {{worker: {agent}}}"), Path::new(".")).unwrap()
});
static SCANNER: LazyLock<SecretScanner> = LazyLock::new(SecretScanner::default);

pub fn agent() -> &'static Agent {
    &CONFIG.policy.agents["worker"]
}

pub fn verdict(policy: &Policy, agent: &Agent, accesses: &[Access]) -> Result<Permit, Denial> {
    decide(policy, agent, accesses, &Gate::default(), &Levers::default(), Timestamp::UNIX_EPOCH)
}

/// A request that has been resolved in full.
pub struct Resolved {
    pub accesses: Vec<Access>,
    pub sent: Bytes,
    pub screen: Screen,
}

impl Resolved {
    pub fn is_allowed(&self) -> bool {
        verdict(&CONFIG.policy, agent(), &self.accesses).is_ok()
    }

    pub fn repos(&self) -> Vec<&str> {
        self.accesses.iter().filter_map(|access| Some(access.repo.as_ref()?.as_str())).collect()
    }
}

pub fn resolve(method: &Method, url: &Uri, body: &[u8]) -> Result<Resolved, Denial> {
    let host = &CONFIG.settings.github.host;
    let (site, path) = host
        .locate(url.host().unwrap_or_default(), url.path())
        .ok_or_else(|| Denial::unresolved("the host is not GitHub's"))?;
    let mut call = Call::new(site, method, path, url.query())?;
    let sent = match call.intake() {
        Intake::Discard => Bytes::new(),
        Intake::Stream => Bytes::copy_from_slice(body),
        Intake::Json | Intake::Upload | Intake::Push => call.read(Bytes::copy_from_slice(body))?,
    };
    let (mut facts, mut accesses) = (Facts::default(), Vec::new());
    loop {
        let context = Context { agent: agent(), host, secrets: &SCANNER, facts: &facts };
        let questions =
            call.resolve(context, &mut accesses, |so_far| verdict(&CONFIG.policy, agent(), so_far))?;
        if questions.is_empty() {
            return Ok(Resolved { accesses, sent, screen: call.screen() });
        }
        for question in questions {
            let answer = look_up(&question).map(Arc::new);
            assert!(facts.insert(question, answer).is_none(), "a question was asked twice");
        }
    }
}

pub fn graphql(body: &serde_json::Value) -> Result<Resolved, Denial> {
    resolve(&Method::POST, &Uri::from_static("https://api.github.com/graphql"), body.to_string().as_bytes())
}

/// A node's id is `TYPE:OWNER/NAME`. Only the writable repository has the number 1.
fn look_up(question: &Question) -> Option<Object> {
    let (kind, repo) = match question {
        Question::Node(id) => id.split_once(':')?,
        Question::RepositoryId(id) => ("Repository", if *id == 1 { WRITABLE } else { FOREIGN }),
        other => ("Issue", other.repo()?.as_str()),
    };
    Some(Object {
        kind: kind.into(),
        repo: Some(RepoName::exact(repo)?),
        name: Some("refs/heads/agent/x".into()),
        number: Some(1),
        default_branch: Some("main".into()),
        ..Object::default()
    })
}
