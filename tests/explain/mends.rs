//! The smallest change that allows a request.

use repogate::config::Config;
use repogate::explain::{Circumstances, Explanation, Request, World, explain_request};
use serde_json::{Value, json};

fn explain(settings: &str, own: &str, request: &str, body: Option<Value>) -> Explanation {
    let text = format!("{settings}\nagents: {{a: {{secret: {{env: A}}, {own}}}}}");
    let (config, request) =
        (Config::parse(&text, ".".as_ref()).unwrap(), Request::new(request, body.as_ref()).unwrap());
    explain_request(&config, "a", &request, &World::default(), Circumstances::Supposed { holds_task: false })
        .unwrap()
}

fn changes(explanation: Explanation) -> Vec<String> {
    let mend = explanation.mend.unwrap();
    assert_eq!(mend.obstacle, None);
    mend.changes.iter().map(ToString::to_string).collect()
}

const WRITER: &str = "mode: prs, repos: [o/r], branches: ['agent/**']";

#[test]
fn each_rule_has_its_narrowest_change() {
    for (own, request, expected) in [
        (
            "mode: prs, repos: [o/r], deny: [ref.force]",
            "push o/r +HEAD:agent/a",
            "remove ref.force from agents.a.deny",
        ),
        (WRITER, "fetch o/other", "add o/other to agents.a.read_repos"),
        (WRITER, "push o/other agent/a", "add o/other to agents.a.repos"),
        (WRITER, "PUT /repos/o/r/pulls/1/merge", "add pr.merge to agents.a.allow"),
        (WRITER, "push o/r topic", "add topic to agents.a.branches"),
        (WRITER, "push o/r 123", r#"add "123" to agents.a.branches"#),
        (WRITER, "push o/r !a{b,c}", r#"add "\\!a\\{b,c\\}" to agents.a.branches"#),
        (WRITER, "DELETE /repos/o/r/issues/1/labels/HOLD", "remove hold from protected_labels"),
        (WRITER, "CONNECT example.com:8443", r#"add "example.com:8443" to agents.a.hosts"#),
        (
            WRITER,
            "https://example.com/",
            "add {host: example.com, methods: [GET], paths: [/]} to agents.a.hosts",
        ),
        (
            WRITER,
            "post example.com/a/",
            r#"add {host: example.com, methods: [POST], paths: ["/a/{,}"]} to agents.a.hosts"#,
        ),
        (
            "mode: prs, repos: [o/r], deny: [ref.delete]",
            "push o/r :agent/a",
            "remove ref.delete from agents.a.deny",
        ),
        (
            "mode: prs, repos: [o/r], require_plan: true",
            "push o/r agent/a",
            "set agents.a.require_plan to false",
        ),
        (
            "mode: prs, repos: [o/r]",
            "push o/r b",
            "add b to agents.a.branches, starting from a copy of [agent/**]",
        ),
    ] {
        assert_eq!(changes(explain("", own, request, None)), [expected], "{request}");
    }
}

#[test]
fn what_a_first_change_uncovers_is_mended_too() {
    let body = json!({"message": "m", "content": ""});
    let found = explain("", "branches: []", "PUT /repos/o/r/contents/.github/workflows/a.yml", Some(body));
    let mut found = changes(found);
    found.sort();
    assert_eq!(
        found,
        [
            "add main to agents.a.branches",
            "add o/r to agents.a.repos",
            "add ref.protected to agents.a.allow",
            "add ref.write to agents.a.allow",
            "add workflow.write to agents.a.allow",
        ]
    );
}

#[test]
fn a_change_that_does_not_help_is_left_out() {
    let found = explain("", "mode: prs, repos: ['o/*'], read_repos: [o/r]", "push o/r agent/a", None);
    assert_eq!(changes(found), ["remove o/r from agents.a.read_repos"]);
    let found = explain("defaults: {deny: [ref.write]}", WRITER, "push o/r agent/a", None);
    assert_eq!(changes(found), ["remove ref.write from defaults.deny"]);
}

#[test]
fn a_mend_heeds_what_the_file_protects_for_all() {
    let found = explain("protected_branches: [agent/stable]", "repos: [o/r]", "push o/r agent/stable", None);
    assert_eq!(changes(found), ["add ref.write to agents.a.allow", "add ref.protected to agents.a.allow"]);
}

#[test]
fn an_inherited_list_is_kept() {
    let found = explain("defaults: {allow: [tag.write]}", WRITER, "push o/r refs/tags/v1 refs/notes/n", None);
    assert_eq!(changes(found), ["add ref.other to agents.a.allow, starting from a copy of defaults.allow"]);
}

#[test]
fn no_change_is_offered_where_none_would_do() {
    let token = format!("ghp_{}", "a".repeat(36));
    let many = format!("push o/r {}", (0..100).map(|n| format!("b{n} ")).collect::<String>());
    for (request, body, obstacle) in [
        ("POST /repos/o/other/issues", Some(json!({"title": token})), "carries a GitHub token"),
        ("GET /user/repos", None, "cannot be confined"),
        ("POST https://api.githubcopilot.com/chat/completions", None, "github.copilot_token"),
        (&many, None, "over 24 changes"),
    ] {
        let explanation = explain("", WRITER, request, body);
        assert!(!serde_json::to_string(&explanation).unwrap().contains(&token));
        let mend = explanation.mend.unwrap();
        assert!(mend.changes.is_empty() && mend.obstacle.as_ref().unwrap().contains(obstacle), "{mend:?}");
    }
}

#[test]
fn each_access_has_its_own_step() {
    let steps = explain("", WRITER, "push o/r agent/a main", None).steps;
    let told: Vec<_> =
        steps.iter().map(|step| (step.stage.to_string(), step.passed, &*step.detail)).collect();
    assert_eq!(told[1], ("look-up".into(), true, "assumed"));
    assert_eq!(
        told[3..],
        [
            ("decide".into(), true, "by `mode` and `repos` and `branches`"),
            ("decide".into(), false, "branch-protected, by `protected_branches`"),
        ]
    );
}

#[test]
fn short_forms_follow_an_enterprise_host() {
    for request in ["repos/o/r", "fetch o/r", r#"graphql {repository(owner:"o",name:"r"){id}}"#] {
        let request = request.replace("repos/", "GET repos/");
        assert_eq!(
            explain("github: {host: git.example}", WRITER, &request, None).ruling.reason,
            None,
            "{request}"
        );
    }
}
