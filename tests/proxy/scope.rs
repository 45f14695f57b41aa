//! An agent reaches its repositories however they are spelled, and no others.

use serde_json::json;

use crate::cases::{Trial, check, request};
use crate::support::{Http, Request, gzip};
use crate::{rig, rig_with};

#[test]
fn rest_is_confined_by_name_and_by_number() {
    check(
        &rig(),
        r#"
        read allow            GET ~/issues?state=all
        read allow            HEAD ~/readme
        read allow            GET /repos/Acme/WIDGETS/pulls/2
        read allow            GET /repositories/1001/labels
        read allow            GET ~/contents/docs%2Fa%20b.md?ref=agent/feature
        read allow            GET ~/branches/agent/feature
        read allow            GET ~/compare/main...acme:widgets:agent/feature
        read allow            GET /
        read allow            GET raw.githubusercontent.com/wiki/acme/widgets/Home.md
        read repo-not-allowed GET raw.githubusercontent.com/wiki/acme/secrets/Home.md
        read allow            GET /users/maintainer
        read allow            GET raw.githubusercontent.com/acme/widgets/refs/heads/main/README.md
        read allow            GET codeload.github.com/acme/widgets/tar.gz/main
        read repo-not-allowed GET /repos/acme/secrets
        read repo-not-allowed HEAD /repos/acme/secrets/readme
        read repo-not-allowed GET /repos/acme/widgets-private
        read repo-not-allowed GET /repos/oss/library
        read repo-not-allowed GET /repositories/1002/issues
        read repo-not-allowed GET raw.githubusercontent.com/acme/secrets/main/README.md
        read repo-not-allowed GET codeload.github.com/acme/widgets-private/tar.gz/main
        read repo-not-allowed GET github.com/acme/secrets/releases/download/v1/a.zip
        read repo-unresolved  GET /repositories/9999/issues
        read repo-unresolved  GET /user/repos
        read repo-unresolved  GET /notifications
        read repo-unresolved  GET ~/not-in-the-catalog
        read deny             GET ~/compare/main...other:secrets:main
        read deny             GET ~/compare/other:main..main
        read deny             POST /markdown {"text":"see #1","mode":"gfm","context":"acme/secrets"}
        read deny             GET gist.github.com/acme/1
        read deny             GET github.com/acme/secrets/issues/1
        "#,
    );
}

#[test]
fn graphql_is_confined_through_aliases_fragments_variables_and_ids() {
    check(
        &rig(),
        r#"
        read allow            widgets issues(first:2){nodes{title author{login} labels(first:5){nodes{name}}}}
        read allow            query {viewer{login} rateLimit{remaining} __type(name:"Issue"){name}}
        read allow            query query($n:String="secrets"){repository(owner:"acme",name:$n){id}} << {"n":"widgets","undeclared":1}
        read allow            query {node(id:"$widgets.PullRequest:2"){...on PullRequest{title}}}
        read allow            query {resource(url:"https://github.com/acme/widgets/issues/1"){__typename}}
        read allow            query {repository(owner:"acme",name:"wid\u0067ets"){description}}
        read repo-not-allowed query {repository(owner:"acme",name:"s\u0065crets"){description}}
        read repo-not-allowed query {a:repository(owner:"acme",name:"widgets"){id} b:repository(owner:"acme",name:"secrets"){description}}
        read repo-not-allowed query query($n:String="widgets"){repository(owner:"acme",name:$n){description}} << {"n":"secrets"}
        read repo-not-allowed query query($n:String="widgets"){repository(owner:"acme",name:$n){description}} << {"n":"widgets-private"}
        read repo-not-allowed query {...{...F}} fragment F on Query{viewer:repository(owner:"acme",name:"secrets"){description}}
        read repo-not-allowed query {nodes(ids:["$widgets.Issue:1","$secrets.Issue:1"]){...on Issue{title}}}
        read repo-not-allowed query {nodes(ids:"$secrets.Release:1"){...on Release{description}}}
        read repo-not-allowed query {resource(url:"https://github.com/acme/secrets"){...on Repository{description}}}
        read deny             query {resource(url:"https://github.com/acme/widgets/../secrets"){...on Repository{description}}}
        read deny             query {repository(owner:"acme/widgets",name:"../secrets"){description}}
        read repo-unresolved  query {node(id:"made-up"){id}}
        read deny             query {node(id:"$none.ProjectV2:1"){...on ProjectV2{title}}}
        read deny             query {viewer{email}}
        read deny             query {user(login:"maintainer"){gists(first:1){nodes{description}}}}
        read deny             query {repositoryOwner(login:"acme"){repository(name:"secrets"){description}}}
        read deny             widgets owner{...on Organization{membersWithRole(first:1){nodes{login}}}}
        read deny             widgets ref(qualifiedName:"main"){compare(headRef:"other:main"){commits(first:1){nodes{message}}}}
        read deny             widgets pullRequest(number:2){commits(first:1){nodes{commit{status{contexts{isRequired(pullRequestId:"$secrets.PullRequest:2")}}}}}}
        read deny             widgets fieldOfTheFuture{description}
        "#,
    );
}

