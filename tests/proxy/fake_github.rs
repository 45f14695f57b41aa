//! With no proxy in front, the fake gives everything away. Otherwise the other tests could not fail.

use serde_json::{Value, json};

use crate::support::{FakeGitHub, Request, SECRETS, WIDGETS};

#[test]
fn every_way_out_of_a_repository_ends_in_the_foreign_one() {
    let github = FakeGitHub::start();
    let inside = |selection| format!(r#"{{repository(owner:"acme",name:"widgets"){{{selection}}}}}"#);
    let documents = [
        "parent{description}",
        "owner{repositories(first:1){edges{node{description}}}}",
        "issue(number:1){subIssues(first:1){nodes{title}}}",
        "issue(number:1){timelineItems(first:1){nodes{...on CrossReferencedEvent{source{...on Issue{title}}}}}}",
        "pullRequest(number:3){headRef{target{...on Commit{message}}}}",
    ];
    let urls = [
        "api.github.com/repos/acme/widgets",
        "api.github.com/repos/acme/widgets/%2e%2e/secrets/readme",
        "api.github.com/repos/acme/widgets/issues/1/timeline",
        "api.github.com/search/code?q=repo:acme/widgets+a+OR+b",
        "api.github.com/user/repos",
    ];
    let queries = documents.map(|selection| Request::graphql(&inside(selection), Value::Null));
    for request in queries.into_iter().chain(urls.map(|url| Request::new("GET", url))) {
        let reply = github.answer(request.clone());
        assert!(reply.text().contains(&SECRETS.canary()), "{request:?} gave {reply:?}");
    }
}

#[test]
fn graphql_honours_aliases_fragments_and_variables() {
    let document =
        "query($ids:[ID!]!,$hide:Boolean=true){all:nodes(ids:$ids){kind:__typename ...R id @skip(if:$hide)}}
        fragment R on Ref{prefix name repository{nameWithOwner}}";
    let ids = json!({"ids": [WIDGETS.node("Ref", "refs/heads/a/b"), "made-up"]});
    let answer = FakeGitHub::start().answer(Request::graphql(document, ids)).json();
    let found = json!({"kind": "Ref", "prefix": "refs/heads/", "name": "a/b", "repository": {"nameWithOwner": "acme/widgets"}});
    assert_eq!(answer["data"], json!({"all": [found, null]}));
    assert_eq!(answer["errors"][0]["path"], json!(["all", 1]));
}

#[test]
fn git_is_served_by_git() {
    let github = FakeGitHub::start();
    let refs =
        github.answer(Request::new("GET", "github.com/acme/widgets.git/info/refs?service=git-upload-pack"));
    assert!(refs.text().contains(&github.commit_at(WIDGETS, "refs/heads/main").unwrap()), "{refs:?}");
}
