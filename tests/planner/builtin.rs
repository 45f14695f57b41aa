//! The registry for software work. The requests and their labels are model-made.

use repogate::planner::{Registry, validate};

use crate::{best, ids, planned};

#[test]
fn every_name_finds_its_skill_and_gives_a_valid_plan() {
    let registry = Registry::builtin().unwrap();
    assert!(registry.skills().len() >= 40);
    for skill in registry.skills() {
        for name in skill.aliases.iter().chain([&skill.id]) {
            let plan = planned(name, &registry);
            assert_eq!(best(&plan), [&skill.id], "{name}");
            assert_eq!(validate(&plan, &registry).issues, [], "{name}");
        }
        assert!(skill.related_skills.iter().all(|id| registry.get(id).is_some()), "{}", skill.id);
    }
}

#[test]
fn everyday_requests_find_their_skills() {
    let registry = Registry::builtin().unwrap();
    for (request, skill) in [
        ("Crash when opening an empty file", "fix-bug"),
        ("Login page is broken on Safari", "fix-bug"),
        ("Widget sync fails with 500", "fix-bug"),
        ("Add OAuth login", "implement-auth"),
        ("Add dark mode", "implement-ui"),
        ("Support YAML config files", "implement-feature"),
        ("Add a --verbose flag", "implement-feature"),
        ("Typo in the contributing guide", "write-docs"),
        ("Upgrade to React 19", "upgrade-dependencies"),
        ("The dashboard is slow", "optimize-performance"),
        ("Add rate limiting to the API", "implement-endpoint"),
        ("add a column to the orders table", "migrate-schema"),
        ("Rewrite the parser", "refactor"),
        ("Memory leak in the worker", "fix-memory-leak"),
        ("test the export feature", "write-tests"),
        ("set up CI", "configure-ci"),
        ("bake a chocolate cake", "-"),
        ("write a poem about the sea", "-"),
        ("plan a birthday party", "-"),
    ] {
        assert_eq!(best(&planned(request, &registry)), [skill], "{request}");
    }
}

#[test]
fn a_fix_is_reproduced_tested_and_reviewed_before_its_release() {
    let plan = planned("cut a release and fix the crash", &Registry::builtin().unwrap());
    let expected =
        "reproduce-bug diagnose-cause fix-bug update-changelog write-tests run-tests review-code release";
    assert_eq!(ids(&plan).join(" "), expected);
    let for_people = plan.steps.iter().filter(|step| step.context_inputs.needs_person);
    assert_eq!(for_people.map(|step| &step.skill_id).collect::<Vec<_>>(), ["review-code", "release"]);
}