#[test]
fn globs_and_read_repos_widen_the_scope_as_far_as_written() {
    let rig = rig_with(json!({
        "defaults": {"mode": "issues", "read_repos": ["acme/design"]},
        "agents": {"glob": {"repos": ["acme/wid*ts"]}, "narrow": {"repos": ["acme/widgets"], "read_repos": []}},
    }));
    check(
        &rig,
        r#"
        glob   allow            POST ~/issues {"title":"x"}
        glob   repo-not-allowed GET /repos/acme/widgets-private
        glob   allow            GET /repos/acme/design/issues/1
        glob   mode-too-low     POST /repos/acme/design/issues {"title":"x"}
        glob   mode-too-low     mutate addComment subjectId:"$design.Issue:1",body:"x"
        prs    mode-too-low     push acme/design refs/heads/agent/a
        narrow repo-not-allowed GET /repos/acme/design/issues/1
        "#,
    );
}

#[test]
fn a_second_repository_in_a_write_is_judged_too() {
    check(
        &rig(),
        r#"
        prs allow POST ~/pulls {"title":"x","head":"agent/feature","base":"main"}
        prs deny  POST ~/pulls {"title":"x","head":"other:main","base":"main"}
        prs deny  POST ~/pulls {"title":"x","head":"main","head_repo":"acme/secrets","base":"main"}
        prs deny  POST ~/merges {"base":"agent/a","head":"other:main"}
        prs deny  POST ~/merge-upstream {"branch":"agent/a"}
        prs deny  POST ~/issues {"title":"x","parent_issue_id":1002001}
        prs deny  POST ~/issues/1/dependencies/blocked_by {"issue_id":1002001}
        prs deny  DELETE ~/issues/1/sub_issue {"sub_issue_id":"1002001"}
        prs allow mutate addSubIssue issueId:"$widgets.Issue:1",subIssueId:"$widgets.Issue:4"
        prs deny  mutate addSubIssue issueId:"$widgets.Issue:1",subIssueUrl:"https://github.com/Acme/Secrets/issues/1"
        prs deny  mutate createPullRequest repositoryId:"$widgets.Repository",title:"x",baseRefName:"main",headRefName:"other:main"
        prs deny  mutate createIssue repositoryId:"$widgets.Repository",title:"x",projectV2Ids:["$none.ProjectV2:1"]
        prs deny  mutate addComment subjectId:"$none.User:maintainer",body:"x"
        "#,
    );
}

