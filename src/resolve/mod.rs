//! A request becomes accesses, or facts to look up first. No I/O.
//!
//! [`Call::new`] reads the request line, [`Call::read`] the part of the body that must be judged,
//! and [`Call::resolve`] runs, again after each look-up, until it has no more questions.

pub mod catalog;
mod facts;
mod findings;
pub mod graphql;
mod json;
pub mod push;
mod rest;
mod rules;
mod search;
mod secrets;
mod site;
mod target;
mod web;

use std::sync::Arc;

use bytes::Bytes;
use http::Method;

pub use facts::{Facts, Object, Question};
pub use findings::Context;
pub use secrets::SecretScanner;
pub use site::{Bound, GitHubHost, Site};

use crate::policy::{Access, Action, Denial, Destination, Permit, Reason};
use findings::Findings;
use target::Target;

/// Where agents find the agent API. No such host exists; the proxy answers for it.
pub const AGENT_API_HOST: &str = "repogate.internal";

/// Copilot's model endpoints. Its MCP server and agents reach repositories unjudged, and are not here.
const COPILOT_PATHS: [&str; 5] =
    ["/models", "/chat/completions", "/responses", "/v1/messages", "/embeddings"];

/// The access that a request to another host makes.
pub fn host_access(name: &str, port: u16, is_tls: bool, method: &Method, path: &str) -> Access {
    let closing_slash = if path.ends_with('/') { "/" } else { "" };
    let path = Target::new(path, None).ok().map(|target| target.path().to_owned() + closing_slash);
    Access::to(Destination {
        name: name.to_owned(),
        port,
        method: Some(method.to_string()),
        path,
        plain: !is_tls,
    })
}

/// A request to GitHub.
pub struct Call<'r>(Protocol<'r>);

#[expect(clippy::large_enum_variant, reason = "REST is the common case, and is kept off the heap")]
enum Protocol<'r> {
    Rest(rest::Call<'r>),
    GraphQl(Option<graphql::Call>),
    Web(web::Call),
    Copilot,
}

/// How much of the request's body must be read before the verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intake {
    /// None, and none is forwarded.
    Discard,
    /// None: no verdict depends on it.
    Stream,
    /// All of it, as JSON.
    Json,
    /// Its start, which is scanned for secrets.
    Upload,
    /// Up to the end of a push's commands.
    Push,
}

/// What must be done to the answer.
#[derive(Clone)]
pub enum Screen {
    Through,
    /// Through, but a redirect opens its signed URL to the agent.
    Download,
    Rest,
    /// An account: its identity only.
    Identity,
    GraphQl(Arc<graphql::Analysis>),
    LfsBatch,
    /// The refs and capabilities that open a push.
    PushAdvertisement,
}

impl<'r> Call<'r> {
    pub fn new(site: Site, method: &Method, path: &'r str, query: Option<&'r str>) -> Result<Self, Denial> {
        let target = Target::new(path, query)?;
        Ok(Self(match site {
            Site::Api if target.path() == "/graphql" => {
                if method != Method::POST || query.is_some_and(|query| !query.is_empty()) {
                    return Err(Denial::malformed(
                        "send GraphQL as a POST with a JSON body and no query string",
                    ));
                }
                Protocol::GraphQl(None)
            }
            Site::Api | Site::Uploads => Protocol::Rest(rest::Call::new(method, target)?),
            Site::Web => Protocol::Web(web::Call::on_site(method, &target)?),
            Site::Files => Protocol::Web(web::Call::file(method, &target)?),
            Site::Copilot if COPILOT_PATHS.contains(&target.path()) => Protocol::Copilot,
            Site::Copilot => {
                let message = "only Copilot's model endpoints can be allowed; its MCP server and agents reach repositories unjudged";
                return Err(Denial::new(Reason::HostNotAllowed, message));
            }
            Site::Closed => {
                let message = "this host is GitHub's, and is open only at a signed URL that an allowed answer just gave this agent";
                return Err(Denial::new(Reason::HostNotAllowed, message));
            }
        }))
    }

    pub fn intake(&self) -> Intake {
        match &self.0 {
            Protocol::Rest(call) => call.intake(),
            Protocol::GraphQl(_) => Intake::Json,
            Protocol::Web(call) => call.intake(),
            Protocol::Copilot => Intake::Stream,
        }
    }

    /// Takes what [`Call::intake`] asked for, decoded, and gives the bytes to send in its place.
    pub fn read(&mut self, body: Bytes) -> Result<Bytes, Denial> {
        match &mut self.0 {
            Protocol::Rest(call) => call.read(&body)?,
            Protocol::Web(call) => call.read(&body)?,
            Protocol::GraphQl(slot) => {
                let (call, probed) = graphql::Call::new(body)?;
                *slot = Some(call);
                return Ok(probed);
            }
            Protocol::Copilot => {}
        }
        Ok(body)
    }

    /// Leaves in `accesses` what is known so far, and gives the questions that the rest depends on.
    /// With none, the accesses are complete. `judge` is the verdict on some accesses.
    pub fn resolve(
        &self,
        context: Context<'_>,
        accesses: &mut Vec<Access>,
        judge: impl FnOnce(&[Access]) -> Result<Permit, Denial>,
    ) -> Result<Vec<Question>, Denial> {
        let mut found = Findings::new(context);
        let outcome = self.find(&mut found);
        *accesses = found.accesses;
        outcome?;
        // No answer about a repository can lift these denials, so GitHub is spared the question.
        if (found.has_withheld || !found.questions.is_empty())
            && found.questions.iter().all(|question| question.repo().is_some())
            && let Err(denial) = judge(accesses)
            && matches!(denial.reason, Reason::RepoNotAllowed | Reason::ModeTooLow)
        {
            return Err(Denial { cut_short: true, ..denial });
        }
        Ok(found.questions)
    }

    fn find(&self, found: &mut Findings<'_>) -> Result<(), Denial> {
        match &self.0 {
            Protocol::Rest(call) => call.resolve(found),
            Protocol::GraphQl(Some(call)) => call.resolve(found),
            Protocol::GraphQl(None) => Err(Denial::malformed("a GraphQL request needs a body")),
            Protocol::Web(call) => call.resolve(found),
            Protocol::Copilot => {
                found.add(Access::without_repo(Action::CopilotUse));
                Ok(())
            }
        }
    }

    pub fn screen(&self) -> Screen {
        match &self.0 {
            Protocol::Rest(call) => call.screen(),
            Protocol::GraphQl(Some(call)) => call.screen(),
            Protocol::Web(call) => call.screen(),
            Protocol::GraphQl(None) | Protocol::Copilot => Screen::Through,
        }
    }

    /// The GraphQL operation's name, or else its root fields.
    pub fn operation(&self) -> &str {
        match &self.0 {
            Protocol::GraphQl(Some(call)) => call.operation(),
            _ => "",
        }
    }

    pub fn push(&self) -> Option<&push::Push> {
        match &self.0 {
            Protocol::Web(call) => call.push(),
            _ => None,
        }
    }
}
