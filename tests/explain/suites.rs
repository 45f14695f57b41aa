//! `repogate test`.

use crate::support::Setup;
use crate::{BINARY, Ran, repogate};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/policy/tests/cases.yaml");

fn run(text: &str) -> Ran {
    let setup = Setup::new(BINARY);
    setup.write("cases.yaml", text);
    repogate(&setup, &["test", "cases.yaml"])
}

fn one(case: &str) -> Ran {
    run(&format!("agent: prs\ntests:\n  - {{{case}}}\n"))
}

#[test]
fn the_example_passes_and_notices_a_loosened_policy() {
    let setup = Setup::new(BINARY);
    repogate(&setup, &["test", EXAMPLE]).assert_says(0, &["15 passed, 0 failed"]);

    let policy = include_str!("../../policy/tests/policy.yaml");
    setup.write("loose.yaml", policy.replace("mode: prs", "mode: merge"));
    let ran = repogate(&setup, &["test", EXAMPLE, "--config", "loose.yaml", "--json"]);
    let report = ran.json();
    let failed =
        report["files"][0]["tests"].as_array().unwrap().iter().filter(|test| test["passed"] == false);
    assert_eq!((ran.code, failed.map(|test| test["number"].as_u64().unwrap()).collect()), (1, vec![6, 10]));
}

#[test]
fn a_failure_comes_with_its_explanation() {
    one("request: push acme/widgets topic, expect: allow").assert_says(
        1,
        &["test 1 expected allow, and got deny branch-protected", "add topic to agents.prs.branches"],
    );
    one("request: push acme/widgets topic, expect: mode-too-low").assert_says(1, &["0 passed, 1 failed"]);
}

#[test]
fn a_mistyped_request_does_not_pass_for_a_denial() {
    one("request: PUT /repos/acme/widgets/pulls/7/mrege, expect: deny").assert_says(1, &["repo-unresolved"]);
    one("request: GET /user/repos, expect: repo-unresolved").assert_says(0, &["1 passed"]);
}

#[test]
fn github_without_tls_or_on_another_port_is_denied_as_by_the_proxy() {
    for url in ["http://api.github.com", "https://api.github.com:8443"] {
        one(&format!("request: 'GET {url}/repos/acme/widgets', expect: host-not-allowed"))
            .assert_says(0, &[]);
    }
}

#[test]
fn the_owners_own_branch_is_in_the_repository_unless_that_is_a_fork() {
    for (known, expect) in [("", "allow"), ("parent: acme/secrets", "repo-unresolved")] {
        let case = format!(
            "agent: prs, request: 'GET /repos/acme/widgets/compare/main...acme:topic', expect: {expect}"
        );
        run(&format!("facts: {{repos: {{acme/widgets: {{{known}}}}}}}\ntests: [{{{case}}}]"))
            .assert_says(0, &["1 passed"]);
    }
}

#[test]
fn node_ids_are_given_or_describe_themselves() {
    let close = |facts: &str, id: &str, expect: &str| {
        let request =
            format!("graphql mutation{{closeIssue(input:{{issueId:\"{id}\"}}){{clientMutationId}}}}");
        run(&format!("facts: {{{facts}}}\ntests: [{{agent: prs, request: '{request}', expect: {expect}}}]"))
    };
    close("", "Issue:acme/widgets#1", "allow").assert_says(0, &[]);
    close("nodes: {I_1: 'Issue:acme/secrets#1'}", "I_1", "repo-not-allowed").assert_says(0, &[]);
    close("nodes: {I_1: null}", "I_1", "repo-unresolved").assert_says(0, &[]);
    close("", "I_1", "deny").assert_says(2, &["test 1", "only GitHub knows the node id"]);
}

#[test]
fn a_faulty_file_is_an_error_that_names_the_cause() {
    for (case, cause) in [
        (
            "request: fetch acme/widgets, expect: alow",
            "line 3: tests[0].expect: unknown verdict `alow`; did you mean `allow`?",
        ),
        ("request: fetch acme/widgets, expcet: allow", "did you mean `expect`?"),
        ("request: fetch acme/widgets, agent: prz, expect: deny", "unknown agent `prz`"),
        ("request: psuh acme/widgets main, expect: deny", "did you mean `push`?"),
        ("request: push acme/widgets, expect: deny", "push OWNER/NAME BRANCH"),
        ("request: GET /user, body: {a: 1}, expect: deny", "takes no body"),
        ("request: fetch acme/widgets, files: [a], expect: deny", "points no ref at new commits"),
        ("request: GET /a b, expect: deny", "is not a URL"),
    ] {
        one(case).assert_says(2, &["cases.yaml", cause]);
    }
    run("tests: []").assert_says(2, &["nothing would be checked"]);
    let twice = "facts: {repos: {acme/widgets: {default_branch: trunk}, Acme/Widgets: {}}}\ntests: []";
    run(twice).assert_says(2, &["listed twice"]);
}

#[test]
fn a_file_works_as_people_save_it_and_its_text_stays_text() {
    let text = "\u{feff}agent: prs\r\ntests:\r\n- name: \"a\\e[2Jb\"\r\n  request: ' Push Acme/Widgets.git  HEAD:main '\r\n  expect: Branch-Protected\r\n";
    run(text).assert_says(0, &["a\\u{1b}[2Jb", "1 passed"]);
}
