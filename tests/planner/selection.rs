use repogate::planner::{Complexity, Reason, Registry, validate};
use serde_json::{Value, json};

use crate::{ids, planned, registry_of};

/// Skills that are found by their ids.
fn linked(skills: Value) -> Registry {
    let entries = skills.as_object().unwrap().iter().map(|(id, links)| {
        let mut skill = links.clone();
        (skill["id"], skill["capabilities"]) = (json!(id), json!([]));
        skill
    });
    registry_of(entries.collect())
}

fn names(range: std::ops::Range<usize>) -> Vec<String> {
    range.map(|n| format!("s{n}")).collect()
}

fn numbered(count: usize) -> Value {
    names(0..count).into_iter().map(|id| (id, json!({}))).collect()
}

#[test]
fn then_orders_steps_unless_a_dependency_says_otherwise() {
    let registry = linked(json!({
        "wash": {}, "dry": {"runsAfter": ["wash"]}, "iron": {"dependencies": ["dry"]},
        "cook": {"relatedSkills": ["serve"]}, "serve": {"dependencies": ["wash"]},
    }));
    for (intent, order) in [
        ("wash then dry", "wash dry"),
        ("dry", "dry"),
        ("dry and wash", "wash dry"),
        ("dry then wash", "dry wash"),
        ("dry, then, if you can, wash", "dry wash"),
        ("iron then dry", "dry iron"),
        ("cook then dry then wash", "cook dry wash serve"),
    ] {
        assert_eq!(ids(&planned(intent, &registry)).join(" "), order, "{intent}");
    }
}

#[test]
fn a_skill_asked_for_twice_or_also_required_is_one_step() {
    let plan =
        planned("iron, dry, dry again", &linked(json!({"dry": {}, "iron": {"dependencies": ["dry"]}})));
    assert_eq!(ids(&plan), ["dry", "iron"]);
    assert_eq!(plan.steps[0].reason, Reason::AliasMatch);
    assert_eq!(plan.steps[0].context_inputs.requested, ["dry", "dry again"]);
}

#[test]
fn the_cap_leaves_out_later_matches_with_a_note() {
    let plan = planned(&names(0..10).join("; "), &linked(numbered(10)));
    assert_eq!(ids(&plan), names(0..8));
    assert_eq!(plan.notes, ["The cap of 8 skills left out these matching skills: s8, s9"]);
}

#[test]
fn pairings_fill_the_room_and_bring_their_dependencies() {
    let mut skills = numbered(10);
    skills["s0"] = json!({"relatedSkills": ([names(1..9), vec!["gone".into()]].concat())});
    skills["s7"] = json!({"dependencies": ["s9"]});
    let plan = planned("s0", &linked(skills));
    assert_eq!(ids(&plan).join(" "), "s0 s1 s2 s3 s4 s5 s6 s9 s7");
    assert_eq!(
        [plan.steps[7].reason, plan.steps[8].reason],
        [Reason::DependencyRequirement, Reason::RecommendedPairing]
    );
    assert_eq!(
        plan.notes,
        [
            "s0 is related to gone, which the registry lacks",
            "The cap of 8 skills left out these pairings: s8"
        ]
    );
}

#[test]
fn no_dependency_is_dropped_however_deep() {
    let chain = (0..10_000).map(|n| (format!("s{n}"), json!({"dependencies": names(n.max(1) - 1..n)})));
    let registry = linked(chain.collect());
    let plan = planned("s9999", &registry);
    assert_eq!(ids(&plan), names(0..10_000));
    assert!(validate(&plan, &registry).is_valid);
}

#[test]
fn a_cycle_is_broken_inside_itself() {
    let registry = linked(json!({
        "cake": {"dependencies": ["egg"]}, "egg": {"dependencies": ["hen"]}, "hen": {"dependencies": ["egg"]},
    }));
    let plan = planned("cake", &registry);
    assert_eq!(ids(&plan), ["hen", "egg", "cake"]);
    assert_eq!(plan.notes, ["Circular dependencies were broken by starting with hen"]);
}

#[test]
fn complexity_follows_the_number_of_steps() {
    use Complexity::{Complex, Moderate, Simple};
    for (steps, complexity) in [(0, Simple), (2, Simple), (3, Moderate), (5, Moderate), (6, Complex)] {
        assert_eq!(planned(&names(0..steps).join("; "), &linked(numbered(6))).complexity, complexity);
    }
}
