//! The real binary, with real git in front of it.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::net::TcpStream;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};

use crate::support::{PATIENCE, Request, Rig, Setup, Signal, WIDGETS, eventually, read_head};
use crate::{BINARY, assert_refused, each, gated, plan, watching};

const COMMENTS: &str = "api.github.com/repos/acme/widgets/issues/1/comments";

fn task(rig: &Rig, what: &str) {
    rig.agent("worker").send(Request::new("POST", &format!("repogate.internal/v1/tasks/{what}"))).assert_ok();
}

fn approve(rig: &Rig) {
    let revision = rig.admin("GET", "/v1/epics/1", Value::Null).json()["revision"].clone();
    rig.admin("POST", "/v1/epics/1/approve", json!({"revision": revision})).assert_ok();
}

fn with_plan(plan: Value, changes: Value) -> Rig {
    let setup = Setup::new(BINARY);
    setup.configure(json!({"agents": {"worker": gated()}}));
    let rig = setup.start(changes);
    rig.admin("POST", "/v1/epics", json!({"repo": "acme/widgets", "issue": 1})).assert_ok();
    rig.admin("PUT", "/v1/epics/1/plan", plan).assert_ok();
    approve(&rig);
    rig
}

#[test]
fn from_a_label_to_a_push_and_through_a_crash() {
    let setup = Setup::new(BINARY);
    setup.configure(json!({"agents": {"worker": gated()}, "governor": {"poll_interval_s": 1}}));
    let mut rig = setup.start(watching());
    let issue = rig.github.open_issue(WIDGETS, "Speed up search", "- [ ] Add an index\n- [ ] Use it", &[]);
    rig.github.issue(WIDGETS, issue).edit(&json!({"labels": ["plan"]}));
    let epic = |rig: &Rig| rig.admin("GET", "/v1/epics/1", Value::Null).json();
    let draft = eventually("a draft", || Some(epic(&rig)).filter(|epic| epic["phase"] == "review"));
    assert_eq!(
        (&draft["status"], each(&draft["tasks"], "title")),
        (&json!("draft"), "Add an index Use it".into())
    );

    let sandbox = rig.sandbox("worker").cloned(WIDGETS);
    let push = || sandbox.git("push origin HEAD:refs/heads/agent/index");
    let pushed = |rig: &Rig| rig.github.commit_at(WIDGETS, "refs/heads/agent/index");
    let first = sandbox.commit("index.txt", "one");
    push().assert_fails_saying(&["holds no task of an approved plan"]);
    approve(&rig);
    push().assert_fails_saying(&["holds no task of an approved plan"]);
    assert_eq!(pushed(&rig), None);

    assert_eq!(each(&rig.agent("worker").get("repogate.internal/v1/ready").json()["tasks"], "id"), "t1");
    task(&rig, "t1/claim");
    push().assert_ok();
    rig.audit_line(|line| line["kind"] != "admin" && line["epic"] == "1" && line["task"] == "t1");

    rig.admin("POST", "/v1/epics/1/reject", json!({"reason": "wrong index"})).assert_ok();
    sandbox.commit("index.txt", "two");
    push().assert_fails_saying(&["holds no task of an approved plan"]);
    assert_eq!(pushed(&rig), Some(first));

    approve(&rig);
    task(&rig, "t1/claim");
    rig.admin("POST", "/v1/agents/prs/pause", Value::Null).assert_ok();
    let state = |rig: &Rig| {
        let mut epic = epic(rig);
        // These follow the port and the governor's own pace.
        (epic["review_url"], epic["comment"]) = (Value::Null, Value::Null);
        (
            epic,
            ["/v1/events", "/v1/planning", "/v1/agents"]
                .map(|path| rig.admin("GET", path, Value::Null).json()),
        )
    };
    let before = state(&rig);
    rig.restart();
    assert_eq!(state(&rig), before);
    rig.agent("worker").call("POST", COMMENTS, json!({"body": "back"})).assert_ok();
    rig.agent("prs").call("POST", COMMENTS, json!({"body": "back"})).assert_denied("paused");
    let rejection = rig.audit().into_iter().find(|line| line["action"] == "plan.rejected").unwrap();
    assert_eq!(
        (&rejection["actor"], &rejection["detail"]["note"]),
        (&json!("token:admin"), &json!("wrong index"))
    );
}

#[test]
fn every_way_of_ending_a_claim_reaches_an_open_connection() {
    let rig = with_plan(plan("a b"), json!({}));
    let mut connection = rig.agent("worker").connect("api.github.com").unwrap();
    let mut write =
        || connection.send(Request::new("POST", COMMENTS).with_json(json!({"body": "hi"}))).unwrap();
    for (method, path, body) in [
        ("POST", "/v1/epics/1/reject", json!({"reason": "no"})),
        ("PATCH", "/v1/epics/1/tasks/b", json!({"title": "Other"})),
        ("PUT", "/v1/epics/1/plan", plan("a b")),
        ("POST", "/v1/epics/1/tasks/a/release", Value::Null),
    ] {
        task(&rig, "a/claim");
        write().assert_ok();
        rig.admin(method, path, body).assert_ok();
        write().assert_denied("plan-not-approved");
        approve(&rig);
    }
    for verb in ["release", "done"] {
        task(&rig, "a/claim");
        write().assert_ok();
        task(&rig, &format!("a/{verb}"));
        write().assert_denied("plan-not-approved");
    }
    task(&rig, "b/claim");
    rig.admin("POST", "/v1/agents/worker/pause", Value::Null).assert_ok();
    write().assert_denied("paused");
    rig.agent("worker").get(COMMENTS).assert_ok();
    rig.admin("POST", "/v1/agents/worker/resume", Value::Null).assert_ok();
    write().assert_ok();
}

