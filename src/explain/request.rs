//! A request as people write it, sent through the proxy's resolver with no network.

use std::fmt;

use anyhow::{Context as _, anyhow, bail, ensure};
use http::{Method, Uri};
use serde_json::{Value, json};

use super::judge::{Circumstances, Judged};
use super::world::World;
use crate::config::{Config, HostPort};
use crate::policy::{Access, Action, Agent, Denial, RepoName};
use crate::resolve::AGENT_API_HOST;
use crate::resolve::{Call, Context, Facts, GitHubHost, Intake, SecretScanner, host_access};
use crate::text::{clipped, unknown_name};

const VERBS: [&str; 12] = [
    "get", "head", "post", "put", "patch", "delete", "options", "connect", "graphql", "push", "fetch",
    "clone",
];

/// One of `METHOD /rest/path`, `METHOD URL`, `CONNECT HOST:PORT`, `graphql DOCUMENT`,
/// `push REPO REF...` and `fetch REPO`.
#[derive(Clone, Debug)]
pub struct Request {
    written: String,
    method: Method,
    place: Place,
    body: Vec<u8>,
}

/// GitHub's own URLs depend on `github.host`.
#[derive(Clone, Debug)]
enum Place {
    Rest(String),
    GraphQl,
    Git(RepoName, &'static str),
    Url(String),
}

impl Request {
    /// `body` is sent as JSON, or as it is if it is a string. For GraphQL it holds the variables.
    pub fn new(written: &str, body: Option<&Value>) -> anyhow::Result<Self> {
        let written = written.trim();
        let (verb, rest) = written.split_once(char::is_whitespace).unwrap_or((written, ""));
        let (verb, rest) = match verb {
            _ if verb.starts_with('/') || verb.contains("://") => ("get".to_owned(), written),
            _ => (verb.to_lowercase(), rest.trim()),
        };
        ensure!(VERBS.contains(&&*verb), unknown_name("kind of request", &verb, VERBS));
        ensure!(
            !rest.is_empty(),
            "`{verb}` needs something to act on, as in `GET /repos/OWNER/NAME` or `push OWNER/NAME BRANCH`"
        );
        let takes_body = matches!(&*verb, "post" | "put" | "patch" | "delete" | "graphql");
        ensure!(takes_body || body.is_none(), "`{verb}` takes no body");
        let (method, place, body) = match &*verb {
            "graphql" => {
                (Method::POST, Place::GraphQl, json!({"query": rest, "variables": body}).to_string())
            }
            "fetch" | "clone" => (Method::POST, Place::Git(repo(rest)?, "git-upload-pack"), String::new()),
            "push" => {
                let (name, refs) =
                    rest.split_once(char::is_whitespace).context("write `push OWNER/NAME BRANCH...`")?;
                (Method::POST, Place::Git(repo(name)?, "git-receive-pack"), push_commands(refs)?)
            }
            _ => {
                let body = body.map(|body| body.as_str().map_or_else(|| body.to_string(), String::from));
                (verb.to_uppercase().parse()?, place(&verb, rest)?, body.unwrap_or_default())
            }
        };
        let written = written.split_whitespace().collect::<Vec<_>>().join(" ");
        Ok(Self { written, method, place, body: body.into_bytes() })
    }

    pub(super) fn judge(
        &self,
        config: &Config,
        agent: &str,
        world: &World,
        circumstances: Circumstances<'_>,
    ) -> anyhow::Result<Judged> {
        let agents = &config.policy.agents;
        let agent = agents
            .get(agent)
            .ok_or_else(|| anyhow!(unknown_name("agent", agent, agents.keys().map(|name| &**name))))?;
        let github = &config.settings.github.host;
        let uri = self.uri(github)?;
        let is_tls = uri.scheme_str() == Some("https");
        let target = uri
            .authority()
            .and_then(|named| HostPort::from_authority(named, Some(if is_tls { 443 } else { 80 })));
        let HostPort { host, port } = target.with_context(|| format!("{uri} names no host"))?;

        let mut judged = Judged {
            agent: Some(agent.clone()),
            facts: Vec::new(),
            accesses: Vec::new(),
            outcome: Err(Denial::unresolved("")),
        };
        let mut resolved = Ok(());
        match github.locate(&host, uri.path()) {
            _ if host == AGENT_API_HOST => judged.accesses.push(Access::without_repo(Action::AgentApi)),
            None if self.method == Method::CONNECT => judged.accesses.push(Access::host(&host, port)),
            None => judged.accesses.push(host_access(&host, port, is_tls, &self.method, uri.path())),
            Some(_) if self.method == Method::CONNECT || !is_tls || port != 443 => {
                bail!(
                    "{host} is GitHub's, where only requests over https on port 443 are judged; write one of those"
                )
            }
            Some((site, path)) => {
                let trial =
                    Trial { config, agent, world, circumstances, on_issue_route: path.contains("/issues/") };
                resolved = match Call::new(site, &self.method, path, uri.query())
                    .and_then(|call| self.read_into(call))
                {
                    Ok(call) => trial.resolve(&call, &mut judged)?,
                    Err(denial) => Err(denial),
                };
            }
        }
        judged.outcome = resolved.and_then(|()| circumstances.decide(config, agent, &judged.accesses));
        Ok(judged)
    }

