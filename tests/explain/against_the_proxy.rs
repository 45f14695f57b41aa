//! What `explain` says offline is what the running proxy does.

use std::path::Path;

use repogate::config::{Config, from_yaml};
use repogate::explain::{self, Circumstances, Explanation, World, explain_request};
use serde_json::{Value, json};

use crate::support::github::world::OID;
use crate::support::{MODES, Request, Rig, SECRETS, WIDGETS};
use crate::{BINARY, repogate};

/// Each as written for `explain`, with its body, and as sent.
fn requests() -> Vec<(String, Value, Request)> {
    let rest = |method: &str, path: &str, body: Value| {
        let sent = Request::new(method, &format!("api.github.com{path}"));
        (format!("{method} {path}"), body.clone(), if body.is_null() { sent } else { sent.with_json(body) })
    };
    let url =
        |method: &str, url: &str| (format!("{method} https://{url}"), Value::Null, Request::new(method, url));
    let mutate = |field: &str, input: String| {
        let document = format!("mutation{{{field}(input:{{{input}}}){{clientMutationId}}}}");
        (format!("graphql {document}"), Value::Null, Request::graphql(&document, Value::Null))
    };
    let delete = |repo: &str, name: &str| {
        let command = format!("{OID} {} {name}\0report-status", "0".repeat(40));
        let sent = Request::new("POST", &format!("github.com/{repo}.git/git-receive-pack"));
        (
            format!("push {repo} :{name}"),
            Value::Null,
            sent.with_body(format!("{:04x}{command}0000", command.len() + 4)),
        )
    };
    let file = |branch: &str| json!({"message": "m", "content": "", "branch": branch});
    let (issue, pull, hold) =
        (WIDGETS.node("Issue", "1"), WIDGETS.node("PullRequest", "2"), WIDGETS.node("Label", "hold"));
    vec![
        rest("GET", "/repos/acme/widgets/readme", Value::Null),
        rest("GET", "/repos/acme/secrets", Value::Null),
        rest("GET", "/repositories/1002", Value::Null),
        rest("GET", "/user/repos", Value::Null),
        rest("GET", "/repos/acme/widgets/../secrets", Value::Null),
        rest("GET", "/search/issues?q=repo:acme/secrets+bug", Value::Null),
        rest("PUT", "/repos/acme/widgets/pulls/2/merge", json!({})),
        rest("PATCH", "/repos/acme/widgets/issues/1", json!({"title": "t"})),
        rest("PATCH", "/repos/acme/widgets/issues/2", json!({"title": "t"})),
        rest("PATCH", "/repos/acme/widgets/issues/4", json!({"labels": []})),
        rest("PUT", "/repos/acme/widgets/pulls/5/update-branch", json!({})),
        rest("PUT", "/repos/acme/widgets/contents/a.txt", file("agent/a")),
        rest("PUT", "/repos/acme/widgets/contents/.github/workflows/a.yml", file("agent/a")),
        rest("POST", "/repos/acme/widgets/issues", json!({"title": format!("ghp_{}", "a".repeat(36))})),
        mutate("closeIssue", format!("issueId:{issue:?}")),
        mutate("closeIssue", format!("issueId:{:?}", SECRETS.node("Issue", "1"))),
        mutate("mergePullRequest", format!("pullRequestId:{pull:?}")),
        mutate("addLabelsToLabelable", format!("labelableId:{issue:?},labelIds:[{hold:?}]")),
        delete("acme/widgets", "refs/heads/agent/a"),
        delete("acme/widgets", "refs/heads/main"),
        delete("acme/widgets", "refs/tags/v1"),
        url("GET", "raw.githubusercontent.com/acme/secrets/main/README.md"),
        url("GET", "objects.githubusercontent.com/anything"),
        url("GET", "repogate.internal/v1/ready"),
    ]
}

/// What the fake GitHub holds.
fn world() -> World {
    let facts = json!({
        "repos": {"acme/secrets": {"id": 1002}, "acme/widgets": "WIDGETS"},
        "nodes": {
            WIDGETS.node("Issue", "1"): "Issue:acme/widgets#1",
            SECRETS.node("Issue", "1"): "Issue:acme/secrets#1",
            WIDGETS.node("PullRequest", "2"): "PullRequest:acme/widgets#2",
            WIDGETS.node("Label", "hold"): "Label:acme/widgets:hold",
        },
    });
    let widgets = "{issues: {4: {labels: [hold]}}, pulls: {2: {}, 5: {head: main}}}";
    from_yaml(&facts.to_string().replace("\"WIDGETS\"", widgets)).unwrap()
}

