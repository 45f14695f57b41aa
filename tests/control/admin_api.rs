//! Tokens, roles, errors, review and the document that describes them.

use serde_json::{Value, json};

use crate::plane::{Plane, request};
use crate::support::{github, secret_of};
use crate::{assert_refused, each, plan};

const ROLES: [&str; 3] = ["viewer", "reviewer", "admin"];

fn with_tokens() -> Plane {
    let plane = Plane::start(&[]);
    for role in ROLES {
        plane.write_file(role, &format!("\u{feff}token-of-the-{role}\r\n"));
        plane.reload(
            json!({"admin": {"tokens": {format!("a-{role}"): {"secret": {"file": role}, "role": role}}}}),
        );
    }
    plane
}

fn with_token(plane: &Plane, token: &str, method: &str, path: &str, body: Value) -> crate::support::Reply {
    plane.send(request(method, path, body).with_header("authorization", &format!("bearer {token}")))
}

#[test]
fn every_documented_call_needs_its_token_and_role() {
    let plane = with_tokens();
    let document = plane.get("/v1/openapi.json");
    let (mut open, mut writes_for_viewers) = (Vec::new(), Vec::new());
    for (template, operations) in document["paths"].as_object().unwrap() {
        let path =
            template.replace("{id}", "9").replace("{task}", "a").replace("{name}", "nobody") + "?limit=0";
        for (method, operation) in operations.as_object().unwrap() {
            let Some(needed) = operation["security"][0]["token"][0].as_str() else {
                open.push(template.as_str());
                continue;
            };
            let status =
                |token: &str| with_token(&plane, token, &method.to_uppercase(), &path, Value::Null).status;
            assert_eq!(
                [status(""), status("wrong"), status(&secret_of("worker"))],
                [401; 3],
                "{method} {path}"
            );
            let allowed = ROLES.map(|role| !matches!(status(&format!("token-of-the-{role}")), 401 | 403));
            let rank = ROLES.iter().position(|role| *role == needed).unwrap();
            assert_eq!(allowed, [0, 1, 2].map(|own| own >= rank), "{method} {path}");
            writes_for_viewers.extend((rank == 0 && method != "get").then_some(template.as_str()));
        }
    }
    assert_eq!(open, ["/healthz", "/metrics", "/readyz", "/v1/webhooks/github"]);
    assert_eq!(writes_for_viewers, ["/v1/plan", "/v1/session", "/v1/session"]);
    assert_eq!(plane.send(request("GET", "/v1/openapi.json", Value::Null)).status, 401);
}

#[test]
fn the_document_is_whole_and_the_manual_lists_its_calls() {
    let document = Plane::start(&[]).get("/v1/openapi.json");
    for reference in document.to_string().split("\"$ref\":\"#").skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer}");
    }
    let manual = include_str!("../../docs/admin-api.md");
    for (path, operations) in document["paths"].as_object().unwrap() {
        for method in operations.as_object().unwrap().keys() {
            assert!(manual.contains(&format!("`{} {path}`", method.to_uppercase())), "{method} {path}");
        }
    }
}

