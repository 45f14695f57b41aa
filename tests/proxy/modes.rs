//! Modes, `allow` and `deny`, and what a denial tells `gh`.

use serde_json::json;

use crate::cases::{Trial, check, request};
use crate::support::MODES;
use crate::{rig, rig_with};

/// The least mode that may send each request; `none` for those that only `allow` grants.
const LEAST_MODES: &str = r#"
    read     GET ~/actions/runs
    read     widgets discussions(first:1){nodes{title}}
    issues   POST ~/issues {"title":"x"}
    issues   PATCH ~/issues/1 {"state":"closed"}
    issues   POST ~/issues/2/comments {"body":"x"}
    issues   POST ~/issues/1/reactions {"content":"+1"}
    issues   POST ~/issues/1/assignees {"assignees":["maintainer"]}
    issues   mutate createIssue repositoryId:"$widgets.Repository",title:"x",assigneeIds:["$none.User:maintainer"]
    issues   mutate addComment subjectId:"$widgets.PullRequest:2",body:"x"
    issues   mutate addDiscussionComment discussionId:"$widgets.Discussion:1",body:"x"
    prs      PATCH ~/issues/2 {"state":"closed"}
    prs      POST ~/pulls {"title":"x","head":"agent/feature","base":"main"}
    prs      POST ~/pulls/2/reviews {"event":"REQUEST_CHANGES","body":"x"}
    prs      push acme/widgets refs/heads/agent/a
    prs      mutate closePullRequest pullRequestId:"$widgets.PullRequest:2"
    prs      mutate addLabelsToLabelable labelableId:"$widgets.PullRequest:2",labelIds:["$widgets.Label:bug"]
    prs      mutate addPullRequestReview pullRequestId:"$widgets.PullRequest:2",event:COMMENT
    merge    POST ~/pulls/2/reviews/1/events {"event":"APPROVE"}
    merge    PUT ~/pulls/2/reviews/1/dismissals {"message":"x"}
    merge    PUT ~/pulls/2/merge {}
    merge    mutate addPullRequestReview pullRequestId:"$widgets.PullRequest:2",event:APPROVE
    merge    query mutation($e:PullRequestReviewEvent=APPROVE){addPullRequestReview(input:{pullRequestId:"$widgets.PullRequest:2",event:$e}){clientMutationId}}
    merge    mutate enablePullRequestAutoMerge pullRequestId:"$widgets.PullRequest:2"
    maintain push acme/widgets refs/tags/v2
    maintain DELETE ~/git/refs/tags/v1
    maintain POST ~/releases {"tag_name":"v2"}
    maintain POST uploads.github.com/repos/acme/widgets/releases/1/assets?name=a.txt bytes
    maintain POST ~/labels {"name":"new"}
    maintain POST ~/milestones {"title":"x"}
    maintain POST ~/statuses/$OID {"state":"success"}
    maintain POST ~/actions/runs/7/rerun
    maintain POST ~/actions/workflows/ci.yml/dispatches {"ref":"main"}
    none     PATCH ~ {"description":"x"}
    none     DELETE ~
    none     GET ~/keys
    none     GET ~/actions/secrets
    none     GET ~/secret-scanning/alerts
    none     GET ~/branches/main/protection
    none     DELETE ~/branches/agent/a/protection
    none     PUT ~/collaborators/someone {}
    none     POST ~/issues/1/assignees {"assignees":["copilot-swe-agent[bot]"]}
    none     push acme/widgets refs/notes/commits
    none     push acme/widgets.wiki refs/heads/master
    none     widgets deployKeys(first:1){nodes{key}}
    none     mutate deleteIssue issueId:"$widgets.Issue:1"
    none     mutate addAssigneesToAssignable assignableId:"$widgets.Issue:1",assigneeIds:["$none.Bot:copilot-swe-agent"]
"#;

#[test]
fn each_mode_adds_to_the_one_before() {
    let rig = rig();
    let mut trial = Trial::new(&rig);
    for (least, written) in LEAST_MODES.lines().filter_map(|line| line.trim().split_once(' ')) {
        let mut outcome = "mode-too-low";
        for mode in MODES {
            if mode == least {
                outcome = "allow";
            }
            trial.expect(mode, outcome, request(written.trim()));
        }
    }
    trial.finish();
}

#[test]
fn allow_adds_one_action_and_deny_wins() {
    let rig = rig_with(json!({"agents": {
        "read": {"allow": ["actions.rerun", "secrets.read"]},
        "prs": {"allow": ["pr.merge"], "deny": ["pr.merge", "ref.delete"]},
    }}));
    check(
        &rig,
        r#"
        read allow            POST ~/actions/runs/7/rerun
        read allow            GET ~/actions/variables
        read mode-too-low     POST ~/actions/runs/7/cancel
        read repo-not-allowed POST /repos/acme/secrets/actions/runs/7/rerun
        prs  allow            push acme/widgets refs/heads/agent/a
        prs  mode-too-low     push acme/widgets :refs/heads/agent/a
        prs  mode-too-low     DELETE ~/git/refs/heads/agent/a
        prs  mode-too-low     mutate deleteRef refId:"$widgets.Ref:refs/heads/agent/a"
        prs  mode-too-low     mutate updateRefs repositoryId:"$widgets.Repository",refUpdates:{name:"refs/heads/agent/a",afterOid:"0000000000000000000000000000000000000000"}
        prs  mode-too-low     PUT ~/pulls/2/merge {}
        "#,
    );
}

#[test]
fn a_denial_is_in_githubs_shape_and_says_what_why_and_which_setting() {
    let rig = rig();
    let agent = rig.agent("prs");
    let rest = agent.send(request("PUT ~/pulls/2/merge {}")).assert_denied("mode-too-low");
    let graphql = agent.send(request(r#"mutate mergePullRequest pullRequestId:"$widgets.PullRequest:2""#));
    assert_eq!(rest.status, 403);
    // gh shows `errors` of a 200, and `message` otherwise.
    let shown =
        graphql.json().pointer(if graphql.status == 200 { "/errors/0/message" } else { "/message" }).cloned();
    for (reply, message) in [(&rest, rest.json()["message"].clone()), (&graphql, shown.unwrap())] {
        assert!(reply.header("content-type").unwrap().starts_with("application/json"));
        for phrase in ["pr.merge", "`merge`", "agents.prs.mode"] {
            assert!(message.as_str().unwrap().contains(phrase), "{phrase} is not in {message}");
        }
        rig.audit_line(|line| message.as_str().unwrap().contains(line["id"].as_str().unwrap()));
    }
}

#[test]
fn a_name_that_was_looked_up_goes_to_the_log_only() {
    let rig = rig();
    for written in
        ["GET /repositories/1002", r#"mutate updatePullRequestBranch pullRequestId:"$widgets.PullRequest:3""#]
    {
        let reply = rig.agent("prs").send(request(written)).assert_denied("repo-not-allowed");
        assert!(!reply.text().contains("acme/secrets"), "{reply:?}");
        let line = rig.audit_line(|line| reply.text().contains(line["id"].as_str().unwrap()));
        assert!(line["repos"].to_string().contains("acme/secrets"), "{line}");
    }
}