fn offline(config: &Path, agent: &str, written: &str, body: &Value) -> Explanation {
    let request = explain::Request::new(written, Some(body).filter(|body| !body.is_null())).unwrap();
    let circumstances = Circumstances::Supposed { holds_task: false };
    explain_request(&Config::load(config).unwrap(), agent, &request, &world(), circumstances).unwrap()
}

#[test]
fn every_mode_gets_the_same_verdict_offline_and_the_log_replays_unchanged() {
    let rig = Rig::start(BINARY, json!({}));
    let mut reasons = std::collections::BTreeSet::new();
    for mode in MODES {
        let agent = rig.agent(mode);
        for (written, body, sent) in requests() {
            let reason =
                offline(&rig.path("repogate.yaml"), mode, &written, &body).ruling.reason.map(<&str>::from);
            assert_eq!(reason, agent.send(sent).denied(), "{mode}: {written}");
            reasons.insert(reason);
        }
    }
    assert_eq!(reasons.len(), 10, "an allowance and nine reasons: {reasons:?}");

    let replay = repogate(&rig, &["replay", "--config", "repogate.yaml", "--exit-code", "--json"]);
    assert_eq!((replay.code, &replay.json()["groups"]), (0, &json!([])));
    assert!(replay.json()["unchanged"].as_u64().unwrap() > 80, "{}", replay.out);
}

#[test]
fn a_denial_is_explained_by_its_id_and_its_mend_lets_the_request_through() {
    let mut rig = Rig::start(BINARY, json!({}));
    let merge = |rig: &Rig| {
        rig.agent("prs").call("PUT", "api.github.com/repos/acme/widgets/pulls/2/merge", json!({}))
    };
    merge(&rig).assert_denied("mode-too-low");
    let denial = rig.audit_line(|line| line["verdict"] == "deny");
    let id = denial["id"].as_str().unwrap();

    repogate(&rig, &["explain", id])
        .assert_says(0, &["NO pr.merge in acme/widgets", "add pr.merge to agents.prs.allow"]);
    let ran = repogate(&rig, &["explain", id, "--json", "--exit-code"]);
    assert_eq!((ran.code, &ran.json()["grantable"]), (1, &json!(true)));

    rig.configure(json!({"agents": {"prs": {"allow": [ran.json()["mend"]["changes"][0]["value"]]}}}));
    rig.restart();
    merge(&rig).assert_ok();
    let now = repogate(&rig, &["explain", id, "--json"]).json();
    assert_eq!((&now["verdict"], &now["logged"]["verdict"]), (&json!("allow"), &json!("deny")));
}

#[test]
fn a_request_that_was_not_understood_has_no_mend_and_no_grant() {
    let rig = Rig::start(BINARY, json!({}));
    rig.agent("prs").get("api.github.com/user/repos").assert_denied("repo-unresolved");
    let denial = rig.audit_line(|line| line["verdict"] == "deny");
    let told = repogate(&rig, &["explain", denial["id"].as_str().unwrap(), "--json"]).json();
    assert_eq!((&told["reason"], &told["grantable"]), (&json!("repo-unresolved"), &json!(false)));
    assert_eq!(told["mend"]["changes"], json!([]));

    repogate(&rig, &["explain", &"0".repeat(28)]).assert_says(2, &["has no record"]);
    repogate(&rig, &["explain", "GET", "/user"]).assert_says(2, &["give --agent"]);
}

#[test]
fn pushed_files_are_judged_offline_and_replayed_under_new_protected_paths() {
    let rig = Rig::start(BINARY, json!({"protected_paths": ["Makefile"]}));
    let sandbox = rig.sandbox("prs").cloned(WIDGETS);
    let explain = |file| {
        repogate(&rig, &["explain", "--agent", "prs", "--file", file, "push", "acme/widgets", "agent/a"])
    };
    sandbox.commit("run.sh", "true");
    sandbox.git("push origin HEAD:agent/a").assert_ok();
    explain("run.sh").assert_says(0, &["verdict   allow"]);
    sandbox.git("push origin HEAD:topic").assert_fails_saying(&["branches"]);
    sandbox.commit("Makefile", "all:");
    sandbox.git("push origin HEAD:agent/a").assert_fails_saying(&["protected_paths"]);
    explain("./Makefile").assert_says(0, &["deny path-protected", "add workflow.write to agents.prs.allow"]);

    let replay = |changes| {
        rig.configure(changes);
        repogate(&rig, &["replay", "--config", "repogate.yaml"])
    };
    replay(json!({"protected_paths": ["*.sh"]}))
        .assert_says(0, &["1 newly denied, 1 newly allowed", "path-protected"]);
    // The push to `topic` was refused before its commits were looked at.
    replay(json!({"protected_paths": ["Makefile"], "agents": {"prs": {"branches": ["**"]}}}))
        .assert_says(0, &["0 newly denied, 0 newly allowed, 1 perhaps allowed", "cut-short"]);
}
