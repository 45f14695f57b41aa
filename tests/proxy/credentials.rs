//! The real token goes upstream, and only there.

use serde_json::json;

use crate::cases::{check, request};
use crate::support::github::{HOSTS, OWN_TOKEN, TOKEN, token_of};
use crate::support::tls::{Authority, UPSTREAM_CA};
use crate::support::{Reply, Server, secret_of};
use crate::{rig, rig_with, routing, setup};

const FETCH: &str = "GET github.com/acme/widgets.git/info/refs?service=git-upload-pack";

#[test]
fn the_clients_credentials_are_replaced_on_githubs_hosts() {
    let rig = rig();
    for written in ["GET ~/issues", "widgets id", FETCH, "GET raw.githubusercontent.com/acme/widgets/main/a"]
    {
        let sent = request(written)
            .with_header("authorization", "Bearer smuggled")
            .with_header("cookie", "user_session=smuggled")
            .with_header("proxy-authorization", "Basic smuggled")
            .with_header("x-github-api-version", "2022-11-28");
        rig.agent("read").send(sent).assert_ok();
        let got = rig.github.forwarded().pop().unwrap();
        assert_eq!(token_of(&got).as_deref(), Some(TOKEN), "{written}");
        assert_eq!(got.header("x-github-api-version"), Some("2022-11-28"));
        let headers = format!("{:?}", got.headers.values().map(|value| value.to_str()).collect::<Vec<_>>());
        assert!(!headers.contains("smuggled") && !headers.contains(&secret_of("read")), "{headers}");
    }
}

#[test]
fn a_session_cookie_for_the_token_never_reaches_the_client() {
    let rig = rig();
    rig.github.script(|_| Some(Reply::of_json(200, json!({})).with_header("set-cookie", "user_session=1")));
    assert_eq!(rig.agent("read").send(request("GET ~/issues")).assert_ok().header("set-cookie"), None);
}

#[test]
fn an_agent_may_have_a_token_of_its_own() {
    let setup = setup();
    setup.write("own.token", format!("\u{feff}{OWN_TOKEN}\r\n"));
    let rig = setup.start(json!({"agents": {"prs": {"token": {"file": "own.token"}}}}));
    for (agent, token) in [("prs", OWN_TOKEN), ("read", TOKEN)] {
        rig.agent(agent).send(request("GET ~/issues")).assert_ok();
        assert_eq!(token_of(&rig.github.forwarded().pop().unwrap()).as_deref(), Some(token));
    }
}

#[test]
fn without_a_token_requests_go_anonymously() {
    let rig = rig_with(json!({"github": null, "agents": {"read": {"repos": ["oss/library"]}}}));
    check(&rig, "read allow GET /repos/oss/library/issues");
    assert_eq!(rig.github.forwarded()[0].header("authorization"), None);
}

#[test]
fn the_token_is_not_sent_to_a_server_that_cannot_prove_its_name() {
    for tls in [Authority::new("Stranger").server_config(&HOSTS), UPSTREAM_CA.server_config(&["models.test"])]
    {
        let impostor = Server::start(Some(tls), |_| async { Reply::new(200, "reached").into_response() });
        let rig = rig_with(json!({"upstream": routing("api.github.com:443", &impostor)}));
        let reply = rig.agent("read").send(request("GET ~/issues"));
        assert!(reply.status == 502 && reply.text().contains("certificate"), "{reply:?}");
        assert!(impostor.connections() > 0);
    }
}

#[test]
fn upstream_connections_are_reused() {
    let rig = rig();
    let agent = rig.agent("read");
    for _ in 0..20 {
        agent.send(request("GET ~/issues")).assert_ok();
    }
    // A request can come before the last one's connection is back in the pool.
    assert!(rig.github.connections() <= 10, "{} connections", rig.github.connections());
}
