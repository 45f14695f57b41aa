//! The machine runs out of file descriptors or disk. The log's own full disk is in tests/audit.

use rustix::process::Resource;
use serde_json::{Value, json};

use crate::cases::request;
use crate::machine::{lift, open_files, restart_after, restrict};
use crate::support::{Rig, WIDGETS, eventually};
use crate::{assert_serving, rig, verified_records};

#[test]
fn without_descriptors_open_connections_are_still_judged_and_the_ports_recover() {
    let rig = rig();
    let (agent, mut open) = (rig.agent("read"), rig.agent("read").connect("api.github.com").unwrap());
    open.send(request("GET ~")).unwrap().assert_ok();
    let most = open_files(&rig) + 5;
    restrict(&rig, Resource::Nofile, most);
    let ports = [agent.proxy, rig.process.admin].into_iter().cycle();
    let flood: Vec<_> = ports.take(40).map(|port| std::net::TcpStream::connect(port).unwrap()).collect();
    eventually("descriptors to run out", || (open_files(&rig) >= most).then_some(()));

    open.send(request("GET /repos/acme/secrets")).unwrap().assert_denied("repo-not-allowed");

    drop(flood);
    lift(&rig, Resource::Nofile);
    assert_serving(&rig);
    rig.admin("GET", "/v1/planning", Value::Null).assert_ok();
    assert_eq!(verified_records(&rig, &["--verdict", "deny"]).len(), 1);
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
