use serde_json::json;

use crate::support::WIDGETS;
use crate::{WORKFLOW, rig, run};

const REPO: &str = "api.github.com/repos/acme/widgets";

#[test]
fn moving_a_ref_to_an_existing_commit_is_judged_like_pushing_it() {
    let (rig, person) = rig(json!({}));
    let clean = person.commit("a.txt", "a");
    let guilty = person.commit(WORKFLOW, "changed");
    // On no branch afterwards, like a commit that was made through the API or in a fork.
    run(&person, &[&format!("push origin {guilty}:refs/heads/gone"), "push --delete origin gone"]);
    let agent = rig.agent("maintain");
    let repository =
        agent.graphql("{repository(owner:\"acme\",name:\"widgets\"){id}}").json()["data"]["repository"]["id"]
            .clone();
    let ways = |commit: &str| {
        [
            agent.call("POST", &format!("{REPO}/git/refs"), json!({"ref": "refs/heads/agent/new", "sha": commit})),
            agent.call("POST", &format!("{REPO}/git/refs"), json!({"ref": "refs/tags/v9", "sha": commit})),
            agent.call("PATCH", &format!("{REPO}/git/refs/heads/agent/feature"), json!({"sha": commit})),
            agent.call("POST", &format!("{REPO}/merges"), json!({"base": "agent/feature", "head": commit})),
            agent.call("POST", &format!("{REPO}/releases"), json!({"tag_name": "v9", "target_commitish": commit})),
            agent.graphql(&format!(
                "mutation{{createRef(input:{{repositoryId:{repository},name:\"refs/heads/agent/new\",oid:\"{commit}\"}}){{clientMutationId}}}}"
            )),
            agent.graphql(&format!(
                "mutation{{mergeBranch(input:{{repositoryId:{repository},base:\"agent/feature\",head:\"{commit}\"}}){{clientMutationId}}}}"
            )),
        ]
    };
    ways(&clean).into_iter().for_each(|reply| drop(reply.assert_ok()));
    ways(&guilty).into_iter().for_each(|reply| drop(reply.assert_denied("path-protected")));
    ways(&"1".repeat(40)).into_iter().for_each(|reply| drop(reply.assert_denied("repo-unresolved")));
}

#[test]
fn a_merge_names_its_head_by_branch() {
    let (rig, person) = rig(json!({}));
    person.commit(WORKFLOW, "changed");
    run(&person, &["push origin HEAD:colleague"]);
    let merge = |head| {
        rig.agent("prs").call(
            "POST",
            &format!("{REPO}/merges"),
            json!({"base": "agent/feature", "head": head}),
        )
    };
    merge("main").assert_ok();
    merge("colleague").assert_denied("path-protected");
    merge("--all").assert_denied("repo-unresolved");
}

#[test]
fn force_through_the_api_is_told_by_ancestry() {
    let (rig, person) = rig(json!({"agents": {"prs": {"deny": ["ref.force"]}}}));
    let first = rig.github.commit_at(WIDGETS, "v1").unwrap();
    run(&person, &["push origin HEAD:agent/feature"]);
    let ahead = person.commit("a.txt", "a");
    run(&person, &["push origin HEAD:main"]);
    let force = |to: &str| {
        rig.agent("prs").call(
            "PATCH",
            &format!("{REPO}/git/refs/heads/agent/feature"),
            json!({"sha": to, "force": true}),
        )
    };
    force(&ahead).assert_ok();
    force(&first).assert_denied("mode-too-low");
}
