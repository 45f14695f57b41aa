//! The machine runs out of file descriptors or disk. The log's own full disk is in tests/audit.

use std::io::Write;
use std::net::TcpStream;
use std::time::{Duration, Instant};

use rustix::process::Resource;
use serde_json::{Value, json};

use crate::cases::request;
use crate::machine::{cpu_ticks, lift, listening_ports, open_files, restart_after, restrict};
use crate::support::{PATIENCE, Rig, WIDGETS, eventually, read_head};
use crate::{assert_serving, rig, verified_records};

#[test]
fn without_descriptors_open_connections_are_still_judged_and_the_ports_recover() {
    let rig = rig();
    let (agent, mut open) = (rig.agent("read"), rig.agent("read").connect("api.github.com").unwrap());
    open.send(request("GET ~")).unwrap().assert_ok();
    let most = open_files(&rig) + 5;
    restrict(&rig, Resource::Nofile, most);
    let ports = [agent.proxy, rig.process.admin].into_iter().cycle();
    let flood: Vec<_> = ports.take(40).map(|port| TcpStream::connect(port).unwrap()).collect();
    eventually("descriptors to run out", || (open_files(&rig) >= most).then_some(()));

    open.send(request("GET /repos/acme/secrets")).unwrap().assert_denied("repo-not-allowed");
    // A loop that spins would use the whole interval, if it gets a core.
    let (ticks, start) = (cpu_ticks(&rig), Instant::now());
    std::thread::sleep(Duration::from_secs(1));
    let used = Duration::from_millis(10 * (cpu_ticks(&rig) - ticks));
    assert!(used < start.elapsed() / 2, "{used:?} of CPU time went on waiting for descriptors");

    drop(flood);
    lift(&rig, Resource::Nofile);
    assert_serving(&rig);
    rig.admin("GET", "/v1/planning", Value::Null).assert_ok();
    assert_eq!(verified_records(&rig, &["--verdict", "deny"]).len(), 1);
}

#[test]
fn gits_relay_accepts_again_once_there_are_descriptors() {
    let rig = rig();
    let (release, held) = std::sync::mpsc::channel::<()>();
    let held = parking_lot::Mutex::new(held);
    rig.github
        .script(move |asked| asked.target.contains("git-upload-pack").then(|| held.lock().recv()).and(None));
    let mut connection = rig.agent("prs").connect("github.com").unwrap();
    let pushing =
        std::thread::spawn(move || connection.send(request("push acme/widgets refs/heads/agent/a")));
    eventually("the fetch", || rig.github.own_calls().into_iter().find(|call| call.host == "github.com"));
    let usual = [rig.process.proxy.port(), rig.process.admin.port()];
    let relay =
        eventually("its relay", || listening_ports(&rig).into_iter().find(|port| !usual.contains(port)));

    restrict(&rig, Resource::Nofile, 3);
    let mut waiting = TcpStream::connect(("127.0.0.1", relay)).unwrap();
    waiting.set_read_timeout(Some(PATIENCE)).unwrap();
    eventually("accepting to fail", || rig.process.output().contains("git waits to fetch").then_some(()));
    lift(&rig, Resource::Nofile);

    waiting.write_all(b"GET /info/refs?service=git-upload-pack HTTP/1.1\r\nHost: relay\r\n\r\n").unwrap();
    assert_eq!(read_head(&mut waiting).unwrap().status, 403, "it serves nobody without its password");
    drop(release);
    assert_eq!(pushing.join().unwrap().unwrap().assert_ok().denied(), None);
}

/// With SIGXFSZ ignored, a limit on a file's size fails a write just as a full disk does.
fn rig_with_a_small_disk() -> Rig {
    let mut rig = rig();
    restart_after(&mut rig, "trap '' XFSZ");
    rig
}

#[test]
fn a_push_that_cannot_be_spooled_is_a_503_and_can_be_repeated() {
    let rig = rig_with_a_small_disk();
    let (sandbox, mut noise) = (rig.sandbox("prs").cloned(WIDGETS), vec![0; 600_000]);
    fastrand::Rng::with_seed(1).fill(&mut noise);
    let commit = sandbox.commit("noise", noise);
    restrict(&rig, Resource::Fsize, 500_000);
    sandbox.git("push origin HEAD:agent/noise").assert_fails_saying(&["503"]);
    assert_eq!(rig.github.commit_at(WIDGETS, "agent/noise"), None);
    assert_serving(&rig);

    lift(&rig, Resource::Fsize);
    sandbox.git("push origin HEAD:agent/noise").assert_ok();
    assert_eq!(rig.github.commit_at(WIDGETS, "agent/noise"), Some(commit));
}

#[test]
fn a_change_that_the_store_cannot_write_is_refused_whole() {
    let mut rig = rig_with_a_small_disk();
    rig.admin("POST", "/v1/epics", json!({"repo": "acme/widgets", "issue": 1})).assert_ok();
    let plan = |count| {
        let task =
            |n| json!({"id": format!("t{n}"), "title": "x".repeat(900), "execution": "agent_suitable"});
        json!({"tasks": (0..count).map(task).collect::<Vec<_>>()})
    };
    let tasks =
        |rig: &Rig| rig.admin("GET", "/v1/epics/1", Value::Null).json()["tasks"].as_array().unwrap().len();
    rig.admin("PUT", "/v1/epics/1/plan", plan(2)).assert_ok();
    restrict(&rig, Resource::Fsize, 300_000);
    assert_eq!(rig.admin("PUT", "/v1/epics/1/plan", plan(500)).status, 503);
    assert_eq!(tasks(&rig), 2);
    assert_serving(&rig);

    lift(&rig, Resource::Fsize);
    rig.admin("PUT", "/v1/epics/1/plan", plan(3)).assert_ok();
    rig.restart();
    assert_eq!(tasks(&rig), 3);
}
