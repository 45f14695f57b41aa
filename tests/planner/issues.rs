use repogate::planner::{ExecutionPlan, IntentTooLong, MAX_TEXT_BYTES, Options, Registry, plan, plan_issue};

use crate::{best, ids};

fn issue(title: &str, body: &str) -> ExecutionPlan {
    plan_issue(title, body, &Registry::builtin().unwrap(), Options::default())
}

#[test]
fn open_checkboxes_are_the_requests() {
    let body = "We will deploy to production.\r\n\r\n- [x] Write a threat model\r\n- [ ] Update the **changelog**\r\n  \
        - [ ] Write `unit` tests https://example.com/rollback\r\n- [ ] Bake a cake\r\n";
    let plan = issue("Add dark mode", body);
    assert_eq!(best(&plan), ["implement-ui", "update-changelog", "write-tests", "-"]);
    assert_eq!(plan.intent, "add dark mode");
}

#[test]
fn without_checkboxes_only_clear_sentences_count() {
    let body = "Hello! I love this project. My team uses it in production.\n\n<!-- Write a threat model -->\n\n\
        ```\nrotate API keys\n```\n\n> Revert a commit\n\n~~Write a Dockerfile~~ ![Run a load test](x.png)\n\n\
        ## Steps to reproduce\n\n### Linux\n\n1. Deploy to staging\n\n**Environment**\n\nDocker\n\n\
        ## Wanted\n\nPlease add a regression test.\n\n- [ ] I am willing to review a PR";
    assert_eq!(best(&issue("Crash on startup", body)), ["fix-bug", "write-tests"]);
}

#[test]
fn a_numbered_list_sets_the_order() {
    let plan = issue("", "1. [ ] Write unit tests\n2. [ ] Refactor the module");
    assert_eq!(ids(&plan)[..2], ["write-tests", "refactor"]);
    assert_eq!(plan.steps[1].context_inputs.after, ["write-tests"]);
    assert_eq!(
        ids(&issue("", "- [ ] Write unit tests\n- [ ] Refactor the module"))[..2],
        ["refactor", "write-tests"]
    );
}

#[test]
fn what_lies_past_a_limit_is_noted() {
    let plan = issue("Fix the typo", &("x".repeat(MAX_TEXT_BYTES - 1) + "é\n\n- [ ] Deploy"));
    assert_eq!(ids(&plan), ["write-docs"]);
    assert_eq!(plan.notes, ["Only the first 64 KiB of the issue were read"]);

    let boxes: String = (0..1000).map(|n| format!("- [ ] item{n}\n")).collect();
    let plan = issue("", &boxes);
    assert_eq!(plan.requested_capabilities.len(), 64);
    assert_eq!(plan.notes[0], "Only the first 64 phrases were read");
}

#[test]
fn an_intent_past_the_limit_is_refused() {
    let registry = Registry::builtin().unwrap();
    assert!(plan(&"a ".repeat(MAX_TEXT_BYTES / 2), &registry, Options::default()).is_ok());
    assert_eq!(plan(&"a".repeat(MAX_TEXT_BYTES + 1), &registry, Options::default()), Err(IntentTooLong));
}

#[test]
fn deeply_nested_markdown_asks_for_nothing() {
    for unit in [">", "- ", "[", "*a", "`"] {
        assert_eq!(ids(&issue("Fix the typo", &unit.repeat(30_000))), ["write-docs"], "{unit}");
    }
}