#[test]
fn a_claim_opens_one_repository_within_mode_and_branches() {
    let mut tasks = plan("a");
    tasks["tasks"][0]["branches"] = json!(["agent/a-*", "main"]);
    let rig = with_plan(tasks, json!({"agents": {"worker": {"repos": ["acme/widgets", "acme/design"]}}}));
    task(&rig, "a/claim");
    let (worker, sandbox) = (rig.agent("worker"), rig.sandbox("worker").cloned(WIDGETS));
    sandbox.commit("a.txt", "a");
    sandbox.git("push origin HEAD:refs/heads/agent/a-1").assert_ok();
    sandbox.git("push origin HEAD:refs/heads/agent/b").assert_fails_saying(&["task a covers only"]);
    sandbox.git("push origin HEAD:main").assert_fails_saying(&["protected"]);
    let elsewhere = COMMENTS.replace("widgets", "design");
    worker.call("POST", &elsewhere, json!({"body": "hi"})).assert_denied("plan-not-approved");
    worker
        .call("PUT", "api.github.com/repos/acme/widgets/pulls/2/merge", json!({}))
        .assert_denied("mode-too-low");
}

#[test]
fn agents_reach_no_part_of_the_admin_api() {
    let rig = with_plan(plan("a"), json!({"agents": {"worker": {"hosts": ["localhost"]}}}));
    let bearer = format!("Bearer {}", rig.read("state/admin.token").trim());
    for path in ["/v1/epics/1/approve", "/v1/epics", "/v1/agents/worker/resume"] {
        let request =
            Request::new("POST", &format!("repogate.internal{path}")).with_json(json!({"revision": 2}));
        assert_refused(
            rig.agent("worker").send(request.with_header("authorization", &bearer)),
            404,
            "no such path",
        );
    }
    assert_refused(
        rig.agent("worker").call("PUT", "repogate.internal/v1/epics/1/plan", plan("x")),
        403,
        "architect",
    );
    assert!(rig.agent("worker").get(&format!("{}/healthz", rig.process.admin)).denied().is_some());
}

#[test]
fn a_waiting_architect_is_kicked_at_once_and_holds_up_no_shutdown() {
    let mut rig = Rig::start(BINARY, json!({"planning": {"architect": "read"}}));
    let wait = |agent: crate::support::Agent| {
        let mut connection = agent.connect("repogate.internal").unwrap();
        std::thread::spawn(move || connection.send(Request::new("GET", "repogate.internal/v1/kicks?wait=50")))
    };
    let waiting = wait(rig.agent("read"));
    rig.admin("POST", "/v1/epics", json!({"repo": "acme/widgets", "issue": 1})).assert_ok();
    assert_eq!(each(&waiting.join().unwrap().unwrap().json()["kicks"], "epic"), "1");
    let waiting = wait(rig.agent("read"));
    rig.agent("read").get("repogate.internal/v1/ready").assert_ok();
    rig.process.signal(Signal::TERM);
    assert!(rig.process.wait().success());
    // Either it was answered empty, or it had not been read yet.
    assert!(waiting.join().unwrap().ok().is_none_or(|reply| reply.json()["kicks"] == json!([])));
}

fn follow(rig: &Rig, after: usize) -> TcpStream {
    let mut stream = TcpStream::connect(rig.process.admin).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let token = rig.read("state/admin.token");
    let headers = format!("authorization: Bearer {}\r\nlast-event-id: {after}", token.trim());
    write!(stream, "GET /v1/events/stream HTTP/1.0\r\n{headers}\r\n\r\n").unwrap();
    stream
}

#[test]
fn past_its_limit_a_connection_to_the_admin_port_waits_and_agents_do_not() {
    setrlimit(
        Resource::Nofile,
        Rlimit { current: getrlimit(Resource::Nofile).maximum, ..getrlimit(Resource::Nofile) },
    )
    .unwrap();
    let rig = Rig::start(BINARY, json!({}));
    let served = |mut stream: TcpStream| {
        assert_eq!(read_head(&mut stream).unwrap().status, 200);
        stream
    };
    let mut open: Vec<_> = (0..512).map(|_| served(follow(&rig, 0))).collect();
    let waiting = follow(&rig, 0);
    // The agent API runs on the admin port's thread, which has thus had its turn to accept.
    for _ in 0..3 {
        rig.agent("prs").get("repogate.internal/v1/ready").assert_ok();
    }
    waiting.set_nonblocking(true).unwrap();
    assert_eq!(waiting.peek(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
    waiting.set_nonblocking(false).unwrap();
    open.pop();
    served(waiting);
}

#[test]
fn the_event_stream_resumes_and_then_follows() {
    let rig = with_plan(plan("a"), json!({}));
    let last = rig.admin("GET", "/v1/events", Value::Null).json()["events"].as_array().unwrap().len();
    let stream = follow(&rig, last - 1);
    let lines = BufReader::new(stream).lines().map(Result::unwrap);
    let mut events = lines.filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data:")?).ok());
    assert_eq!(events.next().unwrap()["kind"], "plan.approved");
    task(&rig, "a/claim");
    let event = events.next().unwrap();
    assert_eq!(
        json!([event["id"], event["kind"], event["by"]]),
        json!([last + 1, "task.claimed", "agent:worker"])
    );
}

#[test]
fn probes_and_metrics_need_no_token() {
    let rig = Rig::start(BINARY, json!({}));
    for path in ["/healthz", "/readyz", "/metrics"] {
        rig.send_admin(rig.admin_request("GET", path)).assert_ok();
    }
}
