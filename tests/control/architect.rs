//! Kicks, answers, the pause and the stuck state.

use serde_json::{Value, json};

use crate::plane::{HOUR, Inbox, MINUTE, Plane, with_architect};
use crate::support::WIDGETS;
use crate::{assert_refused, each, plan};

#[test]
fn an_agent_plans_and_hears_why_its_plan_was_rejected() {
    let plane = Plane::start(&[with_architect()]);
    let epic = plane.queued();
    let submit = |tasks| plane.agent("architect", "PUT", &format!("{epic}/plan"), plan(tasks));
    plane.github.issue(WIDGETS, 6).body = "Edited afterwards".into();
    plane.tick(0);
    assert_refused(plane.agent("worker", "GET", "/v1/kicks?wait=0", Value::Null), 403, "planning.architect");
    let kick = plane.kicks().remove(0);
    assert_eq!(kick["untrusted_issue"]["body"], "- [ ] Add an index\n- [ ] Use it");
    assert!(kick["warning"].as_str().unwrap().contains("untrusted") && plane.kicks().is_empty());
    for (tasks, cause) in
        [("", "at least one task"), ("a<b b<a", "cycle: a -> b -> a"), ("a<x", "unknown task x")]
    {
        assert_refused(submit(tasks), 422, cause);
    }
    assert_eq!(submit("a").json()["phase"], "review");
    assert_refused(submit("b"), 409, "not waiting");

    assert_eq!(
        plane.post(&format!("{epic}/reject"), json!({"reason": "Split it"}))["decompose_pending"],
        true
    );
    plane.tick(0);
    let kick = plane.kicks().remove(0);
    assert_eq!(
        json!([kick["cause"], kick["reason"], each(&kick["unfinished"], "id")]),
        json!(["rejected", "Split it", "a"])
    );
}

#[test]
fn three_spaced_kicks_and_then_the_epic_is_stuck() {
    let plane = Plane::start(&[with_architect()]);
    let (inbox, epic) = (Inbox::on(&plane), plane.queued());
    plane.tick(0);
    for number in 1..=3 {
        assert_eq!(each(&plane.kicks().into(), "kick"), number.to_string());
        plane.tick(10 * MINUTE - 1);
        assert_eq!((plane.kicks().len(), plane.get(&epic)["phase"].as_str()), (0, Some("queued")));
        plane.tick(1);
    }
    plane.tick(100 * HOUR);
    assert_eq!((plane.kicks().len(), inbox.count("epic.stuck")), (0, 1));
    assert_eq!(each(&plane.get("/v1/epics?phase=stuck")["epics"], "id"), "1");
    assert_eq!(plane.metric("repogate_planning_epics{state=\"stuck\"}"), 1);

    plane.post(&format!("{epic}/replan"), Value::Null);
    plane.tick(0);
    assert_eq!(each(&plane.kicks().into(), "cause"), "new");
}

#[test]
fn a_paused_architect_is_never_resumed_and_loses_no_request() {
    let plane = Plane::start(&[with_architect()]);
    let kicked_before = plane.queued();
    plane.tick(0);
    plane.post("/v1/agents/architect/pause", Value::Null);
    let answer = plane.post("/v1/epics", json!({"repo": "acme/widgets", "issue": 1}));
    assert!(answer["notice"].as_str().unwrap().contains("until you resume the architect"));
    for _ in 0..5 {
        plane.tick(24 * HOUR);
        assert_eq!((plane.kicks().len(), plane.summary()), (0, json!([0, 0, 2, true])));
    }
    assert_eq!(
        (plane.metric("repogate_planning_waiting_on_pause"), &plane.get("/v1/planning")["stuck"]),
        (1, &json!(0))
    );
    assert_refused(
        plane.agent("architect", "PUT", &format!("{kicked_before}/plan"), plan("a")),
        403,
        "paused",
    );

    plane.post("/v1/agents/architect/resume", Value::Null);
    plane.tick(0);
    assert_eq!(
        (each(&plane.kicks().into(), "kick"), plane.summary()),
        ("1 1".into(), json!([0, 0, 2, false]))
    );
}

#[test]
fn the_built_in_architect_is_paused_like_any_other() {
    let plane = Plane::start(&[]);
    plane.post("/v1/agents/builtin/pause", Value::Null);
    let epics = [plane.queued(), plane.queued()];
    plane.tick(HOUR);
    assert_eq!(plane.summary(), json!([0, 0, 2, true]));
    plane.post("/v1/agents/builtin/resume", Value::Null);
    plane.tick(0);
    assert_eq!(plane.summary(), json!([2, 2, 0, false]));
    assert_eq!(each(&plane.get(&epics[1])["tasks"], "depends_on"), r#"[] ["t1"]"#);
}

#[test]
fn the_built_in_architect_leaves_a_persons_plan_alone() {
    let plane = Plane::start(&[]);
    let epic = plane.approved("mine");
    let rejected = plane.post(&format!("{epic}/reject"), json!({"reason": "not yet"}));
    plane.tick(HOUR);
    assert_eq!((&rejected["status"], plane.get(&epic)), (&json!("draft"), rejected.clone()));
}

#[test]
fn an_architect_is_not_shown_an_issue_that_it_may_not_read() {
    let plane = Plane::start(&[with_architect()]);
    plane.post("/v1/epics", json!({"repo": "acme/secrets", "issue": 1}));
    plane.tick(0);
    assert!(plane.kicks().is_empty());
    assert!(plane.get("/v1/epics/1")["notice"].as_str().unwrap().contains("agents.architect.read_repos"));
    assert_refused(plane.agent("architect", "PUT", "/v1/epics/1/plan", plan("a")), 404, "no epic 1");
}

#[test]
fn auto_approval_needs_the_setting_level_six_and_an_insider() {
    for (is_on, level, association, phase) in [
        (true, 6, "MEMBER", "approved"),
        (true, 5, "MEMBER", "review"),
        (false, 6, "OWNER", "review"),
        (true, 6, "CONTRIBUTOR", "review"),
    ] {
        let plane = Plane::start(&[json!({"acmm_level": level, "planning": {"plan_auto_approve": is_on}})]);
        let issue = json!({"number": 6, "title": "Add it", "body": "- [ ] Add it", "author_association": association});
        plane.github.script(move |_| Some(crate::support::Reply::of_json(200, issue.clone())));
        let epic = plane.queued();
        plane.tick(0);
        assert_eq!(plane.get(&epic)["phase"], phase, "{is_on} {level} {association}");
    }
}
