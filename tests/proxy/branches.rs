//! One rule for branches and one for paths, on every protocol.

use serde_json::json;

use crate::cases::{Trial, check, request};
use crate::rig_with;

/// Every way to create, move or delete BRANCH in acme/NAME.
const WAYS: &str = r#"
    push acme/NAME refs/heads/BRANCH
    push acme/NAME :refs/heads/BRANCH
    push acme/NAME refs/heads/agent/first refs/heads/BRANCH refs/heads/agent/last
    POST /repos/acme/NAME/git/refs {"ref":"refs/heads/BRANCH","sha":"$OID"}
    PATCH /repos/acme/NAME/git/refs/heads/BRANCH {"sha":"$OID"}
    PATCH /repos/acme/NAME/git/refs/heads%2FBRANCH {"sha":"$OID"}
    DELETE /repos/acme/NAME/git/refs/heads/BRANCH
    PUT /repos/acme/NAME/contents/a.txt {"message":"x","content":"eA==","branch":"BRANCH"}
    DELETE /repos/acme/NAME/contents/a.txt {"message":"x","sha":"$OID","branch":"BRANCH"}
    POST /repos/acme/NAME/merges {"base":"BRANCH","head":"colleague"}
    POST /repos/acme/NAME/branches/BRANCH/rename {"new_name":"agent/renamed"}
    POST /repos/acme/NAME/branches/agent/old/rename {"new_name":"BRANCH"}
    POST /repos/acme/NAME/deployments {"ref":"BRANCH"}
    mutate createRef repositoryId:"$NAME.Repository",name:"refs/heads/BRANCH",oid:"$OID"
    mutate updateRef refId:"$NAME.Ref:refs/heads/BRANCH",oid:"$OID"
    mutate deleteRef refId:"$NAME.Ref:refs/heads/BRANCH"
    mutate updateRefs repositoryId:"$NAME.Repository",refUpdates:[{name:"refs/heads/agent/a",afterOid:"$OID"},{name:"refs/heads/BRANCH",afterOid:"$OID"}]
    mutate mergeBranch repositoryId:"$NAME.Repository",base:"BRANCH",head:"colleague"
    mutate createCommitOnBranch branch:{repositoryNameWithOwner:"acme/NAME",branchName:"BRANCH"},message:{headline:"x"},expectedHeadOid:"$OID"
    mutate createCommitOnBranch branch:{id:"$NAME.Ref:refs/heads/BRANCH"},message:{headline:"x"},expectedHeadOid:"$OID"
    mutate createLinkedBranch issueId:"$NAME.Issue:1",oid:"$OID",name:"BRANCH"
    mutate createDeployment repositoryId:"$NAME.Repository",refId:"$NAME.Ref:refs/heads/BRANCH"
"#;

#[test]
fn every_way_to_write_a_branch_gets_the_same_verdict() {
    let rig = rig_with(json!({
        "protected_branches": ["release/*"],
        "defaults": {"allow": ["deployment.write"]},
        "agents": {"maintain": {"repos": ["acme/widgets", "acme/design"], "branches": ["**"]}},
    }));
    let mut trial = Trial::new(&rig);
    for (agent, name, branch, outcome) in [
        ("prs", "widgets", "agent/deep/topic", "allow"),
        ("prs", "widgets", "colleague", "branch-protected"),
        ("prs", "widgets", "agents/a", "branch-protected"),
        ("maintain", "widgets", "colleague", "allow"),
        ("maintain", "widgets", "main", "branch-protected"),
        ("maintain", "widgets", "release/1", "branch-protected"),
        // The default branch is looked up, not assumed.
        ("maintain", "design", "trunk", "branch-protected"),
        ("maintain", "design", "main", "allow"),
    ] {
        for way in WAYS.trim().lines() {
            trial.expect(
                agent,
                outcome,
                request(&way.trim().replace("NAME", name).replace("BRANCH", branch)),
            );
        }
    }
    trial.finish();
}

