//! Hosts that are not GitHub's: denied unless listed, and otherwise relayed as they are.

use std::io::{Read, Write};

use axum::body::Body;
use http_body_util::BodyExt;
use hyper_util::rt::TokioIo;
use serde_json::json;

use crate::cases::check;
use crate::relay::{Relay, next_text, pipe};
use crate::support::tls::UPSTREAM_CA;
use crate::support::{Agent, Http, Reply, Request, Rig, Server, eventually, read_head, run};
use crate::{WIDGETS_API, rig_with, routing};

fn rig_before(target: &str, server: &Server) -> Rig {
    rig_with(json!({"upstream": routing(target, server), "agents": {"read": {"hosts": ["models.test"]}}}))
}

/// Answers with the request's target and headers.
pub fn mirror(names: Option<&[&str]>) -> Server {
    Server::start(names.map(|names| UPSTREAM_CA.server_config(names)), |request| async move {
        Reply::new(200, format!("{} {:?}", request.uri(), request.headers())).into_response()
    })
}

pub fn plain_get(agent: &Agent, host: &str) -> Reply {
    let (mut stream, credentials) = (agent.dial(), agent.credentials());
    write!(
        stream,
        "GET http://{host}/a?b HTTP/1.1\r\nHost: {host}\r\nProxy-Authorization: {credentials}\r\n\r\n"
    )
    .unwrap();
    read_head(&mut stream).unwrap()
}

#[test]
fn only_listed_hosts_are_reached_and_with_the_clients_own_credentials() {
    let rig = rig_with(json!({"agents": {"read": {"hosts": ["models.test", "*.crates.test"]}}}));
    check(
        &rig,
        "read   host-not-allowed GET unlisted.test/
         read   host-not-allowed GET crates.test/
         issues host-not-allowed GET models.test/
         read   allow            GET static.crates.test/a/../b?x=1&x=2
         read   allow            POST models.test/v1/messages +Authorization:own-key +Cookie:a=1 not JSON",
    );
    let got = &rig.github.forwarded()[0];
    assert_eq!([got.header("authorization"), got.header("cookie")], [Some("own-key"), Some("a=1")]);
    assert_eq!(got.body, "not JSON");
    assert!(rig.agent("read").get("unlisted.test/").text().contains("agents.read.hosts"));
}

#[test]
fn plain_http_is_judged_and_relayed_without_the_proxys_password() {
    let origin = mirror(None);
    let rig = rig_before("models.test:80", &origin);
    plain_get(&rig.agent("issues"), "models.test").assert_denied("host-not-allowed");
    let seen = plain_get(&rig.agent("read"), "models.test").assert_ok().text();
    assert!(seen.starts_with("/a?b ") && !seen.contains("authorization"), "{seen}");
}

#[test]
fn events_arrive_one_by_one() {
    let relay = Relay::start();
    let rig = rig_before("models.test:443", &relay.server);
    for http in [Http::V1, Http::V2] {
        let (sender, body) = pipe();
        relay.answer_with(
            http::Response::builder().header("content-type", "text/event-stream").body(body).unwrap(),
        );
        let mut connection = rig.agent("read").over(http).connect("models.test").unwrap();
        let mut events = Body::new(
            connection.stream(Request::new("POST", "models.test/"), "{}".into()).unwrap().into_body(),
        );
        for event in ["data: one\n\n", "data: two\n\n"] {
            sender.send(event);
            assert_eq!(next_text(&mut events).as_deref(), Some(event));
        }
    }
}

#[test]
fn http2_reaches_the_host_with_trailers_as_grpc_needs() {
    let relay = Relay::start();
    let rig = rig_before("models.test:443", &relay.server);
    let (sender, body) = pipe();
    sender.send("message");
    sender.end_with(Reply::new(200, "").with_header("grpc-status", "0").headers);
    relay.answer_with(http::Response::new(body));
    let call = Request::new("POST", "models.test/Service/Call")
        .with_header("te", "trailers")
        .with_header("content-type", "application/grpc");
    let answer =
        rig.agent("read").over(Http::V2).connect("models.test").unwrap().stream(call, "x".into()).unwrap();
    assert_eq!(run(answer.into_body().collect()).unwrap().trailers().unwrap()["grpc-status"], "0");
    let got = relay.next_request();
    assert_eq!((got.version(), got.headers()["te"].to_str().unwrap()), (http::Version::HTTP_2, "trailers"));
}

