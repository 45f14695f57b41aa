//! The log behind the running proxy.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
use serde_json::{Value, json};

use crate::support::{Process, Ran, Request, Rig, Signal, eventually};

const BINARY: &str = env!("CARGO_BIN_EXE_repogate");
const WIDGETS: &str = "api.github.com/repos/acme/widgets";

fn audit(rig: &Rig, arguments: &[&str]) -> Ran {
    Ran::of(rig.command(&["audit", "--config", "repogate.yaml"]).args(arguments))
}

/// A write that its path tells from every other.
fn comment(number: usize) -> Request {
    Request::new("POST", &format!("{WIDGETS}/issues/{number}/comments")).with_json(json!({"body": "hello"}))
}

#[test]
fn after_a_kill_under_load_every_answered_denial_and_write_is_in_a_log_that_verifies() {
    let mut rig = Rig::start(BINARY, json!({"audit": {"rotate_size": "30KB"}}));
    let (numbers, mut seen) = (AtomicUsize::new(1000), BTreeSet::new());
    for _ in 0..3 {
        let agents = ["read", "read", "issues", "issues"].map(|name| rig.agent(name));
        let enough = numbers.load(Ordering::SeqCst) + 150;
        std::thread::scope(|scope| {
            let clients = agents.map(|agent| {
                let (mut connection, numbers) = (agent.connect("api.github.com").ok().unwrap(), &numbers);
                scope.spawn(move || {
                    let answered = std::iter::from_fn(|| {
                        let request = comment(numbers.fetch_add(1, Ordering::SeqCst));
                        let path = request.path().to_owned();
                        connection.send(Request::new("GET", WIDGETS)).ok()?;
                        Some((path, connection.send(request).ok()?.denied().is_some()))
                    });
                    answered.collect::<Vec<_>>()
                })
            });
            eventually("load", || (numbers.load(Ordering::SeqCst) > enough).then_some(()));
            rig.process.kill();
            seen.extend(clients.into_iter().flat_map(|client| client.join().unwrap()));
        });
        audit(&rig, &["verify"]).assert_ok();
        rig.restart();
    }
    let oldest = rig.path("state/audit/0000000000000001.jsonl.zst");
    eventually("the oldest file to be compressed", || (!oldest.with_extension("").exists()).then_some(()));
    rig.process.kill();
    assert!(seen.iter().any(|(_, denied)| *denied) && seen.iter().any(|(_, denied)| !denied));
    // What reached GitHub counts too, even if its answer never reached the client.
    let writes = rig.github.forwarded().into_iter().filter(|request| request.method == "POST");
    seen.extend(writes.map(|request| (request.path().to_owned(), false)));

    let lines = audit(&rig, &["--json", "--action", "comment.write"]).assert_ok().output;
    let records = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let logged =
        records.map(|record| (record["path"].as_str().unwrap().to_owned(), record["verdict"] == "deny"));
    assert_eq!(seen.difference(&logged.collect()).next(), None);
    audit(&rig, &["verify"]).assert_ok();

    let mut bytes = fs::read(&oldest).unwrap();
    bytes[500] ^= 1;
    fs::write(&oldest, bytes).unwrap();
    audit(&rig, &["verify"]).assert_fails_saying(&["broken", "0000000000000001.jsonl.zst"]);
}

/// Checks that nothing gets through between `spoil` and `mend`, and that the log is whole afterwards.
fn while_unwritable(spoil: impl Fn(&Rig), mend: impl Fn(&Rig)) {
    let mut rig = Rig::start(BINARY, json!({}));
    // With this signal ignored, a limit on a file's size fails a write just as a full disk does.
    let mut serve = Command::new("sh");
    serve
        .args(["-c", "trap '' XFSZ; exec \"$0\" serve --config repogate.yaml", BINARY])
        .current_dir(rig.path(""));
    serve.env_clear().envs(rig.command(&[]).get_envs().filter_map(|(name, value)| Some((name, value?))));
    rig.process.kill();
    rig.process = Process::start(serve).unwrap();
    let readiness = || rig.send_admin(rig.admin_request("GET", "/readyz")).status;
    // Enough that a limit at the log's size leaves room for the program's own messages.
    for number in 0..40 {
        rig.agent("read").send(comment(number)).assert_denied("mode-too-low");
    }
    let mut connection = rig.agent("issues").connect("api.github.com").ok().unwrap();
    spoil(&rig);

    assert_eq!(connection.send(comment(1)).unwrap().status, 503);
    let refused = rig.agent("read").get(WIDGETS);
    for _ in 0..20 {
        assert_eq!(rig.agent("read").get("unlisted.test/").status, 503);
    }
    assert_eq!((refused.status, readiness()), (503, 503));
    assert!(!refused.text().contains(rig.path("").to_str().unwrap()), "{}", refused.text());
    assert!(rig.github.forwarded().is_empty());

    mend(&rig);
    eventually("the log to recover", || (readiness() == 200).then_some(()));
    rig.agent("read").get(WIDGETS).assert_ok();
    audit(&rig, &["verify"]).assert_ok();
    // Records wait in memory for as long as the fault lasts, so refused requests must not add to them.
    assert!(rig.audit().iter().all(|line| line["host"] != "unlisted.test"));
}

#[test]
fn requests_get_a_503_while_the_folder_is_gone() {
    // In one step, or the writer might make the folder anew.
    let swap = |rig: &Rig| {
        renameat_with(CWD, rig.path("away"), CWD, rig.path("state/audit"), RenameFlags::EXCHANGE).unwrap();
    };
    let spoil = |rig: &Rig| {
        rig.write("away", "not a folder");
        swap(rig);
    };
    while_unwritable(spoil, swap);
}

#[test]
fn requests_get_a_503_while_a_write_stops_part_way_as_on_a_full_disk() {
    let limit = |rig: &Rig, current| {
        let limit = Rlimit { current, ..getrlimit(Resource::Fsize) };
        prlimit(Pid::from_raw(rig.process.id() as i32), Resource::Fsize, limit).unwrap();
    };
    let len = |rig: &Rig| fs::metadata(rig.path("state/audit/0000000000000001.jsonl")).unwrap().len();
    while_unwritable(
        |rig| limit(rig, Some(len(rig) + 100)),
        |rig| limit(rig, getrlimit(Resource::Fsize).current),
    );
}

#[test]
fn the_log_can_go_to_standard_output_and_a_stop_loses_no_read() {
    let mut rig = Rig::start(BINARY, json!({"audit": {"stdout": true}}));
    for _ in 0..5 {
        rig.agent("read").get(WIDGETS).assert_ok();
    }
    rig.process.signal(Signal::TERM);
    assert!(rig.process.wait().success());
    let output = rig.process.output();
    let printed: Vec<Value> = output.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    assert_eq!(printed, rig.audit());
    assert_eq!(printed.iter().filter(|line| line["path"] == "/repos/acme/widgets").count(), 5);
}
