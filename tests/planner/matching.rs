use repogate::planner::{ExecutionPlan, MatchType, Matcher, Options, Reason, Registry, plan};
use serde_json::json;

use crate::{best, ids, planned, registry_of};

fn cafe() -> Registry {
    registry_of(json!([
        {"id": "baker", "capabilities": ["Baking sourdough bread", "Shaping loaves"], "aliases": ["boulanger"],
         "relatedSkills": ["miller"]},
        {"id": "miller", "capabilities": ["Grinding flour for bread"], "domain": "agriculture"},
        {"id": "fish-and-chips", "capabilities": ["Frying supper"], "tags": ["takeaway"]},
        {"id": "barista", "capabilities": ["Brewing espresso"], "triggerPhrases": ["Pour a flat white"]},
        {"id": "trainer", "capabilities": ["Training staff on health and safety", "Onboarding a help desk"]},
        {"id": "robot", "capabilities": ["AI ordering"], "description": "Shows leadership."},
    ]))
}

fn jaccard(intent: &str, registry: &Registry) -> ExecutionPlan {
    plan(intent, registry, Options { matcher: Matcher::Jaccard, ..Options::default() }).unwrap()
}

#[test]
fn intents_split_at_separators_and_lose_their_fillers() {
    for (intent, phrases) in [
        (
            "Bake the Bread,grind flour; brew OR fry and then wash",
            &["bake bread", "grind flour", "brew", "fry", "wash"][..],
        ),
        ("brand the orders for authentic sandwiches", &["brand orders authentic sandwiches"]),
        ("bake 1,000 loaves and/or fish-and-chips", &["bake 1,000 loaves", "fish-and-chips"]),
        (" ,; and the ", &[]),
        ("", &[]),
    ] {
        assert_eq!(jaccard(intent, &cafe()).requested_capabilities, phrases);
        assert_eq!(planned(intent, &cafe()).requested_capabilities, phrases);
    }
}

#[test]
fn the_default_keeps_together_what_belongs_together() {
    for (intent, phrases) in [
        ("cook fish and chips", &["cook fish chips"][..]),
        ("teach health and safety rules", &["teach health safety rules"]),
        ("plan and bake bread", &["plan bake bread"]),
        ("bake a crusty and golden loaf", &["bake crusty golden loaf"]),
        ("bake small and golden loaves", &["bake small golden loaves"]),
        ("bake bread today and brew espresso", &["bake bread today", "brew espresso"]),
        ("bake a loaf and brew espresso", &["bake loaf", "brew espresso"]),
        ("bake a loaf and a cake", &["bake loaf", "cake"]),
        ("for the morning shift, bake bread", &["morning shift bake bread"]),
        ("in the morning bake bread, brew espresso", &["morning bake bread", "brew espresso"]),
        ("I am a cook and want espresso", &["am cook want espresso"]),
        ("baker and miller", &["baker", "miller"]),
        (
            "Bake bread, e.g. rye. Could you brew espresso? Thanks!",
            &["bake bread", "e.g rye", "could you brew espresso"],
        ),
    ] {
        assert_eq!(planned(intent, &cafe()).requested_capabilities, phrases);
    }
    assert_eq!(jaccard("cook fish and chips", &cafe()).requested_capabilities, ["cook fish", "chips"]);
}

#[test]
fn jaccard_is_overlap_over_union_above_the_threshold_with_ties_by_id() {
    let registry = registry_of(json!([
        {"id": "z", "capabilities": ["one", "red green blue"]},
        {"id": "c", "capabilities": ["red green pink"]},
        {"id": "b", "capabilities": ["red blue grey"]},
        {"id": "exactly-0.3", "capabilities": ["red green blue 4 5 6 7 8 9 10"]},
        {"id": "red", "capabilities": ["reds greenish blues"]},
    ]));
    let plan = jaccard("red green blue", &registry);
    let found: Vec<_> =
        plan.capability_matches[0].matches.iter().map(|m| (&*m.skill_id, m.score, m.match_type)).collect();
    assert_eq!(
        found,
        [("z", 1.0, MatchType::Direct), ("b", 0.5, MatchType::Partial), ("c", 0.5, MatchType::Partial)]
    );
}

#[test]
fn words_never_match_inside_words() {
    for plan in [planned("AI", &cafe()), jaccard("AI", &cafe())] {
        assert_eq!(
            plan.capability_matches[0].matches.iter().map(|m| &m.skill_id).collect::<Vec<_>>(),
            ["robot"]
        );
    }
}

