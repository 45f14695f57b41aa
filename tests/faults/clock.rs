//! The proxy's clock jumps. libfaketime does that, so these run in `.ci/run faults` and not in `cargo test`.

use std::io::{ErrorKind, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::UnixTime;
use rustls::time_provider::TimeProvider;
use rustls::{ClientConnection, StreamOwned};
use serde_json::Value;

use crate::cases::request;
use crate::clients::stalled;
use crate::machine::restart_after;
use crate::support::tls::client_config;
use crate::support::{Reply, Rig, eventually, read_head};
use crate::tokens::rig_with_an_app;
use crate::{assert_serving, rig, verified_records};

const DAY: i64 = 86_400;

/// Moves the time of day alone, as NTP or a resumed virtual machine does, unless `timers_too`.
fn with_a_clock(mut rig: Rig, timers_too: bool) -> Rig {
    let library = std::env::var("LIBFAKETIME").expect("LIBFAKETIME must be the path of libfaketimeMT.so.1");
    set_offset(&rig, 0);
    let only_the_day = u8::from(!timers_too);
    let settings = format!(
        "FAKETIME_TIMESTAMP_FILE=offset FAKETIME_NO_CACHE=1 FAKETIME_DONT_FAKE_MONOTONIC={only_the_day}"
    );
    restart_after(&mut rig, &format!("export LD_PRELOAD='{library}' {settings}"));
    rig
}

fn set_offset(rig: &Rig, seconds: i64) {
    rig.write("offset.new", format!("{seconds:+}"));
    std::fs::rename(rig.path("offset.new"), rig.path("offset")).unwrap();
}

#[derive(Debug)]
struct Offset(i64);

impl TimeProvider for Offset {
    fn current_time(&self) -> Option<UnixTime> {
        Some(UnixTime::since_unix_epoch(Duration::from_secs(
            UnixTime::now().as_secs().checked_add_signed(self.0)?,
        )))
    }
}

/// From a client whose clock has jumped too, and which checks the proxy's certificate by it.
fn get_at(rig: &Rig, offset: i64, path: &str) -> Reply {
    let agent = rig.agent("read");
    let mut config = Arc::unwrap_or_clone(client_config(&agent.ca_pem, "http/1.1"));
    config.time_provider = Arc::new(Offset(offset));
    let tls = ClientConnection::new(config.into(), "api.github.com".try_into().unwrap()).unwrap();
    let mut stream = StreamOwned::new(tls, agent.tunnel("api.github.com:443").unwrap());
    write!(stream, "GET {path} HTTP/1.1\r\nHost: api.github.com\r\n\r\n").unwrap();
    read_head(&mut stream).unwrap()
}

#[test]
#[ignore = "needs libfaketime; `.ci/run faults` runs it"]
fn leaves_tokens_and_the_log_follow_the_clock_both_ways() {
    let rig = with_a_clock(rig_with_an_app(), false);
    let (mut open, mut denials) = (rig.agent("read").connect("api.github.com").unwrap(), Vec::new());
    // Past a token's hour, past a leaf's week, and back to before either was made.
    for offset in [0, 7200, 8 * DAY, 0, -8 * DAY, 0] {
        set_offset(&rig, offset);
        let minted = rig.github.world().grants.len();
        get_at(&rig, offset, "/repos/acme/widgets/labels").assert_ok();
        assert!(offset <= 0 || rig.github.world().grants.len() > minted, "an expired token was used");
        open.send(request("GET ~/labels")).unwrap().assert_ok();
        rig.admin("GET", "/v1/planning", Value::Null).assert_ok();
        let denial = get_at(&rig, offset, "/repos/acme/secrets").assert_denied("repo-not-allowed");
        denials.push(denial.header("x-repogate-id").unwrap().to_owned());
    }
    for id in denials {
        assert_eq!(verified_records(&rig, &["--id", &id]).len(), 1, "{id}");
    }
}

#[test]
#[ignore = "needs libfaketime; `.ci/run faults` runs it"]
fn a_clock_set_back_does_not_prolong_githubs_rate_limit() {
    let rig = with_a_clock(rig(), false);
    let mut open = rig.agent("read").connect("api.github.com").unwrap();
    let mut by_id = || open.send(request(r#"query {node(id:"$widgets.Issue:1"){id}}"#)).unwrap();
    set_offset(&rig, DAY);
    rig.github.script(|_| Some(Reply::error(429, "Slow down").with_header("retry-after", "600")));
    assert_eq!(by_id().status, 503);
    rig.github.clear_scripts();
    assert_eq!(by_id().status, 503);
    set_offset(&rig, 0);
    by_id().assert_ok();
}

/// Lets an hour pass between requests, which wake the proxy's timers, for as long as `wait` runs.
fn while_hours_pass(rig: &Rig, wait: impl FnOnce() + Send) {
    std::thread::scope(|scope| {
        let waiting = scope.spawn(wait);
        for hour in (1..).take_while(|_| !waiting.is_finished()) {
            set_offset(rig, hour * 3600);
            drop(rig.agent("read").dial());
            std::thread::sleep(Duration::from_millis(200));
        }
    });
}

#[test]
#[ignore = "needs libfaketime; `.ci/run faults` runs it"]
fn a_silent_client_is_closed_at_every_stage() {
    let rig = with_a_clock(rig(), true);
    let silent = stalled(&rig);
    while_hours_pass(&rig, || {
        for (stage, mut stream) in silent {
            let ended = stream.read_to_end(&mut Vec::new());
            assert!(!ended.is_err_and(|error| error.kind() == ErrorKind::WouldBlock), "still open {stage}");
        }
    });
    assert!(rig.github.forwarded().is_empty());
}

#[test]
#[ignore = "needs libfaketime; `.ci/run faults` runs it"]
fn a_look_up_that_github_never_answers_is_a_503() {
    let rig = with_a_clock(rig(), true);
    let (release, held) = std::sync::mpsc::channel::<()>();
    let held = parking_lot::Mutex::new(held);
    rig.github.script(move |_| held.lock().recv().ok().and(None));
    std::thread::scope(|scope| {
        let asking =
            scope.spawn(|| rig.agent("read").send(request(r#"query {node(id:"$widgets.Issue:1"){id}}"#)));
        eventually("the look-up", || rig.github.own_calls().pop());
        set_offset(&rig, 21);
        // Connections wake the proxy's timers.
        eventually("the answer", || {
            drop(rig.agent("read").dial());
            asking.is_finished().then_some(())
        });
        let reply = asking.join().unwrap();
        assert!(reply.status == 503 && reply.text().contains("did not answer in time"), "{reply:?}");
    });
    drop(release);
    assert_serving(&rig);
}