    fn uri(&self, github: &GitHubHost) -> anyhow::Result<Uri> {
        let url = match &self.place {
            Place::Rest(path) if path == "/graphql" => {
                format!("https://{}{}", github.api_host(), github.graphql_path())
            }
            Place::Rest(path) => format!("https://{}{}{path}", github.api_host(), github.rest_prefix()),
            Place::GraphQl => format!("https://{}{}", github.api_host(), github.graphql_path()),
            Place::Git(repo, service) => format!("https://{}/{repo}.git/{service}", github.name()),
            Place::Url(url) => url.clone(),
        };
        url.parse().with_context(|| {
            format!("{:?} is not a URL; percent-encode spaces and the like", clipped(&url, 200))
        })
    }

    fn read_into<'r>(&self, mut call: Call<'r>) -> Result<Call<'r>, Denial> {
        if !matches!(call.intake(), Intake::Discard | Intake::Stream) {
            call.read(self.body.clone().into())?;
        }
        Ok(call)
    }
}

struct Trial<'t> {
    config: &'t Config,
    agent: &'t std::sync::Arc<Agent>,
    world: &'t World,
    circumstances: Circumstances<'t>,
    on_issue_route: bool,
}

impl Trial<'_> {
    /// Answers the call's questions from the world until it has none. The outer error is a missing fact.
    fn resolve(&self, call: &Call<'_>, judged: &mut Judged) -> anyhow::Result<Result<(), Denial>> {
        let (agent, host) = (self.circumstances.widened(self.agent), &self.config.settings.github.host);
        let (secrets, mut facts) = (SecretScanner::default(), Facts::default());
        loop {
            let context = Context { agent: &agent, host, secrets: &secrets, facts: &facts };
            let decide = |so_far: &[Access]| self.circumstances.decide(self.config, self.agent, so_far);
            let questions = match call.resolve(context, &mut judged.accesses, decide) {
                Ok(questions) if !questions.is_empty() => questions,
                done => return Ok(done.map(drop)),
            };
            for question in questions {
                let (object, fact) = self.world.answer(&question, self.on_issue_route)?;
                facts.insert(question, object.map(Into::into));
                judged.facts.push(fact);
            }
        }
    }
}

fn repo(typed: &str) -> anyhow::Result<RepoName> {
    typed.parse().map_err(anyhow::Error::msg)
}

fn place(verb: &str, target: &str) -> anyhow::Result<Place> {
    let first_segment = target.split(['/', '?']).next().unwrap_or_default();
    Ok(match target.split_once("://").filter(|_| first_segment.ends_with(':')) {
        Some((scheme, rest)) => {
            let scheme = scheme.to_lowercase();
            ensure!(
                matches!(&*scheme, "http" | "https"),
                "only http and https go through the proxy, not {scheme}"
            );
            Place::Url(format!("{scheme}://{rest}"))
        }
        None if verb == "connect" || first_segment.contains(['.', ':']) => {
            Place::Url(format!("https://{target}"))
        }
        // As with `gh api`, the first slash may be left out.
        None => Place::Rest(format!("/{}", target.strip_prefix('/').unwrap_or(target))),
    })
}

/// What git sends for these refspecs: `BRANCH`, `refs/tags/v1`, `HEAD:BRANCH`, or `:BRANCH` to delete.
fn push_commands(refspecs: &str) -> anyhow::Result<String> {
    let mut commands = String::new();
    for refspec in refspecs.split_whitespace() {
        ensure!(!refspec.starts_with('-'), "a push takes refs, not {refspec}; write :BRANCH to delete one");
        let name = refspec.rsplit(':').next().unwrap_or_default().trim_start_matches('+');
        let prefix = if name.starts_with("refs/") { "" } else { "refs/heads/" };
        let new = if refspec.starts_with(':') { "0" } else { "2" };
        let command = format!("{} {} {prefix}{name}", "1".repeat(40), new.repeat(40));
        let length = u16::try_from(command.len() + 4).context("a ref's name is too long")?;
        commands += &format!("{length:04x}{command}");
    }
    Ok(commands + "0000")
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&SecretScanner::default().blank_out(&self.written))
    }
}