#[test]
fn five_matches_are_shown() {
    let registry = registry_of(
        (0..30).rev().map(|n| json!({"id": format!("s{n:02}"), "capabilities": ["bake"]})).collect(),
    );
    for plan in [planned("bake", &registry), jaccard("bake", &registry)] {
        let shown: Vec<_> = plan.capability_matches[0].matches.iter().map(|m| &m.skill_id).collect();
        assert_eq!(shown, ["s00", "s01", "s02", "s03", "s04"]);
    }
}

#[test]
fn each_kind_of_metadata_gives_its_reason_and_its_words() {
    use MatchType::{Direct, Partial, Related};
    use Reason::{AliasMatch, DirectCapabilityMatch, DomainExpert, RelatedSkill};
    for (intent, skill, reason, match_type, explanation) in [
        (
            "shape a loaves",
            "baker",
            DirectCapabilityMatch,
            Direct,
            r#""shape", "loaves" in its capabilities"#,
        ),
        ("brew tea", "barista", DirectCapabilityMatch, Partial, r#""brew" in its capabilities"#),
        ("Boulanger", "baker", AliasMatch, Direct, r#""boulanger" in its names"#),
        ("call the barista", "barista", AliasMatch, Partial, r#""barista" in its names"#),
        ("agriculture", "miller", DomainExpert, Related, r#""agriculture" in its domain"#),
        ("takeaway tonight", "fish-and-chips", DomainExpert, Related, r#""takeaway" in its tags"#),
        ("a flat white", "barista", RelatedSkill, Related, r#""flat", "white" in its trigger phrases"#),
        ("leaders", "robot", RelatedSkill, Related, r#""leaders" (as "leadership") in its description"#),
    ] {
        let plan = planned(intent, &cafe());
        let found = plan.capability_matches[0].matches.first().expect(intent);
        let got = (&*found.skill_id, plan.steps[0].reason, found.match_type, &*found.explanation);
        assert_eq!(got, (skill, reason, match_type, explanation));
    }
}

#[test]
fn other_wordings_match() {
    for (intent, skill) in [
        ("teach the employees", "trainer"),
        ("on-boarding", "trainer"),
        ("helpdesk", "trainer"),
        ("sourduogh", "baker"),
        ("a grinder", "miller"),
    ] {
        assert_eq!(best(&planned(intent, &cafe())), [skill], "{intent}");
    }
}

#[test]
fn the_general_skill_wins_unless_the_phrase_names_the_special_one() {
    let registry = registry_of(json!([
        {"id": "baking", "capabilities": ["Making loaves", "Heating the oven"]},
        {"id": "vegan-baking", "capabilities": ["Baking without eggs", "Baking without butter"]},
        {"id": "brewing", "capabilities": ["Making tea"]},
    ]));
    assert_eq!(best(&planned("start baking; start vegan baking", &registry)), ["baking", "vegan-baking"]);
}

#[test]
fn a_word_of_its_domain_breaks_a_tie_but_makes_no_match() {
    let registry = registry_of(json!([
        {"id": "a", "capabilities": ["Cleaning tools"], "domain": "garden"},
        {"id": "b", "capabilities": ["Cleaning pans"], "domain": "kitchen"},
        {"id": "c", "capabilities": ["Serving supper at long tables with candles"], "domain": "kitchen"},
    ]));
    assert_eq!(best(&planned("cleaning; cleaning after supper", &registry)), ["a", "b"]);
    let plan = planned("candles", &registry);
    assert_eq!(plan.capability_matches[0].matches.iter().map(|m| &m.skill_id).collect::<Vec<_>>(), ["c"]);
}

#[test]
fn a_number_is_no_part_of_the_subject() {
    for intent in ["twelve espressos", "12 espressos"] {
        assert_eq!(best(&planned(intent, &cafe())), best(&planned("espressos", &cafe())));
        assert_eq!(best(&planned(intent, &cafe())).len(), 1);
    }
}

#[test]
fn a_word_in_passing_is_no_match() {
    for intent in ["change a flat tyre", "create a plan for the moon", "help me with algebra", "改善"] {
        let plan = planned(intent, &cafe());
        assert_eq!(ids(&plan), [""; 0], "{intent}");
        assert!(plan.capability_matches[0].unmatched_reason.as_ref().unwrap().contains("none mentions"));
    }
}

#[test]
fn a_registry_of_one_skill_or_none_works() {
    let one = registry_of(json!([{"id": "x", "capabilities": ["write unit tests"]}]));
    assert_eq!(best(&planned("write tests for the parser; write a poem", &one)), ["x", "-"]);
    assert_eq!(best(&planned("write tests", &registry_of(json!([])))), ["-"]);
}
