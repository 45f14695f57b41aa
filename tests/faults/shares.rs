//! Connections and buffered bytes, for one agent and for all.

use std::io::Write;

use serde_json::json;

use crate::cases::request;
use crate::machine::capped;
use crate::support::{Reply, Rig, TlsStream, eventually};
use crate::{assert_serving, setup};

#[track_caller]
fn assert_busy(reply: Reply, key: &str) {
    let reply = reply.assert_denied("rate-limited");
    assert!(
        reply.text().contains(&format!("`limits.{key}`")) && reply.header("retry-after").is_some(),
        "{reply:?}"
    );
}

#[test]
fn connections() {
    capped(setup().start(json!({"limits": {"connections": 5, "connections_per_agent": 3}})), |rig| {
        let open = |name| rig.agent(name).tunnel("api.github.com:443");
        let mut held: Vec<_> = (0..3).map(|_| open("read").unwrap()).collect();
        assert_busy(open("read").unwrap_err(), "connections_per_agent");
        held.extend((0..2).map(|_| open("prs").unwrap()));
        assert_busy(open("prs").unwrap_err(), "connections");
        drop(held);
        // Every place comes back, those of the refused included.
        eventually("the places", || {
            ["read", "read", "read", "prs", "prs"].map(open).iter().all(Result::is_ok).then_some(())
        });
        // A reload changes the limits.
        rig.configure(json!({"limits": null}));
        rig.admin("POST", "/v1/reload", json!(null)).assert_ok();
    });
}

/// A request that stops after this many bytes of its body.
fn holding(rig: &Rig, agent: &str, bytes: usize) -> TlsStream {
    let mut tls = rig.agent(agent).raw("api.github.com");
    let (length, start) = (bytes + 1, " ".repeat(bytes));
    write!(tls, "POST /graphql HTTP/1.1\r\nHost: api.github.com\r\nContent-Length: {length}\r\n\r\n{start}")
        .unwrap();
    tls.flush().unwrap();
    tls
}

fn post(rig: &Rig, agent: &str, bytes: usize) -> Reply {
    rig.agent(agent).send(request("POST ~/issues").with_body(" ".repeat(bytes) + r#"{"title":"x"}"#))
}

/// Holds bytes until a request of `bytes` more is refused. Either may come first and win, so both are repeated.
fn refused_beside(rig: &Rig, holder: &str, agent: &str, bytes: usize) -> Reply {
    eventually("a refusal", || {
        let _held = holding(rig, holder, bytes);
        std::thread::sleep(std::time::Duration::from_millis(100));
        Some(post(rig, agent, bytes)).filter(|reply| reply.denied().is_some())
    })
}

#[test]
fn buffered_bytes() {
    for (limits, holder, key) in [
        (json!({"buffered_mb_per_agent": 1}), "issues", "buffered_mb_per_agent"),
        (json!({"buffered_mb": 1}), "prs", "buffered_mb"),
    ] {
        capped(setup().start(json!({"limits": limits})), |rig| {
            assert_busy(refused_beside(rig, holder, "issues", 600_000), key);
            eventually("the bytes to come back", || {
                post(rig, "issues", 900_000).denied().is_none().then_some(())
            });
        });
    }
}

#[test]
fn one_agents_bytes_leave_the_others_theirs() {
    let rig = setup().start(json!({"limits": {"buffered_mb_per_agent": 1}}));
    let _held = holding(&rig, "prs", 1_000_000);
    post(&rig, "issues", 900_000).assert_ok();
    assert_serving(&rig);
}
