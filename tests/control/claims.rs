//! Ready tasks, claims and leases.

use std::sync::Barrier;

use repogate::policy::Reason;
use serde_json::{Value, json};

use crate::plane::{HOUR, MINUTE, Plane};
use crate::support::WIDGETS;
use crate::{assert_refused, each, plan};

const NO_PLAN: Result<(), Reason> = Err(Reason::PlanNotApproved);

#[test]
fn a_drafts_tasks_cannot_be_claimed_until_a_person_approves() {
    let plane = Plane::start(&[]);
    let epic = plane.queued();
    assert_refused(plane.admin("POST", &format!("{epic}/approve"), json!({"revision": 1})), 409, "no plan");
    plane.tick(0);
    plane.tick(1000 * HOUR);
    assert_eq!((plane.get(&epic)["phase"].as_str(), plane.ready("worker")), (Some("review"), String::new()));
    for name in ["t1", "1~t1"] {
        assert_refused(plane.task("worker", &format!("{name}/claim")), 409, "not ready");
    }
    assert_eq!(plane.write("worker"), NO_PLAN);
    assert_refused(
        plane.admin("POST", &format!("{epic}/approve"), json!({"revision": 1})),
        409,
        "at revision 2",
    );
    plane.approve(&epic);
    plane.task("worker", "t1/claim").assert_ok();
    assert_eq!((plane.write("worker"), plane.write("rival")), (Ok(()), NO_PLAN));
}

#[test]
fn of_a_hundred_racing_claims_on_two_processes_one_wins() {
    let first = Plane::start(&[]);
    let epic = first.approved("a");
    let (planes, start) = ([first.replica(), first], Barrier::new(100));
    let claim = |n: usize| {
        start.wait();
        planes[n % 2].task(["worker", "rival"][n / 50], "a/claim").status
    };
    let mut statuses: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..100).map(|n| scope.spawn(move || claim(n))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [[200].as_slice(), &[409; 99]].concat());

    let holder = planes[0].get(&epic)["tasks"][0]["lease"]["agent"].as_str().unwrap().to_owned();
    planes[0].tick(0);
    assert_eq!(planes[0].write(&holder), Ok(()));
    planes[1].post(&format!("{epic}/reject"), Value::Null);
    planes[0].tick(0);
    assert_eq!((planes[0].write(&holder), planes[1].write(&holder)), (NO_PLAN, NO_PLAN));
}

#[test]
fn a_repeated_claim_tells_the_holder_alone_that_it_holds_the_task() {
    let plane = Plane::start(&[]);
    plane.approved("a");
    plane.task("worker", "a/claim").assert_ok();
    for name in ["a", "1~a"] {
        assert_refused(plane.task("worker", &format!("{name}/claim")), 409, "already held by this agent");
    }
    assert_refused(plane.task("rival", "a/claim"), 409, "not ready");
}

#[test]
fn an_idle_lease_runs_out_without_the_governor() {
    let plane = Plane::start(&[]);
    plane.approved("a");
    plane.task("worker", "a/claim").assert_ok();
    plane.skip(HOUR - 1);
    assert_eq!(plane.ready("rival"), "");
    plane.skip(1);
    assert_eq!(plane.write("worker"), NO_PLAN);
    assert_refused(plane.task("worker", "a/done"), 409, "does not hold");
    plane.task("rival", "a/claim").assert_ok();
    assert_eq!(plane.metric("repogate_planning_events_total{kind=\"task.expired\"}"), 1);
}

#[test]
fn writes_renew_a_lease_durably_up_to_the_cap() {
    let plane = Plane::start(&[json!({"governor": {"lease_cap_s": 3 * HOUR}})]);
    plane.approved("a");
    plane.task("worker", "a/claim").assert_ok();
    for _ in 0..3 {
        plane.tick(50 * MINUTE);
        assert_eq!((plane.write("worker"), plane.ready("rival")), (Ok(()), String::new()));
    }
    plane.tick(29 * MINUTE);
    assert_eq!(plane.replica().write("worker"), Ok(()));
    plane.task("worker", "a/renew").assert_ok();
    plane.tick(MINUTE);
    assert_eq!((plane.write("worker"), plane.ready("rival")), (NO_PLAN, "a".into()));
}

