//! SIGHUP reloads, and SIGTERM drains.

use std::io::{ErrorKind, Read, Write};
use std::time::Duration;

use axum::body::Body;
use serde_json::json;

use crate::cases::{check, request};
use crate::relay::{Relay, next_text, pipe};
use crate::support::github::{OWN_TOKEN, token_of};
use crate::support::{Agent, Http, Signal, eventually};
use crate::{WIDGETS_API, rig, rig_with, routing, setup};

#[test]
fn a_reload_applies_to_connections_that_are_already_open() {
    let rig = rig();
    let open = |agent, http| rig.agent(agent).over(http).connect("api.github.com").unwrap();
    let mut moved = [open("read", Http::V1), open("read", Http::V2)];
    let mut shut_out = [open("issues", Http::V1), open("prs", Http::V2)];
    for connection in moved.iter_mut().chain(&mut shut_out) {
        connection.send(request("GET ~/issues")).unwrap().assert_ok();
    }
    rig.write("prs.secret", "a-new-password-0123456789");
    rig.reload(json!({"agents": {"read": {"repos": ["acme/design"]}, "issues": null}}));
    let design = request("GET /repos/acme/design/issues");
    eventually("the reload", || (rig.agent("read").send(design.clone()).status == 200).then_some(()));

    for connection in &mut moved {
        connection.send(design.clone()).unwrap().assert_ok();
        connection.send(request("GET ~/issues")).unwrap().assert_denied("repo-not-allowed");
    }
    for connection in &mut shut_out {
        connection.send(request("GET ~/issues")).unwrap().assert_denied("unauthenticated");
    }
    Agent::new(rig.process.proxy, "prs", "a-new-password-0123456789", rig.read("state/ca.pem"))
        .get(WIDGETS_API)
        .assert_ok();
}

#[test]
fn a_reload_reaches_documents_and_ids_that_were_judged_before() {
    let rig = rig_with(json!({"agents": {"read": {"read_repos": ["acme/secrets"]}}}));
    let (by_id, door) = (r#"query {node(id:"$secrets.Issue:1"){id}}"#, "widgets parent{description}");
    let agent = rig.agent("read");
    agent.send(request(by_id)).assert_ok();
    assert!(agent.send(request(door)).text().contains("acme/secrets"));
    rig.reload(json!({"agents": {"read": {"read_repos": null}}}));
    eventually("the reload", || agent.get("api.github.com/repos/acme/secrets").denied().map(drop));
    check(&rig, &format!("read repo-not-allowed {by_id}\nread allow {door}"));
}

#[test]
fn a_reload_takes_up_a_rotated_token() {
    let setup = setup();
    setup.write("github.token", "expired");
    let rig = setup.start(json!({"github": {"token": {"env": null, "file": "github.token"}}}));
    assert_eq!(rig.agent("read").get(WIDGETS_API).status, 401);
    rig.write("github.token", OWN_TOKEN);
    rig.process.signal(Signal::HUP);
    eventually("the reload", || (rig.agent("read").get(WIDGETS_API).status == 200).then_some(()));
    assert_eq!(token_of(&rig.github.forwarded().pop().unwrap()).as_deref(), Some(OWN_TOKEN));
}

#[test]
fn a_bad_file_leaves_the_whole_old_policy_in_force_and_says_why() {
    let rig = rig();
    for (mistake, told) in [
        (json!({"mode": "mrege"}), "mrege"),
        (json!({"mode": "prs", "secret": {"file": "absent"}}), "absent"),
    ] {
        rig.reload(json!({"agents": {"read": {"repos": ["acme/design"]}, "prs": mistake}}));
        eventually("the complaint", || rig.process.output().contains(told).then_some(()));
        check(
            &rig,
            "read allow GET ~/issues\nread repo-not-allowed GET /repos/acme/design\nprs allow GET ~/issues",
        );
    }
}

#[test]
fn sigterm_lets_requests_finish_and_logs_them() {
    let relay = Relay::start();
    let mut rig = rig_with(json!({"upstream": routing("codeload.github.com:443", &relay.server)}));
    let agent = rig.agent("read");
    // Idle connections must not hold the drain up.
    let silent = agent.tunnel("api.github.com:443").unwrap();
    let mut half_greeted = agent.tunnel("api.github.com:443").unwrap();
    half_greeted.write_all(b"\x16\x03\x01").unwrap();
    agent.get(WIDGETS_API).assert_ok();
    let (sender, body) = pipe();
    relay.answer_with(http::Response::new(body));
    let mut connection = agent.connect("codeload.github.com").unwrap();
    let download = connection.stream(request("GET codeload.github.com/acme/widgets/zip/main"), Body::empty());
    let mut download = Body::new(download.unwrap().into_body());

    rig.process.signal(Signal::TERM);
    let probe = rig.admin_request("GET", "/readyz");
    eventually("readiness to end", || {
        let reply = crate::support::Connection::direct(rig.process.admin)
            .ok()
            .and_then(|mut it| it.send(probe.clone()).ok());
        reply.is_none_or(|reply| reply.status == 503).then_some(())
    });
    for mut stalled in [silent, half_greeted] {
        // Less than the time that a handshake may take.
        stalled.set_read_timeout(Some(Duration::from_secs(10))).unwrap();
        let end = stalled.read(&mut [0]).map_err(|error| error.kind());
        assert!(matches!(end, Ok(0) | Err(ErrorKind::ConnectionReset)), "{end:?}");
    }
    sender.send("the rest");
    drop(sender);
    assert_eq!([next_text(&mut download), next_text(&mut download)], [Some("the rest".into()), None]);
    assert!(rig.process.wait().success());
    assert!(rig.audit().iter().any(|line| line["bytes_out"] == 8), "{:?}", rig.audit());
}

#[test]
fn a_reload_reaches_signed_urls_and_bodies_that_are_still_arriving() {
    let rig = rig();
    let agent = rig.agent("issues");
    let signed = agent.send(request("GET ~/actions/jobs/8/logs")).header("location").unwrap().to_owned();
    let (sender, body) = pipe();
    let mut connection = agent.connect("api.github.com").unwrap();
    sender.send(r#"{"title":"#);
    let posting =
        std::thread::spawn(move || connection.stream(request("POST ~/issues"), body).unwrap().status());
    agent.get(&signed).assert_ok();

    rig.reload(json!({"agents": {"issues": {"repos": ["acme/design"]}}}));
    eventually("the reload", || agent.get(WIDGETS_API).denied().map(drop));
    agent.get(&signed).assert_denied("repo-not-allowed");
    sender.send(r#""x"}"#);
    drop(sender);
    assert_eq!(posting.join().unwrap(), 403);
}

#[test]
fn a_reload_is_refused_if_an_admin_token_would_share_its_secret() {
    let rig = rig();
    for (file, other) in [("read.secret", "agents.read.secret"), ("state/admin.token", "admin.token and")] {
        rig.configure(json!({"admin": {"tokens": {"ann": {"secret": {"file": file}}}}}));
        let refused = rig.admin("POST", "/v1/reload", json!(null));
        assert!(refused.status >= 400 && refused.text().contains(other), "{refused:?}");
    }
}