#[test]
fn a_websocket_is_relayed_both_ways_until_a_reload_takes_its_host_away() {
    let origin = Server::start(Some(UPSTREAM_CA.server_config(&["models.test"])), |request| async move {
        let key = request.headers()["sec-websocket-key"].to_str().unwrap().to_owned();
        tokio::spawn(async move {
            let (mut from, mut to) =
                tokio::io::split(TokioIo::new(hyper::upgrade::on(request).await.unwrap()));
            tokio::io::copy(&mut from, &mut to).await
        });
        let switching =
            Reply::new(101, "").with_header("connection", "upgrade").with_header("upgrade", "websocket");
        switching.with_header("sec-websocket-accept", &key).into_response()
    });
    let rig = rig_before("models.test:443", &origin);
    let mut tls = rig.agent("read").raw("models.test");
    write!(
        tls,
        "GET /live HTTP/1.1\r\nHost: models.test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
         Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: a2V5\r\n\r\n"
    )
    .unwrap();
    let head = read_head(&mut tls).unwrap();
    assert_eq!(
        (head.status, head.header("upgrade"), head.header("sec-websocket-accept")),
        (101, Some("websocket"), Some("a2V5"))
    );
    let mut echoes = |frame: &[u8; 5]| {
        let mut echo = [0; 5];
        tls.write_all(frame).and_then(|()| tls.read_exact(&mut echo)).is_ok() && echo == *frame
    };
    assert!(echoes(b"\x81\x03one") && echoes(b"\x81\x03two"));

    rig.reload(json!({"agents": {"read": {"repos": ["acme/design"]}}}));
    eventually("the reload", || rig.agent("read").get(WIDGETS_API).denied().map(drop));
    assert!(echoes(b"\x81\x03yes"), "a reload that leaves the host cut the socket");
    rig.reload(json!({"agents": {"read": {"hosts": null}}}));
    eventually("the socket to close", || (!echoes(b"\x81\x03end")).then_some(()));
}

#[test]
fn a_loopback_address_is_reached_only_by_a_host_marked_private() {
    let (secure, plain) = (mirror(Some(&["localhost", "127.0.0.1"])), mirror(None));
    let hosts =
        |server: &Server| ["localhost", "127.0.0.1"].map(|name| format!("{name}:{}", server.address.port()));
    let all = [hosts(&secure), hosts(&plain)].concat();
    let private: Vec<_> = all.iter().map(|host| json!({"host": host, "private": true})).collect();
    let rig = rig_with(json!({"agents": {"read": {"hosts": all}, "issues": {"hosts": private}}}));
    let fetch_all = |agent: Agent| {
        [hosts(&secure).map(|host| agent.get(&host)), hosts(&plain).map(|host| plain_get(&agent, &host))]
            .concat()
    };
    let refused = || {
        fetch_all(rig.agent("read")).into_iter().for_each(|it| drop(it.assert_denied("address-not-allowed")))
    };
    refused();
    assert_eq!(secure.connections() + plain.connections(), 0);
    fetch_all(rig.agent("issues")).into_iter().for_each(|reply| drop(reply.assert_ok()));
    // Nor through a connection that the other agent left in the pool.
    refused();
}

#[test]
fn a_host_that_speaks_no_tls_is_a_502() {
    let origin = mirror(None);
    let rig = rig_before("models.test:443", &origin);
    let reply = rig.agent("read").get("models.test/");
    assert!(
        reply.status == 502 && reply.denied().is_none() && reply.text().contains("models.test"),
        "{reply:?}"
    );
}
