//! Minted credentials.

use serde_json::{Value, json};

use crate::support::{Agent, Rig, eventually};
use crate::{WIDGETS_API, assert_refused, comment, denial, get, logged, post, repogate, rig, rig_with};

fn login(rig: &Rig, name: &str, secret: &str) -> Agent {
    Agent::new(rig.process.proxy, name, secret, rig.read("state/ca.pem"))
}

/// Its id and its secret.
fn mint(rig: &Rig, asked: Value) -> (String, String) {
    let minted = post(rig, "/v1/credentials", asked);
    ["id", "secret"].map(|key| minted[key].as_str().unwrap().to_owned()).into()
}

#[test]
fn a_credential_has_only_the_rights_that_it_was_left() {
    let rig = rig_with(json!({"agents": {"merge": {"repos": ["acme/widgets", "acme/design"]}}}));
    let narrowing = "--mode prs --repo Acme/Widgets.git --branch agent/task-1/** --deny comment.write";
    let secret = repogate(&rig, &format!("credential mint merge --for 10m --quiet {narrowing}")).assert_ok();
    let agent = login(&rig, "merge", secret.output.trim());
    let delete =
        |name: &str| agent.call("DELETE", &format!("{WIDGETS_API}/git/refs/heads/{name}"), json!({}));
    agent.get(WIDGETS_API).assert_ok();
    assert_eq!(delete("agent/task-1/a").denied(), None);
    delete("agent/task-2/a").assert_denied("branch-protected");
    agent.get("api.github.com/repos/acme/design").assert_denied("repo-not-allowed");
    agent.call("PUT", &format!("{WIDGETS_API}/pulls/2/merge"), json!({})).assert_denied("mode-too-low");
    comment(&agent, "widgets").assert_denied("mode-too-low");
    comment(&rig.agent("merge"), "design").assert_ok();
    login(&rig, "maintain", secret.output.trim()).get(WIDGETS_API).assert_denied("unauthenticated");

    rig.configure(json!({"agents": {"merge": {"repos": ["acme/design"]}}}));
    post(&rig, "/v1/reload", Value::Null);
    agent.get(WIDGETS_API).assert_denied("repo-not-allowed");
}

#[test]
fn wider_rights_are_refused_with_the_cause() {
    let rig = rig();
    for (asked, status, cause) in [
        (json!({"agent": "prs", "mode": "merge"}), 422, "wider than `agents.prs.mode`"),
        (
            json!({"agent": "prs", "repos": ["acme/widgets", "acme/secrets"]}),
            422,
            "acme/secrets is in neither",
        ),
        (json!({"agent": "prs", "repos": ["acme/*"]}), 422, "OWNER/NAME"),
        (json!({"agent": "prs", "branches": ["**"]}), 422, "not within `agents.prs.branches`"),
        (json!({"agent": "prs", "branches": ["agent/x", "main"]}), 422, "\"main\""),
        (json!({"agent": "prs", "allow": ["pr.merge"]}), 422, "unknown field `allow`"),
        (json!({"agent": "prs", "ttl_s": 0}), 422, "ttl_s"),
        (json!({"agent": "prz"}), 404, "did you mean prs"),
        (json!({"agent": "builtin"}), 404, "no agent"),
    ] {
        assert_refused(rig.admin("POST", "/v1/credentials", asked), status, cause);
    }
    assert_eq!(get(&rig, "/v1/credentials")["credentials"], json!([]));
}

#[test]
fn it_outlives_a_crash_and_ends_on_open_connections_when_revoked() {
    let mut rig = rig();
    let [(id, secret), (_, other)] = [(); 2].map(|()| mint(&rig, json!({"agent": "issues"})));
    rig.restart();
    let agent = login(&rig, "issues", &secret);
    comment(&agent, "widgets").assert_ok();
    let page = get(&rig, "/v1/credentials?agent=issues&limit=1");
    let rest = get(&rig, &format!("/v1/credentials?cursor={}", page["next"].as_str().unwrap()));
    assert_ne!(page["credentials"][0]["id"], rest["credentials"][0]["id"]);
    assert_eq!(get(&rig, "/v1/agents/issues")["credentials"], 2);

    repogate(&rig, &format!("credential revoke {id}")).assert_ok();
    assert_eq!(
        agent.get(WIDGETS_API).assert_denied("unauthenticated").status,
        403,
        "a new tunnel would get 407"
    );
    rig.restart();
    login(&rig, "issues", &secret).get(WIDGETS_API).assert_denied("unauthenticated");
    login(&rig, "issues", &other).get(WIDGETS_API).assert_ok();
    let history = logged(&rig, &format!("credential={id}"), "action");
    assert_eq!(history, ["credential.minted", "", "credential.revoked"]);

    let stored =
        ["", "-wal"].map(|end| std::fs::read(rig.path(&format!("state/store.sqlite{end}"))).unwrap());
    let seen = format!("{:?}{page}{rest}{}", rig.audit(), String::from_utf8_lossy(&stored.concat()));
    assert!(seen.contains(&id) && !seen.contains(&secret) && !seen.contains(&other));
}

#[test]
fn it_ends_by_itself() {
    let rig = rig();
    let (id, secret) = mint(&rig, json!({"agent": "read", "ttl_s": 1}));
    assert_eq!(eventually("its end", || logged(&rig, "action=credential.expired", "credential").pop()), id);
    login(&rig, "read", &secret).get(WIDGETS_API).assert_denied("unauthenticated");
}

#[test]
fn a_grant_for_one_sandbox_serves_no_other() {
    let rig = rig();
    let [(id, secret), (_, other)] = [(); 2].map(|()| mint(&rig, json!({"agent": "read"})));
    let agent = login(&rig, "read", &secret);
    let [first, second] = [(); 2].map(|()| denial(comment(&agent, "widgets"), "mode-too-low"));
    post(&rig, "/v1/grants", json!({"denial": first, "ttl_s": 600}));
    comment(&login(&rig, "read", &other), "widgets").assert_denied("mode-too-low");
    comment(&rig.agent("read"), "widgets").assert_denied("mode-too-low");
    comment(&agent, "widgets").assert_ok();
    rig.admin("DELETE", &format!("/v1/credentials/{id}"), Value::Null).assert_ok();
    assert_refused(rig.admin("POST", "/v1/grants", json!({"denial": second})), 409, "has ended");
}