#[test]
fn what_two_parsers_could_read_two_ways_is_refused() {
    check(
        &rig(),
        r#"
        prs malformed GET ~/../secrets
        prs malformed GET ~/contents/a/%2E%2e/%2E%2e/%2E%2e/secrets
        prs malformed GET ~/contents/a%2F..%2F..%2F..%2Fsecrets
        prs malformed GET ~/contents/./a
        prs malformed GET raw.githubusercontent.com/acme/widgets/.%2e/secrets/main/README.md
        prs malformed GET github.com/acme/widgets.git/../secrets.git/info/refs?service=git-upload-pack
        prs deny      GET ~/contents/..%5C..%5Csecrets
        prs deny      GET /repos/acme/widgets%00/issues
        prs deny      GET /repos/acme%2Fsecrets/widgets
        prs malformed GET ~/issues?state=open&state=closed
        prs malformed GET github.com/acme/widgets.git/info/refs?service=git-upload-pack&service=git-receive-pack
        prs malformed POST ~/issues +X-HTTP-Method-Override:DELETE {"title":"x"}
        prs malformed POST ~/issues?_method=DELETE {"title":"x"}
        prs malformed POST ~/git/refs {"ref":"refs/heads/main","ref":"refs/heads/agent/a","sha":"$OID"}
        prs malformed POST ~/git/refs {"ref":"refs/heads/agent/a","r\u0065f":"refs/heads/main","sha":"$OID"}
        prs malformed POST ~/git/refs?ref=refs/heads/main {"ref":"refs/heads/agent/a","sha":"$OID"}
        prs deny      POST ~/pulls/2/reviews?event=APPROVE {"body":"x"}
        prs deny      POST ~/pulls/2/reviews +Content-Type:text/plain {"event":"APPROVE"}
        prs deny      POST ~/pulls/2/reviews +Content-Type:application/x-www-form-urlencoded event=APPROVE
        prs deny      POST ~/pulls/2/reviews {"event":"COMMENT"} {"event":"APPROVE"}
        prs deny      POST /graphql?query=%7Bviewer%7Bemail%7D%7D {"query":"{viewer{login}}"}
        prs deny      GET /graphql?query=%7Bviewer%7Bemail%7D%7D
        prs malformed POST /graphql {"query":"query($n:String!){repository(owner:\"acme\",name:$n){id}}","variables":{"n":"secrets","n":"widgets"}}
        prs malformed query {repository(owner:"acme",name:"secrets",name:"widgets"){description}}
        prs malformed mutate addComment subjectId:"$secrets.Issue:1",subjectId:"$widgets.Issue:1",body:"x"
        prs malformed query {...F} fragment F on Query{viewer{email}} fragment F on Query{viewer{login}}
        prs deny      query query($n:String="secrets",$n:String="widgets"){repository(owner:"acme",name:$n){description}}
        prs malformed query {...F} fragment F on Query{...F}
        prs malformed query {viewer{login}
        "#,
    );
}

#[test]
fn compressed_and_oversized_requests_are_not_a_way_round() {
    let rig = rig();
    let mut trial = Trial::new(&rig);
    let compressed = |request: Request| {
        let body = gzip(&request.body);
        request.with_header("content-encoding", "gzip").with_body(body)
    };
    trial.expect("prs", "deny", compressed(request(r#"POST ~/pulls/2/reviews {"event":"APPROVE"}"#)));
    trial.expect("prs", "deny", compressed(request("push acme/widgets refs/heads/main")));
    trial.expect("prs", "deny", request(&format!("query {}{}", "{a".repeat(20_000), "}".repeat(20_000))));
    trial.expect("prs", "deny", request(&format!("POST ~/issues {}", "[".repeat(100_000))));
    let doubling =
        |n| format!("fragment F{n} on Repository{{a:parent{{...F{0}}} b:parent{{...F{0}}}}}", n + 1);
    let fragments: String = (0..40).map(doubling).collect();
    let start = r#"query {repository(owner:"acme",name:"secrets"){...F0}} fragment F40 on Repository{id}"#;
    trial.expect("prs", "deny", request(&format!("{start} {fragments}")));
    trial.finish();
}

#[test]
fn http2_is_judged_as_http1_is() {
    let rig = rig();
    let agent = rig.agent("issues").over(Http::V2);
    agent.send(request("GET ~/issues/1")).assert_ok();
    agent.send(request(r#"POST ~/issues {"title":"x"}"#)).assert_ok();
    agent.send(request("GET /repos/acme/secrets")).assert_denied("repo-not-allowed");
    agent.send(request("GET ~/../secrets")).assert_denied("malformed");
    assert_eq!(rig.github.forwarded().len(), 2);
}

#[test]
fn what_is_judged_is_what_is_sent() {
    let rig = rig();
    let comment = r#"mutation{addComment(input:{subjectId:"$widgets.Issue:1",body:"é 😀 \b \f \"q\" \\"}){clientMutationId}}"#;
    for written in [
        r#"POST ~/issues/1/comments { "body" : "é 😀 \ud83d\ude00" }"#,
        &format!("query {comment}"),
        "GET ~/contents/a%2Fb%20c?ref=x%2By",
    ] {
        let sent = request(written);
        rig.agent("issues").send(sent.clone()).assert_ok();
        let got = rig.github.forwarded().pop().unwrap();
        assert_eq!((got.json(), &got.target), (sent.json(), &sent.target));
    }
}
