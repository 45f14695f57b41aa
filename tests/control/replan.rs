//! Stalls, the cap, escalation and notifications.

use std::sync::atomic::Ordering;

use aws_lc_rs::hmac;
use serde_json::{Value, json};

use crate::plane::{HOUR, Inbox, MINUTE, Plane, with_architect};
use crate::{each, plan};

#[test]
fn a_replan_keeps_finished_work_ends_claims_and_needs_review() {
    let long_leases = json!({"governor": {"lease_s": 24 * HOUR, "lease_cap_s": 24 * HOUR}});
    let plane = Plane::start(&[with_architect(), long_leases]);
    let epic = plane.approved("a b<a");
    plane.tick(5 * HOUR);
    for what in ["a/claim", "a/done", "b/claim"] {
        plane.task("worker", what).assert_ok();
    }
    // Writes are not progress, and a stall is noticed by the next scan.
    plane.tick(6 * HOUR - MINUTE);
    plane.tick(29 * MINUTE);
    assert_eq!(plane.write("worker"), Ok(()));
    plane.tick(MINUTE);
    assert!(plane.write("worker").is_err());
    let kick = plane.kicks().remove(0);
    assert_eq!(
        json!([kick["cause"], each(&kick["finished"], "id"), each(&kick["unfinished"], "id")]),
        json!(["stalled", "a", "b"])
    );

    plane.agent("architect", "PUT", &format!("{epic}/plan"), plan("c<a d<c")).assert_ok();
    plane.tick(100 * HOUR);
    assert_eq!(
        (each(&plane.get(&epic)["tasks"], "state"), plane.ready("worker")),
        ("done open open".into(), String::new())
    );
    plane.approve(&epic);
    plane.tick(6 * HOUR - 1);
    assert_eq!((plane.ready("worker"), &plane.get(&epic)["replans"]), ("c".into(), &json!(1)));
}

#[test]
fn at_the_cap_the_epic_is_escalated_once() {
    let plane = Plane::start(&[with_architect()]);
    let (inbox, epic) = (Inbox::on(&plane), plane.approved("first"));
    for round in 1..=5 {
        plane.tick(6 * HOUR);
        assert_eq!(plane.kicks().len(), 1);
        plane.agent("architect", "PUT", &format!("{epic}/plan"), plan(&format!("try{round}"))).assert_ok();
        plane.approve(&epic);
    }
    for _ in 0..3 {
        plane.tick(6 * HOUR);
        let now = plane.get(&epic);
        assert_eq!(json!([now["phase"], now["replans"], plane.kicks()]), json!(["escalated", 5, []]));
    }
    assert_eq!((inbox.count("epic.escalated"), inbox.count("plan.awaits_review")), (1, 6));
    assert_eq!(plane.metric("repogate_planning_epics{state=\"escalated\"}"), 1);
    assert_eq!(plane.metric("repogate_planning_events_total{kind=\"epic.escalated\"}"), 1);
    plane.approve(&epic);
    assert_eq!(plane.metric("repogate_planning_epics{state=\"escalated\"}"), 0);
}

#[test]
fn the_same_plan_again_escalates_at_once() {
    for architect in ["architect", "builtin"] {
        let plane = Plane::start(&[json!({"planning": {"architect": architect}})]);
        let (inbox, epic) = (Inbox::on(&plane), plane.approved("a b<a"));
        plane.tick(6 * HOUR);
        if architect != "builtin" {
            plane.agent(architect, "PUT", &format!("{epic}/plan"), plan("a b<a")).assert_ok();
        }
        plane.tick(60 * HOUR);
        let now = plane.get(&epic);
        assert_eq!(json!([now["phase"], now["status"], now["replans"]]), json!(["escalated", "draft", 1]));
        assert_eq!((each(&now["tasks"], "id"), inbox.count("epic.escalated")), ("a b".into(), 1));
    }
}

#[test]
fn replanning_can_be_switched_off() {
    let plane = Plane::start(&[json!({"governor": {"replan": {"enabled": false}}})]);
    let epic = plane.approved("a");
    plane.tick(1000 * HOUR);
    assert_eq!(plane.get(&epic)["phase"], "approved");
}

#[test]
fn two_governors_replan_once() {
    let first = Plane::start(&[with_architect()]);
    let (epic, second) = (first.approved("a"), first.replica());
    first.skip(6 * HOUR);
    std::thread::scope(|scope| {
        [&first, &second].map(|plane| scope.spawn(|| plane.tick(0))).map(|it| it.join().unwrap())
    });
    let now = first.get(&epic);
    assert_eq!(json!([now["replans"], now["request"]["kicks"]]), json!([1, 1]));
}

#[test]
fn a_notification_is_signed_and_sent_again_until_it_is_taken() {
    let plane = Plane::start(&[json!({"admin": {"public_url": "https://gate.example/"}})]);
    let inbox = Inbox::on(&plane);
    inbox.refusals.store(1, Ordering::SeqCst);
    plane.queued();
    plane.tick(0);
    assert_eq!(
        (inbox.count("plan.awaits_review"), plane.metric("repogate_governor_failures_total{job=\"notify\"}")),
        (0, 1)
    );
    plane.tick(2 * MINUTE);
    plane.tick(HOUR);
    let received = inbox.received.lock();
    let [request] = received.as_slice() else { panic!("{} notifications", received.len()) };
    let text = "The plan for acme/widgets#6 awaits review: https://gate.example/#/epics/1";
    assert_eq!(request.json()["text"], Value::from(text));
    let signature = request.header("x-repogate-signature-256").unwrap().strip_prefix("sha256=").unwrap();
    let key = hmac::Key::new(hmac::HMAC_SHA256, Inbox::SECRET.as_bytes());
    hmac::verify(&key, &request.body, &hex::decode(signature).unwrap()).unwrap();
}

#[test]
fn history_is_kept_as_long_as_the_log_and_plans_for_good() {
    let plane =
        Plane::start(&[json!({"audit": {"max_age": "2d"}, "governor": {"replan": {"enabled": false}}})]);
    let epic = plane.approved("a");
    plane.tick(48 * HOUR);
    plane.task("worker", "a/claim").assert_ok();
    assert_eq!(each(&plane.get("/v1/events")["events"], "id"), "1 2 3 4 5");
    plane.task("worker", "a/release").assert_ok();
    plane.tick(HOUR);
    assert_eq!(each(&plane.get("/v1/events")["events"], "id"), "5 6");
    assert_eq!(plane.get(&epic)["approved"]["by"], "token:admin");
    assert_eq!(plane.get(&format!("{epic}/plan?revision=1"))["tasks"], json!([]));
}
