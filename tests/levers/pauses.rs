//! Pauses, quarantines and budgets.

use std::io::{ErrorKind, Read, Write};

use axum::body::Body;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};

use crate::relay::{Relay, next_text, pipe};
use crate::support::tls::UPSTREAM_CA;
use crate::support::{Agent, Http, Reply, Request, Server, TlsStream, eventually, read_head};
use crate::{WIDGETS_API, assert_refused, comment, get, logged, post, repogate, rig, rig_with};

#[test]
fn each_pause_holds_its_own_writes_until_it_is_lifted_even_across_a_crash() {
    let mut rig = rig_with(json!({"agents": {"issues": {"repos": ["acme/widgets", "acme/design"]}}}));
    let allowed = |[issues, prs]: &[Agent; 2]| {
        issues.get(WIDGETS_API).assert_ok();
        [comment(issues, "widgets"), comment(issues, "design"), comment(prs, "widgets")]
            .map(|reply| reply.denied().inspect(|reason| assert_eq!(*reason, "paused")).is_none())
    };
    for (whose, expected) in [
        ("--all", [false, false, false]),
        ("--repo https://github.com/Acme/Widgets", [false, true, false]),
        ("--agent issues", [false, false, true]),
    ] {
        let open = ["issues", "prs"].map(|name| rig.agent(name));
        assert_eq!(allowed(&open), [true; 3]);
        assert!(repogate(&rig, &format!("pause {whose} --reason incident")).output.contains("incident"));
        assert_eq!(allowed(&open), expected, "{whose}");
        rig.restart();
        let open = ["issues", "prs"].map(|name| rig.agent(name));
        assert_eq!(allowed(&open), expected, "{whose}");
        assert!(repogate(&rig, &format!("resume {whose}")).assert_ok().output.contains("nothing"));
        assert_eq!(allowed(&open), [true; 3]);
    }
    assert_eq!(logged(&rig, "action=writes.*", "target"), ["", "", "acme/widgets", "acme/widgets"]);
}

#[test]
fn a_pause_must_say_whose_writes() {
    let rig = rig();
    for asked in [json!({}), json!({"all": true, "repo": "acme/widgets"})] {
        assert_refused(rig.admin("POST", "/v1/pause", asked), 422, "either");
    }
    assert_refused(rig.admin("POST", "/v1/agents/prz/quarantine", Value::Null), 404, "did you mean prs");
    post(&rig, "/v1/pause", json!({"repo": "acme/widgets"}));
    assert!(post(&rig, "/v1/resume", json!({"all": true}))["repos"]["acme/widgets"].is_object());
}

#[test]
fn a_quarantine_denies_everything_until_it_is_lifted_even_across_a_crash() {
    let mut rig = rig();
    let minted = post(&rig, "/v1/credentials", json!({"agent": "prs"}));
    assert!(repogate(&rig, "agent quarantine prs --reason leak").assert_ok().output.contains("leak"));
    for _ in 0..2 {
        let ca = rig.read("state/ca.pem");
        let sandbox = Agent::new(rig.process.proxy, "prs", minted["secret"].as_str().unwrap(), ca);
        for agent in [rig.agent("prs"), sandbox] {
            agent.get(WIDGETS_API).assert_denied("paused");
            agent.get("repogate.internal/v1/ready").assert_denied("paused");
        }
        rig.agent("read").get(WIDGETS_API).assert_ok();
        rig.restart();
    }
    post(&rig, "/v1/agents/prs/resume", Value::Null);
    assert_eq!(get(&rig, "/v1/pauses")["quarantined"]["prs"]["reason"], "leak");
    repogate(&rig, "agent unquarantine prs").assert_ok();
    rig.agent("prs").get(WIDGETS_API).assert_ok();
    assert_eq!(
        logged(&rig, "kind=admin&action=agent.*", "action"),
        ["agent.quarantined", "agent.unquarantined"]
    );
}

fn echoes(socket: &mut TlsStream) -> bool {
    match socket.write_all(b"\x81\x02hi").and_then(|()| socket.read_exact(&mut [0; 4])) {
        Err(error) if error.kind() == ErrorKind::WouldBlock => panic!("open, but silent"),
        outcome => outcome.is_ok(),
    }
}

#[test]
fn a_quarantine_closes_that_agents_streams_and_websockets() {
    let echo = Server::start(Some(UPSTREAM_CA.server_config(&["models.test"])), |request| async move {
        tokio::spawn(async move {
            let (mut from, mut to) =
                tokio::io::split(TokioIo::new(hyper::upgrade::on(request).await.unwrap()));
            tokio::io::copy(&mut from, &mut to).await
        });
        Reply::new(101, "")
            .with_header("connection", "upgrade")
            .with_header("upgrade", "websocket")
            .into_response()
    });
    let relay = Relay::start();
    let rig = rig_with(json!({
        "upstream": {"connect_to": {"models.test:443": echo.address, "github.com:443": relay.server.address}},
        "defaults": {"hosts": ["models.test"]},
    }));
    let [mut socket, mut bystander] = ["prs", "read"].map(|name| {
        let mut socket = rig.agent(name).raw("models.test");
        write!(
            socket,
            "GET / HTTP/1.1\r\nHost: models.test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
        )
        .unwrap();
        assert_eq!(read_head(&mut socket).unwrap().status, 101);
        assert!(echoes(&mut socket));
        socket
    });
    let streams = [Http::V1, Http::V2].map(|http| {
        let (feeder, body) = pipe();
        relay.answer_with(http::Response::new(body));
        feeder.send("first");
        let mut connection = rig.agent("prs").over(http).connect("github.com").unwrap();
        let download = Request::new("GET", "github.com/acme/widgets/archive/main.zip");
        let mut body = Body::new(connection.stream(download, Body::empty()).unwrap().into_body());
        assert_eq!(next_text(&mut body).unwrap(), "first");
        (feeder, body, connection)
    });

    post(&rig, "/v1/agents/prs/quarantine", Value::Null);
    eventually("the WebSocket to close", || (!echoes(&mut socket)).then_some(()));
    for (feeder, body, _connection) in streams {
        assert!(crate::support::run(axum::body::to_bytes(body, usize::MAX)).is_err());
        eventually("the download to be given up", || feeder.is_abandoned().then_some(()));
    }
    assert!(echoes(&mut bystander));
}

#[test]
fn an_agents_view_shows_what_it_has_used_of_its_budget() {
    let rig = rig_with(json!({"agents": {"issues": {"budget": {"requests": 10, "writes": 1}}}}));
    let agent = rig.agent("issues");
    agent.get(WIDGETS_API).assert_ok();
    comment(&agent, "widgets").assert_ok();
    let refused = comment(&agent, "widgets").assert_denied("rate-limited");
    assert_eq!((refused.status, refused.header("retry-after").is_some()), (429, true));
    let budget = &get(&rig, "/v1/agents/issues")["budget"];
    assert_eq!([&budget["requests"], &budget["used"]["requests"], &budget["used"]["writes"]], [10, 2, 1]);
    assert_eq!(get(&rig, "/v1/agents/read")["budget"], Value::Null);
    assert!(repogate(&rig, "agent show issues").output.contains("Writes used"));
}
