//! What every request goes through, and where it branches by destination.

use std::sync::Arc;

use http::request::Parts;
use http::uri::Authority;
use http::{Method, Request, Response, StatusCode, header};
use tower::ServiceExt;

use super::exchange::{Exchange, Logged};
use super::refusal::{self, Stop};
use super::{Session, headers, runtime, to_github, to_host};
use crate::config::HostPort;
use crate::policy::{Access, Action, Agent, Denial};
use crate::resolve::{Bound, Call};
use crate::upstream::Body;

pub async fn handle(session: Arc<Session>, request: Request<Body>) -> Response<Logged> {
    runtime::count_request();
    if let Err(unwritable) = session.proxy.appliance.audit.ready().await {
        return refusal::unrecorded(&unwritable.into());
    }
    let (head, mut body) = request.into_parts();
    // Each step's future holds its arguments twice, and all are copied when the request starts.
    let mut head = Box::new(head);
    let mut exchange = Exchange::new(session, &head);
    let upgrade = head.extensions.remove::<hyper::upgrade::OnUpgrade>();
    // A client that waits to be asked for its body must not be asked only to be refused.
    let waits_to_send = head.headers.remove(header::EXPECT).is_some();
    match (serve(&mut exchange, head, &mut body).await, upgrade) {
        (Ok(response), Some(upgrade)) if response.status() == StatusCode::SWITCHING_PROTOCOLS => {
            to_host::relay(exchange, upgrade, response)
        }
        (Ok(response), _) => exchange.answer(response),
        (Err(stop), _) => {
            let unread = if waits_to_send && exchange.bytes_in == 0 { Body::default() } else { body };
            Box::pin(refusal::refuse(exchange, stop, unread)).await
        }
    }
}

async fn serve(exchange: &mut Exchange, head: Box<Parts>, body: &mut Body) -> Result<Response<Body>, Stop> {
    let (live, session) = (exchange.live.clone(), exchange.session.clone());
    let identity = exchange.identify()?;
    let agent = &identity.agent;
    let target = session.target()?;
    headers::check_size(&head.headers)?;
    check_one_destination(&session, target, &head)?;
    let uri = exchange.uri.clone();
    let call = match live.api.host.bound(&target.host, target.port, session.is_tls, uri.path())? {
        Bound::AgentApi => {
            let request = Request::from_parts(*head, std::mem::take(body));
            return Box::pin(call_agent_api(exchange, agent, request)).await;
        }
        Bound::GitHub(site, path) => {
            Some(Call::new(site, &head.method, path, uri.query()).map(|call| (site, Box::new(call))))
        }
        Bound::Elsewhere => None,
    };
    match call {
        Some(Ok((site, call))) => to_github::serve(exchange, identity, site, call, head, body).await,
        unresolved => {
            match (session.proxy.signed_urls.find(exchange, agent, target, &head).await, unresolved) {
                (Some(link), _) => Box::pin(to_host::fetch_signed(exchange, agent, &link, *head, body)).await,
                (None, Some(Err(denial))) => Err(denial.into()),
                (None, _) => Box::pin(to_host::serve(exchange, agent, *head, body)).await,
            }
        }
    }
}

/// The CONNECT target, the TLS server name, and `Host` or `:authority` must all agree.
fn check_one_destination(session: &Session, target: &HostPort, head: &Parts) -> Result<(), Denial> {
    let default_port = if session.is_tls { 443 } else { 80 };
    let agrees = |named: &[u8]| {
        target.port == default_port && named == target.host.as_bytes()
            || Authority::try_from(named).is_ok_and(|named| {
                HostPort::from_authority(&named, Some(target.port)).as_ref() == Some(target)
            })
    };
    let hosts = head.headers.get_all(header::HOST).into_iter().map(|host| host.as_bytes());
    let mut names = hosts.chain(head.uri.authority().map(|named| named.as_str().as_bytes()));
    if session.names_another_server || head.method == Method::CONNECT || !names.all(agrees) {
        return Err(Denial::malformed(format!(
            "the connection is to {target}, and the request or its TLS names another host"
        )));
    }
    Ok(())
}

async fn call_agent_api(
    exchange: &mut Exchange,
    agent: &Arc<Agent>,
    mut request: Request<Body>,
) -> Result<Response<Body>, Stop> {
    exchange.accesses = vec![Access::without_repo(Action::AgentApi)];
    exchange.permit(agent).await?;
    headers::strip_hop_by_hop(request.headers_mut());
    request.extensions_mut().insert(agent.clone());
    let request = request.map(|body| exchange.metered(body));
    let api = &exchange.session.proxy.agent_api;
    // A long poll ends when its client goes.
    let call =
        tokio_util::task::AbortOnDropHandle::new(api.runtime.spawn(api.router.clone().oneshot(request)));
    let Ok(response) = call.await.map_err(|_| Stop::unavailable("the control plane has stopped", None))?;
    Ok(response.map(Body::boxed))
}
