//! A request to GitHub: resolve, look up, decide, record, forward, screen.

use futures_util::FutureExt;
use http::request::Parts;
use http::{HeaderValue, Response, header};

use super::exchange::Exchange;
use super::refusal::Stop;
use super::{answer, headers, intake};
use crate::appliance::{Identity, Live};
use crate::github::{Asker, Authorization};
use crate::policy::{Action, Denial, Permit, Reason};
use crate::resolve::{Call, Context, Facts, Findings, Intake, Screen, Site};
use crate::upstream::Body;

/// An id gives an issue, which gives its labels: no catalog rule needs more rounds than this.
const MAX_ROUNDS: usize = 5;

pub async fn serve(
    exchange: &mut Exchange,
    site: Site,
    mut call: Call<'_>,
    mut head: Parts,
    body: &mut Body,
) -> Result<Response<Body>, Stop> {
    if site == Site::Copilot {
        headers::strip_credentials(&mut head.headers);
    } else {
        headers::keep_for_github(&mut head.headers)?;
    }
    exchange.bytes_in = intake::read(&mut call, site, &mut head.headers, body).await? as u64;
    exchange.operation = call.operation().to_owned();
    exchange.push = call.push().cloned();
    if !matches!(call.intake(), Intake::Discard | Intake::Stream) {
        // A client can be as slow with its body as it likes, and must not outwait a reload.
        exchange.live = exchange.appliance().live.load_full();
    }
    let live = exchange.live.clone();
    let identity = exchange.identify(&live)?;
    resolve(exchange, &live, identity, &call).await?;
    let permit = exchange.permit(&identity.agent).await?;

    // What GitHub shows to nobody in particular is public.
    let screen = match call.screen() {
        Screen::Rest if permit.anonymous() => Screen::Through,
        screen => screen,
    };
    answer::prepare(&screen, &mut head.headers);
    let response = forward(exchange, &permit, identity, site, head, std::mem::take(body)).await?;
    answer::screen(exchange, &identity.agent, screen, response).await
}

/// Leaves the request's accesses in `exchange`, having looked up whatever they depend on.
async fn resolve(
    exchange: &mut Exchange,
    live: &Live,
    identity: &Identity,
    call: &Call<'_>,
) -> Result<(), Stop> {
    let (agent, mut facts) = (&*identity.agent, Facts::default());
    for _ in 0..MAX_ROUNDS {
        let mut found =
            Findings::new(Context { agent, host: &live.api.host, secrets: &live.scanner, facts: &facts });
        let outcome = call.resolve(&mut found);
        let questions = found.questions;
        exchange.accesses = found.accesses;
        outcome?;
        if questions.is_empty() {
            return Ok(());
        }
        // No answer about a repository can lift these denials, so GitHub is spared the question.
        if questions.iter().all(|question| question.repo().is_some())
            && let Err(denial) = exchange.decide(agent)
            && matches!(denial.reason, Reason::RepoNotAllowed | Reason::ModeTooLow)
        {
            return Err(denial.into());
        }
        let asker = Asker { agent, api: &live.api, credential: &identity.credential };
        let session = exchange.session.clone();
        session.proxy.appliance.look_ups.answer(asker, questions, &mut facts).boxed().await?;
    }
    Err(Denial::unresolved("the request's targets could not be settled").into())
}

async fn forward(
    exchange: &mut Exchange,
    permit: &Permit,
    identity: &Identity,
    site: Site,
    mut head: Parts,
    body: Body,
) -> Result<Response<Body>, Stop> {
    let live = exchange.live.clone();
    let form: fn(&Authorization) -> &HeaderValue =
        if site == Site::Web { |token| &token.git } else { |token| &token.api };
    let authorization = if permit.anonymous() {
        None
    } else if exchange.accesses.iter().any(|access| access.action == Action::CopilotUse) {
        live.copilot.as_ref().map(|token| token.bearer.clone())
    } else {
        identity.credential.header(&live.api, &identity.agent, &exchange.accesses, form).await?
    };
    head.headers.extend(authorization.map(|value| (header::AUTHORIZATION, value)));
    let route = live.api.route(exchange.session.target()?.clone());
    let request = headers::outgoing(head, &route, exchange.metered(body))?;
    let mut response = live.api.upstream.send(&route, request).await?;
    headers::clean_github_answer(response.headers_mut());
    exchange.github_request_id = response.headers().get("x-github-request-id").cloned();
    Ok(response)
}
