//! How issues become epics, and the status comment.

use std::sync::atomic::{AtomicBool, Ordering};

use aws_lc_rs::hmac;
use serde_json::{Value, json};

use crate::plane::{HOUR, MINUTE, Plane, request};
use crate::support::{DESIGN, Reply, WIDGETS};
use crate::{assert_refused, each, watching};

const SECRET: &str = "webhook-secret-0123456789";

fn with_webhook() -> Plane {
    let plane = Plane::start(&[watching()]);
    plane.write_file("webhook", SECRET);
    plane.reload(json!({"planning": {"webhook_secret": {"file": "webhook"}}}));
    plane
}

fn labelled(plane: &Plane, repo: &str, issue: u64) -> String {
    let (issue, repository) = (plane.github.issue(WIDGETS, issue).to_json(), json!({"full_name": repo}));
    let (label, sender) = (json!({"name": "Plan"}), json!({"login": "maintainer"}));
    json!({"action": "labeled", "label": label, "issue": issue, "repository": repository, "sender": sender})
        .to_string()
}

fn deliver(plane: &Plane, secret: &str, body: &str) -> Reply {
    let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body.as_bytes());
    let delivery = request("POST", "/v1/webhooks/github", Value::Null).with_body(body.to_owned());
    let delivery = delivery.with_header("x-hub-signature-256", &format!("sha256={}", hex::encode(signature)));
    plane.send(delivery.with_header("x-github-event", "issues"))
}

fn planned(plane: &Plane) -> String {
    each(&plane.get("/v1/epics")["epics"], "issue")
}

#[test]
fn an_issue_has_one_epic_under_races_and_any_letter_case() {
    let plane = &with_webhook();
    let issue = plane.github.open_issue(WIDGETS, "Big", "", &["PLAN", "epic"]);
    std::thread::scope(|scope| {
        for repo in ["acme/widgets", "ACME/Widgets", "https://github.com/Acme/widgets.git"].repeat(5) {
            scope.spawn(move || {
                assert_eq!(plane.post("/v1/epics", json!({"repo": repo, "issue": issue}))["id"], 1)
            });
            scope.spawn(move || {
                assert_eq!(deliver(plane, SECRET, &labelled(plane, repo, issue)).json()["epic"], 1)
            });
        }
        scope.spawn(|| plane.tick(0));
    });
    for labels in [json!([]), json!(["plan"])] {
        plane.github.issue(WIDGETS, issue).edit(&json!({"labels": labels}));
        plane.tick(MINUTE);
    }
    assert_eq!((planned(plane), plane.github.issue(WIDGETS, issue).comments.len()), (issue.to_string(), 1));
}

#[test]
fn labels_work_only_when_switched_on_at_level_five() {
    for off in [json!({"acmm_level": 4}), json!({"acmm_level": 6, "planning": {"plan_from_label": null}})] {
        let plane = with_webhook();
        plane.reload(off);
        let issue = plane.github.open_issue(WIDGETS, "Big", "", &["plan"]);
        plane.tick(HOUR);
        assert_eq!(
            deliver(&plane, SECRET, &labelled(&plane, "acme/widgets", issue)).json(),
            json!({"epic": null})
        );
        assert_eq!((planned(&plane), plane.github.requests().len()), (String::new(), 0));
        let epic = plane.post("/v1/epics", json!({"repo": "acme/widgets", "issue": issue}));
        assert_eq!(
            json!([epic["status"], epic["decompose_pending"], epic["requested"]["by"]]),
            json!(["draft", true, "token:admin"])
        );
    }
}

#[test]
fn polling_reads_every_page_and_skips_what_is_no_open_issue_of_a_watched_repository() {
    let plane = Plane::start(&[watching()]);
    plane.post("/v1/agents/builtin/pause", Value::Null);
    for _ in 0..101 {
        plane.github.open_issue(WIDGETS, "Big", "", &["epic"]);
    }
    plane.github.issue(WIDGETS, 2).edit(&json!({"labels": ["plan"]}));
    plane.github.issue(WIDGETS, 4).edit(&json!({"labels": ["plan"], "state": "closed"}));
    plane.github.open_issue(DESIGN, "Unwatched", "", &["plan"]);
    plane.tick(0);
    assert_eq!(plane.summary(), json!([0, 0, 101, true]));
    let first = plane.get("/v1/epics");
    let second = plane.get(&format!("/v1/epics?cursor={}", first["next"].as_str().unwrap()));
    assert_eq!((each(&second["epics"], "id"), &second["next"]), ("1".into(), &Value::Null));
}

