//! Answers lose what belongs to unreadable repositories, and nothing else.

use serde_json::{Value, json};

use crate::cases::{Trial, leak, request};
use crate::support::{Http, Reply, Repo, Rig, SECRETS, WIDGETS};
use crate::{rig, rig_with};

/// Each of these gives an unconfined caller something of acme/secrets.
const DOORS: &str = r#"
    GET ~
    GET ~/forks
    GET ~/pulls
    GET ~/pulls/3
    GET ~/issues/1/timeline
    GET ~/issues/1/sub_issues
    GET ~/issues/1/dependencies/blocking
    GET /repositories/1001/issues/1/sub_issues
    widgets parent{description} templateRepository{issues(first:1){nodes{title}}}
    widgets forks(first:5){edges{cursor node{description}}}
    widgets issue(number:1){title subIssues(first:5){nodes{title} edges{e:node{body}}}}
    widgets issue(number:1){a:parent{title} b:parent{repository:title} ...{a:parent{body}}}
    widgets issue(number:1){parent{title repository{nameWithOwner:description}}}
    widgets issue(number:1){parent{... @include(if:true){title} repository @skip(if:true){id}}}
    widgets issue(number:1){timelineItems(first:1){nodes{...on CrossReferencedEvent{source{...on PullRequest{title}}}}}}
    widgets pullRequests(first:5){nodes{title headRepository{description} headRef{target{...on Commit{message}}}}}
    widgets pullRequest(number:2){closingIssuesReferences(first:5){nodes{title parent{title}}}}
    query {node(id:"$widgets.Issue:1"){...I}} fragment I on Issue{blockedBy(first:5){nodes{...T}} ...T} fragment T on Issue{title}
    query mutation{closeIssue(input:{issueId:"$widgets.Issue:1"}){issue{parent{title}}}}
"#;

#[test]
fn nothing_foreign_comes_through_a_door_compressed_or_not() {
    let rig = rig();
    let mut trial = Trial::new(&rig);
    for door in DOORS.trim().lines().map(|line| request(line.trim())) {
        assert!(rig.github.answer(door.clone()).text().contains(&SECRETS.canary()), "{door:?} is no door");
        for coding in ["identity", "gzip", "br, zstd, gzip"] {
            let reply = trial.expect("issues", "allow", door.clone().with_header("accept-encoding", coding));
            if reply.text().contains("secrets") || reply.json().get("errors").is_some() {
                trial.fault(format!("{door:?}\n    gave {reply:?}"));
            }
        }
    }
    trial.finish();
}

#[test]
fn objects_of_readable_repositories_come_through_whole() {
    let rig = rig_with(json!({"agents": {"issues": {"read_repos": ["acme/secrets"]}}}));
    let agent = rig.agent("issues");
    for door in DOORS.trim().lines().map(|line| request(line.trim())) {
        let mut through = agent.send(door.clone()).assert_ok().json();
        let mut direct = rig.github.answer(door.clone()).json();
        [&mut through, &mut direct].into_iter().for_each(drop_clone_tokens);
        assert_eq!(through, direct, "{door:?}");
    }
}

fn drop_clone_tokens(value: &mut Value) {
    if let Some(object) = value.as_object_mut() {
        object.remove("temp_clone_token");
        object.values_mut().for_each(drop_clone_tokens);
    }
    value.as_array_mut().into_iter().flatten().for_each(drop_clone_tokens);
}

/// gh fails on a null inside `nodes`, on `errors` and on a field that it did not ask for.
#[test]
fn a_foreign_object_becomes_null_or_leaves_its_list() {
    let rig = rig();
    let agent = rig.agent("read");
    let view = "widgets t:tempCloneToken issue(number:1){parent{title} subIssues(first:5){nodes{title}} projectItems(first:5){nodes{project{title}}}}";
    let own = json!({"title": WIDGETS.text("Title")});
    let issue = json!({"parent": null, "subIssues": {"nodes": [own]}, "projectItems": {"nodes": []}});
    assert_eq!(
        agent.send(request(view)).json(),
        json!({"data": {"repository": {"t": null, "issue": issue}}})
    );

    let children = agent.send(request("GET ~/issues/1/sub_issues")).json();
    assert_eq!(children, json!([rig.github.issue(WIDGETS, 1).to_json()]));
    let timeline = agent.send(request("GET ~/issues/1/timeline")).text();
    assert!(
        timeline.contains(&WIDGETS.text("Title")) && timeline.contains(&WIDGETS.text("Comment")),
        "{timeline}"
    );
    assert_eq!(leak(&agent.send(request("GET ~/issues/1/parent"))), None);
}

/// GitHub's own answer to what the proxy makes of a request, probes included.
fn upstream_answer(rig: &Rig, written: &str) -> Reply {
    rig.github.clear_scripts();
    rig.agent("read").send(request(written)).assert_ok();
    rig.github.answer(rig.github.forwarded().pop().unwrap())
}

