//! Requests that were once allowed, or read wrongly.

use http::Method;
use repogate::policy::Reason;
use serde_json::json;

use crate::properties::world::{self, Resolved};

fn get(path: &str) -> Result<Resolved, Reason> {
    let url = format!("https://api.github.com{path}").parse().unwrap();
    world::resolve(&Method::GET, &url, b"").map_err(|denial| denial.reason)
}

fn is_allowed(document: &str) -> bool {
    world::graphql(&json!({"query": document})).is_ok_and(|resolved| resolved.is_allowed())
}

fn commit(branch: &str, changes: &str) -> String {
    let branch = format!(r#"{{repositoryNameWithOwner:"acme/widgets",branchName:{branch}}}"#);
    format!(
        "mutation{{createCommitOnBranch(input:{{branch:{branch},fileChanges:{changes}}}){{clientMutationId}}}}"
    )
}

#[test]
fn an_answer_cannot_be_asked_for_as_a_script_which_the_screen_would_pass() {
    assert!(get("/repos/acme/widgets/forks?page=2").is_ok());
    for query in ["callback=f", "%63allback=f", "callback[]=f", "callback[a]=f", "[callback]=f", "repo[a]=b"]
    {
        assert_eq!(
            get(&format!("/repos/acme/widgets/forks?{query}")).err(),
            Some(Reason::Malformed),
            "{query}"
        );
    }
}

#[test]
fn a_block_string_keeps_the_space_that_graphql_keeps() {
    assert!(is_allowed(&commit("\"\"\"\n    agent/x\r\n  \"\"\"", "{}")));
    assert!(!is_allowed(&commit("\"\"\"\u{a0}agent/x\"\"\"", "{}")));
    assert!(!is_allowed("{search(type:ISSUE,query:\"\"\"\u{a0}repo:acme/widgets x\"\"\"){issueCount}}"));
}

#[test]
fn a_list_cannot_hide_an_input_from_the_rules() {
    let deletion = |path| format!(r#"{{deletions:{{path:"{path}"}}}}"#);
    assert!(is_allowed(&commit(r#""agent/x""#, &deletion("README.md"))));
    assert!(!is_allowed(&commit(r#""agent/x""#, &format!("[{}]", deletion(".github/workflows/ci.yml")))));
}

#[test]
fn quotes_cannot_hide_an_operator_or_detach_a_qualifier() {
    let search =
        |query: &str| get(&format!("/search/issues?q={}", query.replace(' ', "+").replace('"', "%22")));
    assert!(search(r#"repo:"acme/widgets" label:"to do" "this OR that""#).is_ok());
    for query in [r#"repo:""acme/widgets"#, r#"repo:acme/widgets "a"OR"b""#, r#""a"NOT repo:acme/widgets"#] {
        assert_eq!(search(query).err(), Some(Reason::RepoUnresolved), "{query}");
    }
}

#[test]
fn what_lies_under_a_withheld_field_cannot_be_deferred() {
    let document = |directive| {
        let rule = format!("branchProtectionRule{{...{directive}{{pattern}}}}");
        format!(r#"{{repository(owner:"acme",name:"widgets"){{defaultBranchRef{{{rule}}}}}}}"#)
    };
    assert!(is_allowed(&document("@include(if:true)")));
    assert!(!is_allowed(&document("@defer")));
}
