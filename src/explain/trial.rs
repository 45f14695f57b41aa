//! Takes a supposed request the way that the proxy would, with a [`World`] in GitHub's place.

use std::sync::Arc;

use anyhow::{Context as _, anyhow, bail, ensure};
use http::{Method, Uri};

use super::judge::{Circumstances, Judged, changes_of};
use super::request::Request;
use super::world::{Fact, World};
use crate::config::{Config, HostPort};
use crate::inspect::brings_commits;
use crate::policy::{Access, Action, Agent, Denial};
use crate::resolve::{Bound, Call, Context, Facts, Intake, SecretScanner, host_access};
use crate::text::unknown_name;

/// The outer error is a fault in what was asked, such as a missing fact.
type Resolved = anyhow::Result<Result<(), Denial>>;

struct Trial<'t> {
    config: &'t Config,
    agent: &'t Arc<Agent>,
    request: &'t Request,
    world: &'t World,
    circumstances: Circumstances<'t>,
    facts: Vec<Fact>,
    accesses: Vec<Access>,
}

pub(super) fn judge(
    config: &Config,
    agent: &str,
    request: &Request,
    world: &World,
    circumstances: Circumstances<'_>,
) -> anyhow::Result<Judged> {
    let agents = &config.policy.agents;
    let agent = agents
        .get(agent)
        .ok_or_else(|| anyhow!(unknown_name("agent", agent, agents.keys().map(|name| &**name))))?;
    let mut trial =
        Trial { config, agent, request, world, circumstances, facts: Vec::new(), accesses: Vec::new() };
    let decide = |accesses: &[Access]| circumstances.decide(config, agent, accesses);
    let mut outcome =
        trial.route(&request.uri(&config.settings.github.host)?)?.and_then(|()| decide(&trial.accesses));
    // As in the proxy, commits are looked at only once the ref's move itself is allowed.
    if outcome.is_ok() {
        trial.add_commits()?;
        outcome = decide(&trial.accesses);
    }
    Ok(Judged { agent: Some(agent.clone()), facts: trial.facts, accesses: trial.accesses, outcome })
}

impl Trial<'_> {
    fn route(&mut self, uri: &Uri) -> Resolved {
        let (method, is_tls) = (&self.request.method, uri.scheme_str() == Some("https"));
        let target = uri
            .authority()
            .and_then(|named| HostPort::from_authority(named, Some(if is_tls { 443 } else { 80 })));
        let HostPort { host, port } = target.context("the URL names no host")?;
        self.accesses.push(match self.config.settings.github.host.bound(&host, port, is_tls, uri.path()) {
            Err(denial) => return Ok(Err(denial)),
            Ok(Bound::AgentApi) => Access::without_repo(Action::AgentApi),
            Ok(Bound::Elsewhere) if method == Method::CONNECT => Access::host(&host, port),
            Ok(Bound::Elsewhere) => host_access(&host, port, is_tls, method, uri.path()),
            Ok(Bound::GitHub(..)) if method == Method::CONNECT => {
                bail!("{host} is GitHub's, where the requests within a connection are judged; write one of those")
            }
            Ok(Bound::GitHub(site, path)) => {
                return match Call::new(site, method, path, uri.query()).and_then(|call| self.with_body(call)) {
                    Ok(call) => self.resolve(&call, path.contains("/issues/")),
                    Err(denial) => Ok(Err(denial)),
                };
            }
        });
        Ok(Ok(()))
    }

    fn with_body<'r>(&self, mut call: Call<'r>) -> Result<Call<'r>, Denial> {
        if !matches!(call.intake(), Intake::Discard | Intake::Stream) {
            call.read(self.request.body.clone().into())?;
        }
        Ok(call)
    }

    /// Answers the call's questions until it has none.
    fn resolve(&mut self, call: &Call<'_>, on_issue_route: bool) -> Resolved {
        let (agent, settings) = (self.circumstances.widened(self.agent), &self.config.settings);
        let secrets = SecretScanner::default().exempting(&settings.secret_exempt_paths);
        let mut facts = Facts::default();
        loop {
            let context =
                Context { agent: &agent, host: &settings.github.host, secrets: &secrets, facts: &facts };
            let decide = |so_far: &[Access]| self.circumstances.decide(self.config, self.agent, so_far);
            let questions = match call.resolve(context, &mut self.accesses, decide) {
                Ok(questions) if !questions.is_empty() => questions,
                done => return Ok(done.map(drop)),
            };
            for question in questions {
                let (object, fact) = self.world.answer(&question, on_issue_route)?;
                facts.insert(question, object.map(Into::into));
                self.facts.push(fact);
            }
        }
    }

    /// Stands in for inspecting: the request itself says what its commits change, and which moves are forced.
    fn add_commits(&mut self) -> anyhow::Result<()> {
        let files = &self.request.files;
        let moves: Vec<_> = self.accesses.iter().filter(|access| brings_commits(access)).cloned().collect();
        if moves.is_empty() {
            ensure!(files.is_empty(), "files are given, but this request points no ref at new commits");
            return Ok(());
        }
        let text = format!("the new commits hold no secret, and change the files {files:?}");
        self.facts.push(Fact { text, is_given: !files.is_empty() });
        self.accesses.extend(changes_of(self.config, &moves, files.iter().map(String::as_str)));
        let is_forced = |access: &Access| {
            access
                .ref_change()
                .is_some_and(|change| change.branch().is_some() && self.request.forces(&change.name))
        };
        self.accesses.extend(
            moves.into_iter().filter(is_forced).map(|access| Access { action: Action::RefForce, ..access }),
        );
        Ok(())
    }
}