#[test]
fn an_id_that_two_epics_use_is_told_apart() {
    let plane = Plane::start(&[]);
    let epics = [plane.approved("a b"), plane.approved("a")];
    assert_eq!(plane.ready("worker"), "1~a b 2~a");
    assert_refused(plane.task("worker", "a/claim"), 409, "1~a or 2~a");
    plane.task("worker", "2~a/claim").assert_ok();
    assert_eq!(plane.ready("worker"), "1~a b");
    plane.task("worker", "a/claim").assert_ok();
    assert_eq!(
        each(&plane.agent("worker", "GET", "/v1/claims", Value::Null).json()["tasks"], "id"),
        "1~a 2~a"
    );
    assert_refused(plane.task("worker", "a/done"), 409, "several epics");
    plane.task("worker", "2~a/done").assert_ok();
    assert_eq!(epics.map(|epic| each(&plane.get(&epic)["tasks"], "state")), ["claimed open", "done"]);
}

#[test]
fn tasks_out_of_reach_look_like_none() {
    let plane = Plane::start(&[json!({"agents": {"rival": {"repos": ["acme/design"]}}})]);
    plane.approved("a");
    assert_eq!([plane.ready("worker"), plane.ready("rival"), plane.ready("read")], ["a", "", ""]);
    for name in ["a", "1~a", "1~nope", "9~a"] {
        assert_refused(
            plane.task("rival", &format!("{name}/claim")),
            409,
            &format!("task {name} is not ready for"),
        );
    }
    plane.task("worker", "a/claim").assert_ok();
    plane.reload(json!({"agents": {"worker": {"mode": "read"}}}));
    assert_refused(plane.task("worker", "a/done"), 409, "does not hold");
}

#[test]
fn ready_comes_in_pages() {
    let plane = Plane::start(&[]);
    plane.approved("a b c");
    plane.approved("d");
    let page = |query: &str| plane.agent("worker", "GET", &format!("/v1/ready?{query}"), Value::Null);
    let first = page("limit=2").json();
    let second = page(&format!("limit=2&cursor={}", first["next"].as_str().unwrap())).json();
    assert_eq!([each(&first["tasks"], "id"), each(&second["tasks"], "id")], ["a b", "c d"]);
    assert!(second["next"].is_null());
    assert_refused(page("cursor=x"), 400, "cursor");
}

#[test]
fn a_paused_agent_can_only_give_a_task_back() {
    let plane = Plane::start(&[]);
    plane.approved("a b");
    plane.task("worker", "a/claim").assert_ok();
    plane.post("/v1/agents/worker/pause", json!({"reason": "looping"}));
    assert_eq!((plane.write("worker"), plane.ready("worker")), (Err(Reason::Paused), String::new()));
    for what in ["b/claim", "a/done", "a/renew"] {
        assert_refused(plane.task("worker", what), 403, "paused");
    }
    plane.task("worker", "a/release").assert_ok();
    assert_eq!(plane.ready("rival"), "a b");
}

#[test]
fn a_task_finishes_when_its_pull_request_merges_and_the_last_closes_the_epic() {
    let plane = Plane::start(&[]);
    let epic = plane.approved("a h<a");
    let done = |pull: Value| plane.agent("worker", "POST", "/v1/tasks/a/done", json!({"pull_request": pull}));
    plane.task("worker", "a/claim").assert_ok();
    assert_refused(done(json!("https://github.com/acme/secrets/pull/2")), 422, "has to be in acme/widgets");
    done(json!(999)).assert_ok();
    plane.tick(1);
    assert_eq!((plane.write("worker"), plane.ready("worker")), (NO_PLAN, "a".into()));

    plane.task("worker", "a/claim").assert_ok();
    assert_eq!(done(json!("https://github.com/acme/widgets/pull/2")).json()["state"], "awaiting_merge");
    plane.tick(5 * HOUR);
    assert_eq!(plane.write("worker"), Ok(()));
    assert_refused(plane.admin("POST", &format!("{epic}/tasks/h/done"), Value::Null), 409, "depends on a");
    plane.github.issue(WIDGETS, 2).pull.as_mut().unwrap().merged = true;
    plane.tick(MINUTE);
    assert_eq!(plane.write("worker"), NO_PLAN);
    let closed = plane.post(&format!("{epic}/tasks/h/done"), Value::Null);
    assert_eq!(
        (&closed["status"], &closed["tasks"][1]["finished"]["by"]),
        (&json!("closed"), &json!("token:admin"))
    );
    assert_eq!(plane.summary(), json!([0, 0, 0, false]));

    plane.admin("PUT", &format!("{epic}/plan"), plan("a")).assert_ok();
    plane.approve(&epic);
    assert_eq!(plane.ready("worker"), "a");
}

#[test]
fn a_step_that_cannot_be_logged_is_not_taken() {
    let plane = Plane::start(&[]);
    plane.approved("a");
    plane.control.appliance.audit.close();
    assert_refused(plane.task("worker", "a/claim"), 503, "try again later");
    assert_eq!((plane.write("worker"), plane.ready("worker")), (NO_PLAN, "a".into()));
}
