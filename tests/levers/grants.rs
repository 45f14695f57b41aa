//! A grant allows what its denial asked for, and nothing beside it.

use serde_json::{Value, json};

use crate::support::{Agent, Reply, Request, Rig, WIDGETS, eventually};
use crate::{WIDGETS_API, assert_refused, comment, denial, get, logged, post, repogate, rig, rig_with};

/// As `gh pr merge` sends it.
fn merge(agent: &Agent, number: &str) -> Reply {
    agent.send(Request::graphql(
        "mutation PullRequestMerge($input:MergePullRequestInput!){mergePullRequest(input: $input){clientMutationId}}",
        json!({"input": {"pullRequestId": WIDGETS.node("PullRequest", number), "mergeMethod": "SQUASH"}}),
    ))
}

fn merges(rig: &Rig) -> usize {
    rig.github.forwarded().iter().filter(|request| request.text().contains("mergePullRequest")).count()
}

#[test]
fn a_denied_merge_is_explained_granted_once_and_denied_again() {
    let (rig, reason) = (rig(), "mode-too-low");
    let agent = rig.agent("prs");
    let id = denial(merge(&agent, "2"), reason);
    assert!(repogate(&rig, &format!("explain {id}")).output.contains(&format!("repogate grant {id}")));
    let explained = || get(&rig, &format!("/v1/audit/{id}/explain"));
    assert_eq!((&explained()["reason"], &explained()["grantable"]), (&json!(reason), &json!(true)));

    assert!(repogate(&rig, &format!("grant {id} --reason reviewed")).assert_ok().output.contains("pr.merge"));
    assert_eq!(explained()["verdict"], "allow");
    let grant = get(&rig, "/v1/agents/prs")["grants"][0]["id"].as_str().unwrap().to_owned();
    assert_refused(rig.admin("POST", "/v1/grants", json!({"denial": id})), 409, &grant);
    merge(&agent, "3").assert_denied(reason);
    merge(&rig.agent("issues"), "2").assert_denied(reason);

    merge(&agent, "2").assert_ok();
    merge(&agent, "2").assert_denied(reason);
    assert_eq!(merges(&rig), 1);
    assert_eq!(logged(&rig, &format!("grant={grant}"), "action"), ["grant.made", "grant.spent", ""]);
    assert_eq!(logged(&rig, "action=grant.made", "actor"), ["token:admin"]);
}

#[test]
fn a_one_time_grant_outlives_a_crash_and_one_of_many_racers_gets_it() {
    let mut rig = rig();
    post(&rig, "/v1/grants", json!({"denial": denial(merge(&rig.agent("prs"), "2"), "mode-too-low")}));
    rig.restart();
    let racers: Vec<_> = (0..8).map(|_| rig.agent("prs")).collect();
    let winners = std::thread::scope(|scope| {
        let running: Vec<_> = racers.iter().map(|agent| scope.spawn(|| merge(agent, "2"))).collect();
        running.into_iter().map(|racer| racer.join().unwrap()).filter(|it| it.denied().is_none()).count()
    });
    rig.restart();
    merge(&rig.agent("prs"), "2").assert_denied("mode-too-low");
    assert_eq!((winners, merges(&rig)), (1, 1));
}

#[test]
fn a_grant_for_a_time_serves_until_it_is_revoked_or_ends() {
    let rig = rig();
    let agent = rig.agent("read");
    let read = || agent.get("api.github.com/repos/acme/design/issues/1");
    let id = denial(read(), "repo-not-allowed");
    repogate(&rig, &format!("grant {id} --for 15m")).assert_ok();
    (0..3).for_each(|_| drop(read().assert_ok()));
    agent.get("api.github.com/repos/acme/secrets").assert_denied("repo-not-allowed");
    comment(&agent, "design").assert_denied("repo-not-allowed");

    let listed: Value = repogate(&rig, "grant list --json").assert_ok().output.parse().unwrap();
    let revoke = format!("grant revoke {}", listed[0]["id"].as_str().unwrap());
    repogate(&rig, &revoke).assert_ok();
    read().assert_denied("repo-not-allowed");
    repogate(&rig, &revoke).assert_fails_saying(&["no grant", "404"]);

    post(&rig, "/v1/grants", json!({"denial": id, "ttl_s": 1}));
    eventually("its end", || logged(&rig, "action=grant.expired", "agent").pop());
    read().assert_denied("repo-not-allowed");
    assert_eq!(get(&rig, "/v1/grants")["grants"], json!([]));
}

