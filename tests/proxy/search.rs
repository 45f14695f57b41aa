//! A search goes through only when it provably stays in readable repositories.

use serde_json::json;

use crate::cases::{Trial, check, request};
use crate::rig_with;
use crate::support::Request;

/// The outcome in the legacy dialect, the outcome in the advanced one, and the search.
const SEARCHES: [(&str, &str, &str); 22] = [
    ("allow", "allow", "crash repo:acme/widgets is:open"),
    ("allow", "allow", r#"repo:ACME/Widgets "repo:acme/secrets OR this" -label:bug"#),
    ("allow", "allow", "repo:acme/widgets repo:acme/design"),
    ("clean", "allow", "( crash OR panic ) repo:acme/widgets state:open"),
    ("clean", "allow", "( crash ) (repo:acme/widgets OR repo:acme/design)"),
    ("deny", "deny", "crash"),
    ("deny", "deny", ""),
    ("deny", "deny", "repo:acme/secrets"),
    ("deny", "deny", "repo:acme/widgets-private"),
    ("deny", "deny", "repo:acme/widgets,acme/secrets"),
    ("deny", "deny", "-repo:acme/widgets"),
    ("deny", "deny", "NOT repo:acme/widgets"),
    ("deny", "deny", r#""repo:acme/widgets""#),
    ("deny", "deny", r#"label:"a repo:acme/widgets b""#),
    ("deny", "deny", r#""unclosed repo:acme/widgets"#),
    ("deny", "deny", "x\u{a0}repo:acme/widgets"),
    ("deny", "deny", "repo:acme/widgets OR label:bug"),
    ("deny", "deny", "(repo:acme/widgets a) OR (b)"),
    ("deny", "deny", "repo:acme/widgets a) OR (b"),
    ("deny", "clean", "repo:acme/widgets REPO:acme/secrets"),
    ("deny", "clean", "repo:acme/widgets org:acme"),
    ("deny", "clean", "repo:acme/widgets @acme"),
];

#[test]
fn in_both_dialects_over_rest_and_graphql() {
    let rig = rig_with(json!({"agents": {"read": {"read_repos": ["acme/design"]}}}));
    let mut trial = Trial::new(&rig);
    let document =
        "query($q:String!,$t:SearchType!){search(query:$q,type:$t,first:9){nodes{...on Issue{title}}}}";
    for (legacy, advanced, search) in SEARCHES {
        let q: String = form_urlencoded::byte_serialize(search.as_bytes()).collect();
        for kind in ["issues", "code", "commits"] {
            trial.expect("read", legacy, request(&format!("GET /search/{kind}?q={q}")));
        }
        trial.expect("read", advanced, request(&format!("GET /search/issues?advanced_search=true&q={q}")));
        for (outcome, kind) in [(legacy, "ISSUE"), (advanced, "ISSUE_ADVANCED")] {
            trial.expect("read", outcome, Request::graphql(document, json!({"q": search, "t": kind})));
        }
    }
    trial.finish();
    check(
        &rig,
        r#"
        read allow GET /search/labels?repository_id=1001&q=bug
        read deny  GET /search/labels?repository_id=1002&q=repo:acme/widgets
        read deny  GET /search/users?q=repo:acme/widgets
        read deny  query {search(query:"repo:acme/widgets",type:USER,first:1){userCount}}
        "#,
    );
}

#[test]
fn results_are_screened_in_case_github_reads_the_search_otherwise() {
    let rig = rig_with(json!({}));
    let everything = rig.github.answer(request("GET /search/issues?q=repo:acme/widgets+repo:acme/secrets"));
    rig.github.script(move |request| request.path().starts_with("/search").then(|| everything.clone()));
    let found = rig.agent("read").send(request("GET /search/issues?q=repo:acme/widgets")).assert_ok().json();
    let titles: Vec<_> = found["items"].as_array().unwrap().iter().map(|item| &item["title"]).collect();
    assert_eq!(titles, ["Title CANARY[acme/widgets]"]);
}