#[test]
fn errors_go_with_the_object_that_they_are_about() {
    let rig = rig();
    let written = "widgets name parent{name}";
    let about = |path: Value, repo: Repo| json!({"path": path, "message": repo.text("Failed")});
    let own = about(json!(["repository", "name"]), WIDGETS);
    let mut whole = upstream_answer(&rig, written).json();
    whole["errors"] = json!([about(json!(["repository", "parent", "name"]), SECRETS), own]);
    // An error in a field that cannot be null takes the object along, and its probe.
    let mut nulled = whole.clone();
    nulled["data"]["repository"]["parent"] = Value::Null;
    for answer in [whole, nulled] {
        rig.github.script(move |_| Some(Reply::of_json(200, answer.clone())));
        let expected = json!({"data": {"repository": {"name": "widgets", "parent": null}}, "errors": [own]});
        assert_eq!(rig.agent("read").send(request(written)).json(), expected);
    }
}

#[test]
fn an_answer_that_is_odd_or_unreadable_is_never_passed_unscreened() {
    let rig = rig();
    for written in ["widgets parent{description}", "GET ~"] {
        let whole = upstream_answer(&rig, written);
        let with_body = |body: String| Reply { body: body.into(), ..whole.clone() };
        for odd in [
            whole.clone().gzipped(),
            whole.clone().with_header("content-encoding", "x-new"),
            Reply { status: 422, ..whole.clone() },
            with_body(whole.text().trim_end_matches('}').into()),
            with_body(format!("{:#}", whole.json())),
            with_body(whole.text().replace("acme/", r"acme\/").replace("/repos/", r"\/repos\/")),
        ] {
            let answer = odd.clone();
            rig.github.script(move |_| Some(answer.clone()));
            let reply = rig.agent("read").send(request(written));
            assert!(!reply.text().contains("secrets") && !reply.text().contains("clone-token"), "{odd:?}");
        }
    }
}

#[test]
fn a_range_is_no_way_to_get_an_answer_in_unscreened_pieces() {
    let rig = rig();
    rig.agent("read").send(request("GET ~/forks +Range:bytes=2-"));
    assert!(rig.github.forwarded().iter().all(|request| request.header("range").is_none()));
}

#[test]
fn a_document_without_a_door_and_its_answer_go_through_untouched() {
    let rig = rig();
    let answer = "{ \"data\" : {\"repository\":{\"description\":\"\\u00e9\"}} }\n";
    rig.github.script(move |_| Some(Reply::new(200, answer).with_header("content-type", "application/json")));
    let sent = request("widgets # comment\n description");
    assert_eq!(rig.agent("read").send(sent.clone()).text(), answer);
    assert_eq!(rig.github.requests().iter().map(|got| &got.body).collect::<Vec<_>>(), [&sent.body]);
}

#[test]
fn probes_leave_the_clients_strings_alone() {
    let rig = rig();
    let body = r#"body:"😀 \b \f \" { parent { ""#;
    let mutation = format!(
        r#"query mutation{{updateIssue(input:{{id:"$widgets.Issue:1",{body}}}){{issue{{parent{{title}}}}}}}}"#
    );
    let answer = rig.agent("issues").send(request(&mutation)).json();
    assert_eq!(answer, json!({"data": {"updateIssue": {"issue": {"parent": null}}}}));
    assert!(rig.github.forwarded()[0].json()["query"].as_str().unwrap().contains(body));
}

/// The agent learns the probe's alias from the source, and answers the probe itself.
#[test]
fn a_probe_cannot_be_forged() {
    let rig = rig();
    rig.agent("read").send(request("widgets parent{description}")).assert_ok();
    let probed = rig.github.forwarded()[0].json()["query"].as_str().unwrap().to_owned();
    let aliases = regex::Regex::new(r"(\w+)\s*:\s*[a-z_]").unwrap();
    let alias = &aliases.captures(&probed).unwrap()[1];
    rig.github.issue(SECRETS, 1).title = "acme/widgets".into();
    for forged in [format!("{alias}:title"), format!("...on Issue{{{alias}:title}}")] {
        let reply =
            rig.agent("read").send(request(&format!("widgets issue(number:1){{parent{{body {forged}}}}}")));
        assert_eq!(leak(&reply), None, "{forged}");
    }
}

#[test]
fn rest_accounts_yield_identity_only() {
    let rig = rig();
    let profile =
        json!({"login": "agent", "id": 601, "email": "CANARY[email]", "plan": {"name": "CANARY[plan]"}});
    rig.github.script(move |_| Some(Reply::of_json(200, profile.clone())));
    assert_eq!(rig.agent("read").send(request("GET /user")).json(), json!({"login": "agent", "id": 601}));
}

#[test]
fn a_screened_answer_is_framed_right_in_both_versions_and_for_head() {
    let rig = rig();
    for http in [Http::V1, Http::V2] {
        let agent = rig.agent("read").over(http);
        for coding in ["identity", "gzip"] {
            let ask =
                |method| agent.send(request(&format!("{method} ~ +Accept-Encoding:{coding}"))).assert_ok();
            assert!(ask("HEAD").body.is_empty());
            let reply = ask("GET");
            assert_eq!(reply.json()["full_name"], "acme/widgets");
            assert!(coding == "gzip" || reply.header("content-encoding").is_none());
        }
    }
}