#[test]
fn branches_that_a_request_does_not_name_are_protected_too() {
    let rig = rig_with(json!({"agents": {"prs": {"branches": ["**"], "allow": ["deployment.write"]}}}));
    check(
        &rig,
        r#"
        prs branch-protected PUT ~/contents/a.txt {"message":"x","content":"eA=="}
        prs deny             PUT ~/contents/a.txt {"message":"x","content":"eA==","branch":null}
        prs deny             PUT ~/contents/a.txt {"message":"x","content":"eA==","branch":""}
        prs deny             PUT ~/contents/a.txt {"message":"x","content":"eA==","branch":["main"]}
        prs deny             PUT ~/contents/a.txt {"message":"x","content":"eA==","branch":"heads/main"}
        prs deny             POST ~/merges {"base":"refs/heads/main","head":"colleague"}
        prs deny             push acme/widgets HEAD
        prs deny             push acme/widgets refs/heads/agent/../main
        prs allow            POST ~/deployments {"ref":"main","auto_merge":false}
        prs allow            PUT ~/pulls/2/update-branch {}
        prs branch-protected PUT ~/pulls/5/update-branch {}
        prs repo-not-allowed PUT ~/pulls/3/update-branch {}
        prs allow            mutate updatePullRequestBranch pullRequestId:"$widgets.PullRequest:2"
        prs branch-protected mutate updatePullRequestBranch pullRequestId:"$widgets.PullRequest:5"
        prs mode-too-low     POST ~/git/refs {"ref":"refs/tags/v2","sha":"$OID"}
        prs mode-too-low     mutate deleteRef refId:"$widgets.Ref:refs/tags/v1"
        "#,
    );
}

#[test]
fn api_writes_to_protected_paths_are_denied() {
    let rig = rig_with(json!({"agents": {"merge": {"allow": ["workflow.write"]}}}));
    let table = r#"
        prs   allow          PUT ~/contents/.github/README.md {FILE}
        prs   path-protected PUT ~/contents/.github/workflows/ci.yml {FILE}
        prs   path-protected PUT ~/contents/%2Egithub%2fworkflows%2Fdeep/ci.yml {FILE}
        prs   path-protected DELETE ~/contents/.github/workflows/ci.yml {FILE}
        prs   deny           PUT ~/contents/.github//workflows/ci.yml {FILE}
        prs   deny           PUT ~/contents/%2F.github/workflows/ci.yml {FILE}
        prs   allow          POST ~/git/trees {"base_tree":"$OID","tree":[{"path":"src/a.rs","mode":"100644","type":"blob","content":"x"}]}
        prs   path-protected POST ~/git/trees {"base_tree":"$OID","tree":[{"path":".github/workflows/ci.yml","mode":"100644","type":"blob","content":"x"}]}
        prs   path-protected POST ~/git/trees {"base_tree":"$OID","tree":[{"path":".github","mode":"040000","type":"tree","sha":"$OID"}]}
        prs   allow          mutate COMMIT,fileChanges:{additions:[{path:"a.txt",contents:"eA=="}]}
        prs   path-protected mutate COMMIT,fileChanges:{additions:{path:".github/workflows/ci.yml",contents:"eA=="}}
        prs   path-protected mutate COMMIT,fileChanges:{deletions:[{path:"a.txt"},{path:".github/workflows/ci.yml"}]}
        merge allow          PUT ~/contents/.github/workflows/ci.yml {FILE}
    "#;
    let commit = r#"createCommitOnBranch branch:{id:"$widgets.Ref:refs/heads/agent/a"},message:{headline:"x"},expectedHeadOid:"$OID""#;
    check(
        &rig,
        &table
            .replace("FILE", r#""message":"x","content":"eA==","branch":"agent/a""#)
            .replace("COMMIT", commit),
    );
}