#[test]
fn a_review_edits_the_plan_and_each_step_names_who_took_it() {
    let plane = with_tokens();
    let epic = plane.approved("a b<a c<b");
    let review = |method, path: &str, body| {
        with_token(&plane, "token-of-the-reviewer", method, &format!("{epic}{path}"), body)
    };
    review(
        "POST",
        "/tasks",
        json!({"id": 4, "title": " Fix a typo ", "execution": "Agent-Suitable", "depends_on": ["c"]}),
    )
    .assert_ok();
    review("PATCH", "/tasks/c", json!({"title": "Sign", "execution": "human_required"})).assert_ok();
    assert_refused(review("DELETE", "/tasks/b?revision=2", Value::Null), 409, "at revision 4");
    assert_refused(review("PATCH", "/tasks/a", json!({"depends_on": [4]})), 422, "cycle");
    let edited = review("DELETE", "/tasks/b?revision=4", Value::Null).json();
    assert_eq!(json!([edited["status"], edited["revision"]]), json!(["draft", 5]));
    assert_eq!(each(&edited["tasks"], "depends_on"), r#"[] ["a"] ["c"]"#);
    assert_eq!(each(&edited["tasks"], "tier"), "medium medium simple");
    assert_eq!(edited["ungated_writers"], json!(["issues", "maintain", "merge", "prs"]));
    assert_eq!(
        review("POST", "/approve", json!({"revision": 5})).json()["approved"]["by"],
        "token:a-reviewer"
    );

    let mut events = plane.get("/v1/events?epic=1")["events"].take();
    events.as_array_mut().unwrap().retain(|event| event["by"] == "token:a-reviewer");
    assert_eq!(each(&events, "kind"), "plan.edited plan.awaits_review plan.edited plan.edited plan.approved");
    assert_eq!(each(&plane.get(&format!("{epic}/plan?revision=2"))["tasks"], "id"), "a b c");

    plane.reload(json!({"admin": {"tokens": {"a-reviewer": null}}}));
    assert_eq!(review("GET", "", Value::Null).status, 401);
}

#[test]
fn bad_input_is_refused_with_its_cause_and_changes_nothing() {
    let plane = Plane::start(&[]);
    let before = plane.get(&plane.approved("a"));
    let task = |key: &str, value: Value| {
        let mut plan = plan("a");
        plan["tasks"][0][key] = value;
        plan
    };
    for (method, path, body, status, cause) in [
        ("POST", "/v1/epics", json!({"repo": "widgets", "issue": 1}), 422, "OWNER/NAME"),
        ("POST", "/v1/epics", json!({"repo": "acme/widgets", "issue": -1}), 422, "issue"),
        ("POST", "/v1/epics", json!({"repo": "acme/widgets", "issue": 2}), 422, "is a pull request"),
        ("POST", "/v1/epics", json!({"repo": "acme/widgets", "issue": 99}), 404, "no issue acme/widgets#99"),
        ("PUT", "/v1/epics/1/plan", task("execution", json!("agent")), 422, "did you mean `agent_suitable`"),
        ("PUT", "/v1/epics/1/plan", task("branch", json!("agent/a")), 422, "unknown field `branch`"),
        ("PUT", "/v1/epics/1/plan", task("branches", json!(["//!x"])), 422, "no ref could match"),
        ("PUT", "/v1/epics/1/plan", task("id", json!("a/b")), 422, "tasks[0].id"),
        ("PUT", "/v1/epics/1/plan", task("title", json!(" ")), 422, "no title"),
        ("PUT", "/v1/epics/1/plan", task("title", json!("x".repeat(3 << 20))), 413, "over the limit"),
        ("PUT", "/v1/epics/7/plan", plan("a"), 404, "no epic 7"),
        ("POST", "/v1/epics/1/approve", Value::Null, 422, "missing field `revision`"),
        ("POST", "/v1/epics/1/approve", json!({"revision": -1}), 409, "at revision 2"),
        ("DELETE", "/v1/epics/1/tasks/a", Value::Null, 422, "at least one task"),
        ("DELETE", "/v1/epics/1", Value::Null, 405, "another method"),
        ("GET", "/v1/epics/x", Value::Null, 400, "x"),
        ("GET", "/v1/epics?limit=501", Value::Null, 400, "1 to 500"),
        ("GET", "/v1/epics?phse=review", Value::Null, 400, "phse"),
        ("GET", "/v1/nothing", Value::Null, 404, "no such path"),
        ("POST", "/v1/agents/workr/pause", Value::Null, 404, "did you mean worker?"),
    ] {
        assert_refused(plane.admin(method, path, body), status, cause);
    }
    assert_eq!((plane.get("/v1/epics/1"), plane.summary()), (before, json!([1, 0, 0, false])));
}

#[test]
fn any_text_survives_the_store() {
    let plane = Plane::start(&[]);
    let (epic, mut tasks) = (plane.queued(), plan("a"));
    tasks["tasks"][0]["title"] = "'); DROP TABLE epics; --\0<b>é😀".into();
    plane.admin("PUT", &format!("{epic}/plan"), tasks.clone()).assert_ok();
    plane.approve(&epic);
    assert_eq!(plane.task("worker", "a/claim").json()["title"], tasks["tasks"][0]["title"]);
}

#[test]
fn the_configuration_is_shown_without_secrets_and_a_bad_reload_keeps_it() {
    let plane = with_tokens();
    let shown = plane.get("/v1/config");
    let replan = json!({"enabled": true, "interval_s": 1800, "stall_threshold_s": 21_600, "max_replans": 5});
    assert_eq!(shown["settings"]["governor"]["replan"], replan);
    assert_eq!(shown["settings"]["classifier"]["simple_keywords"][0], "typo");
    for secret in [github::TOKEN, "token-of-the", &secret_of("worker")] {
        assert!(!shown.to_string().contains(secret), "{secret}");
    }
    plane.configure(json!({"planning": {"architect": "archtect"}}));
    assert_refused(plane.admin("POST", "/v1/reload", Value::Null), 422, "did you mean `architect`");
    assert_eq!(plane.get("/v1/config"), shown);
}

#[test]
fn the_skill_planner_answers_any_intent() {
    let plan = Plane::start(&[]).post("/v1/plan", json!({"intent": "fix the crash, then cut a release"}));
    assert_eq!(plan["steps"][0]["skillId"], "reproduce-bug");
}
