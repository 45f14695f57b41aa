//! A request to GitHub: resolve, look up, decide, record, forward, screen.

use futures_util::FutureExt;
use http::request::Parts;
use http::{HeaderValue, Response, header};

use super::exchange::Exchange;
use super::refusal::Stop;
use super::{answer, contents, headers, intake};
use crate::appliance::Identity;
use crate::github::{Asker, Authorization};
use crate::inspect;
use crate::policy::{Action, Permit};
use crate::resolve::{Call, Context, Facts, Intake, Question, Screen, Site};
use crate::upstream::Body;

pub async fn serve(
    exchange: &mut Exchange,
    mut identity: Identity,
    site: Site,
    mut call: Box<Call<'_>>,
    mut head: Box<Parts>,
    body: &mut Body,
) -> Result<Response<Body>, Stop> {
    if site == Site::Copilot {
        headers::strip_credentials(&mut head.headers);
    } else {
        headers::keep_for_github(&mut head.headers)?;
    }
    if call.intake() == Intake::Discard {
        *body = Body::default();
    } else if call.intake() != Intake::Stream {
        exchange.bytes_in =
            Box::pin(intake::read(exchange, &mut call, site, &mut head.headers, body)).await? as u64;
        exchange.operation = exchange.live.scanner.blank_out(call.operation()).into_owned();
        exchange.push = call.push().cloned();
        identity = exchange.identify_again()?;
    }
    let facts = resolve(exchange, &identity, &call).await?;
    if exchange.accesses.iter().any(inspect::brings_commits) {
        contents::inspect(exchange, &identity, &facts, body).boxed().await?;
        identity = exchange.identify_again()?;
    }
    let permit = exchange.permit(&identity.agent).await?;
    if !permit.grants().is_empty() {
        // The token and the screen must let through what was granted.
        identity.agent = identity.agent.widened(&exchange.accesses);
    }

    // What GitHub shows to nobody in particular is public.
    let screen = match call.screen() {
        Screen::Rest if permit.anonymous() => Screen::Through,
        screen => screen,
    };
    drop(call);
    if matches!(screen, Screen::PushAdvertisement) {
        look_up_for_the_push(exchange, identity.clone());
    }
    answer::prepare(&screen, &mut head.headers);
    let response = forward(exchange, &permit, &identity, site, head, body).await?;
    answer::screen(exchange, &identity.agent, screen, response).await
}

/// Leaves the request's accesses in `exchange`, having looked up whatever they depend on.
async fn resolve(exchange: &mut Exchange, identity: &Identity, call: &Call<'_>) -> Result<Facts, Stop> {
    let agent = exchange.appliance().levers().widened(&identity.agent, exchange.time);
    let mut facts = Facts::default();
    loop {
        let (live, mut accesses) = (&exchange.live, Vec::new());
        let context = Context { agent: &agent, host: &live.api.host, secrets: &live.scanner, facts: &facts };
        let turn = exchange.session.share.turn_to_parse(exchange.bytes_in as usize).await;
        let questions =
            call.resolve(context, &mut accesses, |so_far| exchange.decide(&identity.agent, so_far));
        drop(turn);
        exchange.accesses = accesses;
        let questions = questions?;
        if questions.is_empty() {
            return Ok(facts);
        }
        let asker = Asker { agent: &agent, api: &exchange.live.api, credential: &identity.credential };
        exchange.session.proxy.appliance.look_ups.answer(asker, questions, &mut facts).boxed().await?;
    }
}

/// git asks for the refs just before it pushes, so the push's look-up can run meanwhile. If this fails, the push asks again.
fn look_up_for_the_push(exchange: &Exchange, identity: Identity) {
    let (appliance, api) = (exchange.session.proxy.appliance.clone(), exchange.live.api.clone());
    let questions =
        exchange.accesses.iter().filter_map(|access| access.repo.clone()).map(Question::Repository).collect();
    tokio::spawn(async move {
        let asker = Asker { agent: &identity.agent, api: &api, credential: &identity.credential };
        appliance.look_ups.ask_ahead(asker, questions).await
    });
}

async fn forward(
    exchange: &mut Exchange,
    permit: &Permit,
    identity: &Identity,
    site: Site,
    mut head: Box<Parts>,
    body: &mut Body,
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
    let request = headers::outgoing(*head, &route, exchange.metered(std::mem::take(body)))?;
    let mut response = live.api.upstream.send(&route, request).await?;
    headers::clean_github_answer(response.headers_mut());
    if !permit.anonymous() {
        identity.credential.observe(response.status());
        let is_counted = response.status() != http::StatusCode::NOT_MODIFIED;
        exchange.appliance().metrics.observe_quota(&identity.agent.name, response.headers(), is_counted);
    }
    exchange.github_request_id = response.headers().get("x-github-request-id").cloned();
    Ok(response)
}
