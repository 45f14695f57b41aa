//! What repogate asks GitHub for itself: seldom, within limits, and failing closed.

use std::sync::Barrier;
use std::time::Duration;

use serde_json::json;

use crate::cases::request;
use crate::rig;
use crate::support::{Reply, Request, WIDGETS};

const COMMENT: &str = r#"mutate addComment subjectId:"$widgets.Issue:1",body:"x""#;
const NEED_A_LOOK_UP: [&str; 4] = [
    COMMENT,
    "GET /repositories/1001/issues",
    "push acme/widgets refs/heads/agent/a",
    "DELETE ~/issues/1/labels",
];

fn nodes(ids: impl Iterator<Item = String>) -> Request {
    Request::graphql("query($ids:[ID!]!){nodes(ids:$ids){id}}", json!({"ids": ids.collect::<Vec<_>>()}))
}

#[test]
fn a_read_that_names_its_repository_needs_none() {
    let rig = rig();
    for written in ["GET ~/issues/1", "widgets issue(number:1){parent{title}}", "GET /repos/acme/secrets"] {
        rig.agent("read").send(request(written));
    }
    assert_eq!((rig.github.forwarded().len(), rig.github.own_calls().len()), (2, 0));
}

#[test]
fn ids_are_asked_for_in_one_batch_and_remembered() {
    let rig = rig();
    let many = nodes((0..60).map(|key| WIDGETS.node("IssueComment", &key.to_string())));
    for _ in 0..3 {
        rig.agent("read").send(many.clone()).assert_ok();
    }
    assert_eq!(rig.github.own_calls().len(), 1);
}

#[test]
fn concurrent_askers_share_one_look_up() {
    let rig = rig();
    rig.github.script(|request| {
        if !request.is_from_agent() {
            std::thread::sleep(Duration::from_millis(300));
        }
        None
    });
    let together = Barrier::new(8);
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let mut connection = rig.agent("issues").connect("api.github.com").unwrap();
                together.wait();
                connection.send(request(COMMENT)).unwrap().assert_ok();
            });
        }
    });
    assert_eq!((rig.github.forwarded().len(), rig.github.own_calls().len()), (8, 1));
}

#[test]
fn a_failed_look_up_is_a_503_and_is_not_remembered() {
    let rig = rig();
    let agent = rig.agent("prs");
    for failure in [
        Reply::error(500, "Server Error"),
        Reply::error(401, "Bad credentials"),
        Reply::new(200, "<html>"),
        Reply::of_json(200, json!({"data": null, "errors": [{"message": "Something went wrong"}]})),
    ] {
        let answer = failure.clone();
        rig.github.script(move |request| (!request.is_from_agent()).then(|| answer.clone()));
        for written in NEED_A_LOOK_UP {
            let reply = agent.send(request(written));
            assert_eq!(reply.status, 503, "{written} after {failure:?} gave {reply:?}");
        }
    }
    assert!(rig.github.forwarded().is_empty());
    rig.github.clear_scripts();
    for written in NEED_A_LOOK_UP {
        agent.send(request(written)).assert_ok();
    }
}

#[test]
fn githubs_rate_limit_stops_look_ups_but_not_named_reads() {
    let reset = (jiff::Timestamp::now().as_second() + 600).to_string();
    let exhausted = Reply::of_json(
        200,
        json!({"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}),
    );
    for limited in [
        Reply::error(403, "You have exceeded a secondary rate limit").with_header("retry-after", "600"),
        exhausted.with_header("x-ratelimit-remaining", "0").with_header("x-ratelimit-reset", &reset),
    ] {
        let rig = rig();
        let agent = rig.agent("read");
        rig.github.script(move |request| (!request.is_from_agent()).then(|| limited.clone()));
        for key in 0..5 {
            assert_eq!(
                agent.send(nodes([WIDGETS.node("IssueComment", &key.to_string())].into_iter())).status,
                503
            );
        }
        assert_eq!(rig.github.own_calls().len(), 1);
        agent.send(request("GET ~/issues/1")).assert_ok();
    }
}

#[test]
fn made_up_ids_use_up_the_agents_budget_and_not_githubs_quota() {
    let rig = rig();
    let agent = rig.agent("read");
    let made_up = |round| agent.send(nodes([format!("made-up-{round}")].into_iter()));
    let stopped_at = (0..500).find(|round| made_up(*round).denied() == Some("rate-limited"));
    assert!(stopped_at.is_some(), "{} look-ups, and still going", rig.github.own_calls().len());
    rig.github.take_requests();
    (500..520).for_each(|round| drop(made_up(round)));
    assert!(rig.github.own_calls().len() < 5 && rig.github.forwarded().is_empty());

    agent.send(request("GET ~/issues/1")).assert_ok();
    rig.agent("issues").send(request(COMMENT)).assert_ok();
}

#[test]
fn an_id_is_text_and_never_part_of_our_query() {
    let rig = rig();
    let hostile = format!(r#"{}"]){{id}} x:viewer{{email}} y:nodes(ids:[""#, WIDGETS.node("Issue", "1"));
    assert!(rig.agent("read").send(nodes([hostile].into_iter())).denied().is_some());
    assert!(rig.github.requests().iter().all(|call| !call.json()["query"].to_string().contains("x:viewer")));
}

#[test]
fn the_look_up_for_a_push_serves_the_pull_request_that_follows() {
    let rig = rig();
    let agent = rig.agent("prs");
    let open = |repo| {
        let input = format!(
            r#"repositoryId:"${repo}.Repository",title:"x",baseRefName:"main",headRefName:"agent/a""#
        );
        agent.send(request(&format!("mutate createPullRequest {input}")))
    };
    agent.send(request("push acme/widgets refs/heads/agent/a")).assert_ok();
    open("widgets").assert_ok();
    assert_eq!(rig.github.own_calls().iter().filter(|call| call.path() == "/graphql").count(), 1);
    open("secrets").assert_denied("repo-not-allowed");
}

#[test]
fn a_repository_that_is_closed_or_blocked_is_as_unknown_as_a_missing_one() {
    let rig = rig();
    for status in [403, 451] {
        rig.github.script(move |_| Some(Reply::error(status, "Repository access blocked")));
        rig.agent("read")
            .send(request(&format!("GET /repositories/{status}")))
            .assert_denied("repo-unresolved");
    }
}

#[test]
fn a_pushs_look_up_starts_when_git_asks_for_the_refs() {
    let rig = rig();
    let advertise = |agent, repo| {
        rig.agent(agent).get(&format!("github.com/{repo}.git/info/refs?service=git-receive-pack"))
    };
    let look_ups = || rig.github.own_calls().iter().filter(|call| call.path() == "/graphql").count();
    advertise("prs", "acme/secrets").assert_denied("repo-not-allowed");
    advertise("prs", "acme/widgets").assert_ok();
    crate::support::eventually("the look-up", || (look_ups() > 0).then_some(()));
    rig.agent("prs").send(request("push acme/widgets refs/heads/main")).assert_denied("branch-protected");
    assert_eq!(look_ups(), 1);
}