#[test]
fn a_pause_outranks_a_grant_and_leaves_it_unspent() {
    let rig = rig();
    let agent = rig.agent("read");
    post(&rig, "/v1/grants", json!({"denial": denial(comment(&agent, "widgets"), "mode-too-low")}));
    post(&rig, "/v1/pause", json!({"all": true}));
    comment(&agent, "widgets").assert_denied("paused");
    post(&rig, "/v1/resume", json!({"all": true}));
    comment(&agent, "widgets").assert_ok();
}

#[test]
fn a_push_is_granted_rule_by_rule_and_once_means_that_commit() {
    let rig = rig_with(json!({"agents": {"issues": {"repos": [], "read_repos": ["acme/widgets"]}}}));
    let grant_last = |terms: Value| {
        let mut asked = terms;
        asked["denial"] = logged(&rig, "verdict=deny", "id").pop().into();
        post(&rig, "/v1/grants", asked);
    };
    let sandbox = rig.sandbox("prs").cloned(WIDGETS);
    let commit = sandbox.commit(".github/workflows/ci.yml", "on: push");
    sandbox.git("push origin HEAD:main").assert_fails_saying(&["branch-protected"]);
    grant_last(json!({}));
    sandbox.git("push origin HEAD:main").assert_fails_saying(&["path-protected"]);
    grant_last(json!({}));
    sandbox.commit("other", "text");
    sandbox.git("push origin HEAD:main").assert_fails_saying(&["branch-protected"]);
    sandbox.git("push origin HEAD~:main").assert_ok();
    assert_eq!(rig.github.commit_at(WIDGETS, "refs/heads/main"), Some(commit));

    // This agent is refused as soon as git asks for the refs, which must not use up the push's grant.
    let (sandbox, push) = (rig.sandbox("issues").cloned(WIDGETS), "push origin HEAD:refs/heads/agent/x");
    let commit = sandbox.commit("third", "text");
    for _ in ["the refs", "the push"] {
        sandbox.git(push).assert_fails_saying(&["mode-too-low"]);
        grant_last(json!({}));
    }
    sandbox.git(push).assert_ok();
    assert_eq!(rig.github.commit_at(WIDGETS, "refs/heads/agent/x"), Some(commit));
    assert_eq!(logged(&rig, "action=grant.spent&agent=issues", "id").len(), 2);
}

#[test]
fn what_was_not_understood_or_not_denied_cannot_be_granted() {
    let rig = rig();
    let agent = rig.agent("issues");
    let grant = |asked| rig.admin("POST", "/v1/grants", asked);
    comment(&agent, "widgets").assert_ok();
    let good = denial(merge(&agent, "2"), "mode-too-low");
    post(&rig, "/v1/agents/issues/pause", Value::Null);
    for (id, status, cause) in [
        (denial(agent.get("api.github.com/user/repos"), "repo-unresolved"), 422, "repo-unresolved"),
        (denial(agent.get(&format!("{WIDGETS_API}/%2e%2e/secrets")), "malformed"), 422, "malformed"),
        (denial(comment(&agent, "widgets"), "paused"), 422, "paused"),
        (logged(&rig, "verdict=allow", "id").remove(0), 422, "not a denial"),
        (logged(&rig, "action=agent.paused", "id").remove(0), 422, "not a denial"),
        ("0".repeat(28), 404, "no record"),
        ("12".into(), 422, "28 hex digits"),
    ] {
        assert_refused(grant(json!({"denial": id})), status, cause);
    }
    for ttl_s in [0, 7 * 86_400 + 1] {
        assert_refused(grant(json!({"denial": good, "ttl_s": ttl_s})), 422, "7 days");
    }
    assert_eq!(get(&rig, "/v1/grants")["grants"], json!([]));
}
