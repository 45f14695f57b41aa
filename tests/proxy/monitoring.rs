//! The log of decisions, health checks and metrics.

use serde_json::{Value, json};

use crate::cases::request;
use crate::rig;
use crate::support::github::TOKEN;
use crate::support::{Request, Rig, WIDGETS, eventually, secret_of};

#[track_caller]
fn assert_has(line: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&line[key], value, "{key} of {line}");
    }
}

#[test]
fn an_allowed_request_is_one_line_with_every_field() {
    let rig = rig();
    let reply = rig.agent("read").send(request("GET ~/readme?token=signed")).assert_ok();
    let line = rig.audit_line(|line| line["verdict"] == "allow");
    let expected = json!({
        "agent": "read", "method": "GET", "host": "api.github.com", "path": "/repos/acme/widgets/readme",
        "repos": ["acme/widgets"], "actions": ["repo.read"], "reason": null, "status": 200,
        "bytes_out": reply.body.len(), "github_request_id": "FAKE:0001",
    });
    assert_has(&line, expected);
    let age = jiff::Timestamp::now().duration_since(line["time"].as_str().unwrap().parse().unwrap());
    assert!((0..120).contains(&age.as_secs()) && line["duration_us"].as_u64().unwrap() > 0, "{line}");
    assert!(line["client"].as_str().unwrap().starts_with("127.0.0.1:"));
    assert_eq!(rig.audit().iter().filter(|line| line["agent"] == "read").count(), 1);
}

#[test]
fn a_graphql_line_names_the_operation_and_a_denial_its_reason() {
    let rig = rig();
    let id = WIDGETS.node("Issue", "1");
    let close = Request::graphql(
        &format!(r#"mutation Close{{closeIssue(input:{{issueId:"{id}"}}){{__typename}}}}"#),
        Value::Null,
    );
    rig.agent("read").send(close.clone());
    let denied = rig.audit_line(|line| line["verdict"] == "deny");
    assert_has(&denied, json!({"agent": "read", "reason": "mode-too-low", "repos": ["acme/widgets"]}));
    assert!(
        denied["operation"].as_str().unwrap().contains("Close")
            && denied["actions"].to_string().contains("issue.write"),
        "{denied}"
    );

    rig.agent("issues").send(close.clone()).assert_ok();
    let allowed = rig.audit_line(|line| line["agent"] == "issues" && line["verdict"] == "allow");
    let ended = rig.audit_line(|line| line["id"] == allowed["id"] && line["status"] == 200);
    assert_has(&ended, json!({"bytes_in": close.body.len()}));
    assert_ne!(allowed["id"], denied["id"]);
}

#[test]
fn a_write_is_in_the_log_before_github_gets_it() {
    let mut rig = rig();
    let relay = crate::relay::Relay::start();
    rig.configure(json!({"upstream": crate::routing("uploads.github.com:443", &relay.server)}));
    rig.restart();
    let mut connection = rig.agent("maintain").connect("uploads.github.com").unwrap();
    let upload = request("POST uploads.github.com/repos/acme/widgets/releases/1/assets?name=a bytes");
    let uploading = std::thread::spawn(move || connection.send(upload).is_err());
    let _unanswered = relay.next_request();
    rig.process.kill();
    assert!(uploading.join().unwrap());
    assert!(rig.audit().iter().any(|line| line["actions"] == json!(["release.write"])), "{:?}", rig.audit());
}

fn metrics(rig: &Rig) -> Vec<String> {
    let text = rig.send_admin(rig.admin_request("GET", "/metrics")).assert_ok().text();
    text.lines().filter(|line| !line.starts_with('#')).map(Into::into).collect()
}

#[test]
fn health_needs_no_token_and_metrics_count_with_bounded_labels() {
    let rig = rig();
    for path in ["/healthz", "/readyz"] {
        rig.send_admin(rig.admin_request("GET", path)).assert_ok();
    }
    let agent = rig.agent("read");
    for round in 0..17 {
        agent.get(&format!("api.github.com/repos/acme/chosen-{round}")).assert_denied("repo-not-allowed");
        agent.send(Request::new(&format!("CHOSEN{round}"), &format!("api.github.com/chosen-{round}")));
        agent.graphql(&format!("query chosen{round}{{viewer{{login}}}}")).assert_ok();
        let stranger =
            crate::support::Agent::new(agent.proxy, &format!("chosen-{round}"), "x", agent.ca_pem.clone());
        stranger.get("unlisted.test/").assert_denied("unauthenticated");
        agent.get("unlisted.test/").assert_denied("host-not-allowed");
    }
    let counted = |series: &String| series.contains("repo-not-allowed") && series.ends_with(" 17");
    let all =
        eventually("the count of denials", || Some(metrics(&rig)).filter(|all| all.iter().any(counted)))
            .join("\n");
    for text in ["chosen", "unlisted", TOKEN, &secret_of("read")] {
        assert!(!all.to_lowercase().contains(text), "{text} is in:\n{all}");
    }
}
