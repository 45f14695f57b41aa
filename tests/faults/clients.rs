//! Clients that stall or vanish, at each stage of a request.

use std::io::Write;

use crate::cases::packet;
use crate::machine::open_sockets;
use crate::support::github::world::OID;
use crate::support::{Rig, WIDGETS, eventually};
use crate::{assert_serving, rig};

/// Connections that have gone silent, each at another point.
pub fn stalled(rig: &Rig) -> Vec<(&'static str, Box<dyn Stream>)> {
    let agent = rig.agent("prs");
    let post = |host: &str, path: &str, start: &str| {
        let head = format!("POST {path} HTTP/1.1\r\nHost: {host}\r\nContent-Length: 9999\r\n\r\n");
        after(agent.raw(host), head + start)
    };
    let commands = packet(&format!("{} {OID} refs/heads/agent/cut\0report-status", "0".repeat(40)));
    let tunnel = || agent.tunnel("api.github.com:443").unwrap();
    vec![
        ("before CONNECT", after(agent.dial(), "")),
        ("in what may be HTTP/2's preface", after(agent.dial(), "P")),
        ("in CONNECT", after(agent.dial(), "CONNECT api.github.com:443 HTTP/1.1\r\n")),
        ("before TLS", after(tunnel(), "")),
        ("in the TLS handshake", after(tunnel(), b"\x16\x03\x01\x02\x00\x01")),
        ("before a request", after(agent.raw("api.github.com"), "")),
        ("in a head", after(agent.raw("api.github.com"), "GET /repos/acme/widgets HTTP/1.1\r\nHo")),
        // What has come is valid JSON by itself.
        ("in a body", post("api.github.com", "/repos/acme/widgets/issues", r#"{"title":"cut"}"#)),
        ("in a pack", post("github.com", "/acme/widgets.git/git-receive-pack", &(commands + "0000PACK"))),
    ]
}

pub trait Stream: std::io::Read + Write + Send {}
impl<S: std::io::Read + Write + Send> Stream for S {}

fn after(mut stream: impl Stream + 'static, sent: impl AsRef<[u8]>) -> Box<dyn Stream> {
    stream.write_all(sent.as_ref()).and_then(|()| stream.flush()).unwrap();
    Box::new(stream)
}

fn spooled(rig: &Rig) -> usize {
    std::fs::read_dir(rig.path("state/git/scratch")).unwrap().count()
}

#[test]
fn stalled_clients_hold_up_nobody_and_leave_nothing_when_they_vanish() {
    let rig = rig();
    let before = open_sockets(&rig).len();
    // More pushes than the agent has turns, so that some vanish while they wait.
    let silent: Vec<_> = (0..10).map(|_| stalled(&rig)).collect();
    eventually("pushes to be spooled", || (spooled(&rig) > 0).then_some(()));
    rig.agent("prs").get(crate::WIDGETS_API).assert_ok();
    let other = rig.sandbox("merge").cloned(WIDGETS);
    other.commit("a.txt", "a");
    other.git("push origin HEAD:agent/other").assert_ok();
    rig.github.take_requests();

    drop(silent);
    // A few connections to GitHub stay pooled; a leak at any one stage would leave ten.
    eventually("all to be let go", || {
        (spooled(&rig) == 0 && open_sockets(&rig).len() < before + 10).then_some(())
    });
    assert!(rig.github.forwarded().is_empty(), "{:?}", rig.github.forwarded());
    rig.sandbox("prs").cloned(WIDGETS).git("push origin HEAD:agent/whole").assert_ok();
}

#[test]
fn a_client_that_vanishes_during_a_look_up_does_not_strand_the_next() {
    let rig = rig();
    let (release, held) = std::sync::mpsc::channel::<()>();
    let held = parking_lot::Mutex::new(held);
    rig.github.script(move |_| held.lock().recv().ok().and(None));
    let mut first = rig.agent("read").raw("api.github.com");
    write!(first, "GET /repositories/{} HTTP/1.1\r\nHost: api.github.com\r\n\r\n", WIDGETS.id).unwrap();
    eventually("the look-up", || rig.github.own_calls().pop());
    drop(first);
    rig.audit_line(|line| line["verdict"] == "error");
    drop(release);
    rig.agent("read").get(&format!("api.github.com/repositories/{}", WIDGETS.id)).assert_ok();
    assert_serving(&rig);
}
