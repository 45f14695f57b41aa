//! `repogate store`.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::rig::Database;
use crate::support::{Agent, Ran, Rig, Setup, WIDGETS};
use crate::{BINARY, WIDGETS_API, approve, gated, task, text, write};

fn store(setup: &Setup, arguments: &str) -> Ran {
    Ran::of(setup.command(&["store"]).args(arguments.split(' ')))
}

/// With a claim, a pause and a credential, whose secret it gives.
fn busy() -> (Rig, String) {
    let rig = Rig::start(BINARY, json!({"agents": {"worker": gated()}, "planning": {"architect": "read"}}));
    let issue = rig.github.open_issue(WIDGETS, "Größe's \u{0} \"☃\"", "", &[]);
    approve(|method, path, body| rig.admin(method, path, body), issue, &["a", "b"]);
    task(&rig.agent("worker"), "a/claim").assert_ok();
    rig.admin("POST", "/v1/agents/merge/pause", Value::Null).assert_ok();
    let secret = text(&rig.admin("POST", "/v1/credentials", json!({"agent": "prs"})).json()["secret"]);
    (rig, secret)
}

fn plans(rig: &Rig) -> Vec<Value> {
    let paths = ["/v1/planning", "/v1/events", "/v1/epics", "/v1/epics/1/plan"];
    paths.map(|path| rig.admin("GET", path, Value::Null).assert_ok().json()).into()
}

fn logs_in(rig: &Rig, secret: &str) -> bool {
    Agent::new(rig.process.proxy, "prs", secret, rig.read("state/ca.pem")).get(WIDGETS_API).status == 200
}

fn go_back_in_time(rig: &mut Rig, secret: &str) {
    store(rig, "backup copy").assert_ok();
    assert_eq!(rig.path("copy").metadata().unwrap().permissions().mode() & 0o077, 0);
    let (before, copy) = (plans(rig), std::fs::read(rig.path("copy")).unwrap());
    rig.admin("POST", "/v1/epics/1/close", Value::Null).assert_ok();
    rig.admin("POST", "/v1/agents/issues/quarantine", Value::Null).assert_ok();
    store(rig, "backup copy").assert_fails_saying(&["exists already"]);
    store(rig, "restore copy --replace").assert_fails_saying(&["stop the proxy"]);
    rig.process.kill();
    store(rig, "restore copy").assert_fails_saying(&["--replace"]);
    store(rig, "restore copy --replace").assert_ok();
    rig.restart();

    assert_eq!(plans(rig), before);
    write(&rig.agent("worker")).assert_ok();
    task(&rig.agent("worker"), "b/claim").assert_ok();
    write(&rig.agent("merge")).assert_denied("paused");
    rig.agent("issues").get(WIDGETS_API).assert_denied("paused");
    assert!(!logs_in(rig, secret));
    assert!(std::fs::read(rig.path("copy")).unwrap() == copy);
    rig.audit_line(|line| line["action"] == "store.restored");
}

#[test]
fn a_restore_brings_plans_back_but_no_right_that_may_have_been_taken() {
    let (mut rig, secret) = busy();
    go_back_in_time(&mut rig, &secret);
}

#[test]
fn what_is_no_backup_is_refused_and_nothing_is_lost() {
    let (mut rig, secret) = busy();
    store(&rig, "backup whole").assert_ok();
    let (before, whole) = (plans(&rig), std::fs::read(rig.path("whole")).unwrap());
    rig.process.kill();
    rig.write("empty", "");
    rig.write("half", &whole[..whole.len() / 2]);
    for (file, cause) in [
        ("empty", "none of repogate's"),
        ("half", "malformed"),
        ("repogate.yaml", "not a database"),
        ("gone", "No such"),
    ] {
        store(&rig, &format!("restore {file} --replace")).assert_fails_saying(&[file, cause]);
    }
    store(&rig, "move").assert_fails_saying(&["store.url"]);
    store(&Setup::new(BINARY), "backup copy").assert_fails_saying(&["there is no store"]);
    rig.restart();
    assert!(plans(&rig) == before && logs_in(&rig, &secret));
}

#[test]
#[ignore = "needs PostgreSQL: .ci/run postgres"]
fn a_move_to_postgresql_keeps_everything_and_backups_work_there_too() {
    let (database, (mut rig, secret)) = (Database::new(), busy());
    let before = plans(&rig);
    rig.configure(json!({"store": {"url": {"file": "database"}}}));
    let mut wrong = database.url.clone();
    wrong.set_password(Some("not-the-password")).unwrap();
    rig.write("database", wrong.as_str());
    store(&rig, "move").assert_fails_saying(&["stop the proxy"]);
    rig.process.kill();
    assert!(
        !store(&rig, "move")
            .assert_fails_saying(&["authentication failed"])
            .output
            .contains("not-the-password")
    );

    rig.write("database", format!("{}\r\n", database.url));
    store(&rig, "move").assert_ok();
    store(&rig, "move").assert_fails_saying(&["already holds"]);
    std::fs::remove_file(rig.path("state/store.sqlite")).unwrap();
    rig.restart();
    assert!(plans(&rig) == before && logs_in(&rig, &secret));
    go_back_in_time(&mut rig, &secret);
}