#[test]
fn polling_keeps_its_pace_sends_etags_and_waits_out_a_rate_limit() {
    let plane = Plane::start(&[watching()]);
    plane.github.script(|request| {
        let is_known = request.header("if-none-match") == Some("\"v1\"");
        Some(if is_known {
            Reply::new(304, "")
        } else {
            Reply::of_json(200, json!([])).with_header("etag", "\"v1\"")
        })
    });
    let conditional = |seconds| {
        plane.tick(seconds);
        plane.github.take_requests().iter().map(|it| it.header("if-none-match").is_some()).collect::<Vec<_>>()
    };
    assert_eq!([conditional(0), conditional(59), conditional(1)], [vec![false; 2], vec![], vec![true; 2]]);
    assert!(!plane.control.metrics_text().contains("job=\"poll\""));

    plane.github.clear_scripts();
    plane.github.script(|_| Some(Reply::error(429, "Slow down").with_header("retry-after", "600")));
    assert_eq!([conditional(60).len(), conditional(60).len()], [1, 0]);
    assert_refused(
        plane.admin("POST", "/v1/epics", json!({"repo": "acme/widgets", "issue": 1})),
        503,
        "rate limit",
    );
}

#[test]
fn the_epic_names_whoever_added_the_label() {
    let plane = Plane::start(&[watching()]);
    let by = |login, label| json!({"event": "labeled", "actor": {"login": login}, "label": {"name": label}});
    let events = json!([by("early", "plan"), by("triager", "Plan"), by("bot", "bug"), {"event": "closed", "actor": null}]);
    plane
        .github
        .script(move |it| it.path().ends_with("/events").then(|| Reply::of_json(200, events.clone())));
    plane.github.open_issue(WIDGETS, "Big", "", &["plan"]);
    plane.tick(0);
    let epic = plane.get("/v1/epics/1");
    assert_eq!(
        json!([epic["requested"]["by"], epic["source"]["author"]]),
        json!(["github:triager", "maintainer"])
    );
}

#[test]
fn a_delivery_needs_its_signature_and_a_watched_repository() {
    let plane = with_webhook();
    let issue = plane.github.open_issue(WIDGETS, "Big", "", &["plan"]);
    let body = labelled(&plane, "acme/widgets", issue);
    assert_refused(deliver(&plane, "another", &body), 401, "does not sign");
    assert_refused(deliver(&Plane::start(&[watching()]), "", &body), 401, "planning.webhook_secret");
    deliver(&plane, SECRET, &labelled(&plane, "acme/design", issue)).assert_ok();
    assert_eq!(planned(&plane), "");
    let form = form_urlencoded::Serializer::new(String::new()).append_pair("payload", &body).finish();
    assert_eq!(deliver(&plane, SECRET, &form).json()["epic"], 1);
    assert_eq!(plane.get("/v1/epics/1")["requested"]["by"], "github:maintainer");
}

#[test]
fn one_comment_is_kept_current_even_when_an_answer_is_lost() {
    let plane = Plane::start(&[watching(), json!({"admin": {"public_url": "https://gate.example"}})]);
    let issue = plane.github.open_issue(WIDGETS, "Ping @everyone", "- [ ] Ping @everyone", &["plan"]);
    let is_first = AtomicBool::new(true);
    plane.github.script(move |it| {
        (it.method == "POST" && is_first.swap(false, Ordering::SeqCst))
            .then(|| Reply::error(502, "Bad Gateway"))
    });
    plane.tick(0);
    // GitHub took the comment after all.
    plane.github.answer(plane.github.requests().pop().unwrap()).assert_ok();
    let comment = || {
        let comments = plane.github.issue(WIDGETS, issue).comments.clone();
        assert_eq!(comments.len(), 1);
        comments[0].body.clone()
    };
    assert!(comment().contains("Queued"));
    plane.tick(2 * MINUTE);
    assert!(comment().contains("awaits review") && comment().contains("(https://gate.example/#/epics/1)"));
    plane.approve("/v1/epics/1");
    plane.tick(0);
    assert!(comment().contains("is approved; 0 of 1") && !comment().contains('@'), "{}", comment());
    plane.github.take_requests();
    plane.tick(HOUR);
    assert!(plane.github.requests().iter().all(|request| request.method == "GET"));
}

#[test]
fn a_comment_that_github_refuses_is_tried_ever_more_seldom() {
    let plane = Plane::start(&[watching()]);
    plane.github.open_issue(WIDGETS, "Big", "", &["plan"]);
    plane.github.script(|it| (it.method == "POST").then(|| Reply::error(403, "Resource not accessible")));
    let was_tried = |minute: &i64| {
        plane.tick(if *minute == 0 { 0 } else { MINUTE });
        plane.github.take_requests().iter().any(|request| request.method == "POST")
    };
    assert_eq!((0..16).filter(was_tried).collect::<Vec<_>>(), [0, 2, 6, 14]);
}
