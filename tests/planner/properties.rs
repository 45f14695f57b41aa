use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use repogate::planner::{IssueCode, Matcher, Options, Reason, plan, plan_issue, validate};
use serde_json::{Value, json};

use crate::{ids, registry_of};

const WORDS: &[&str] =
    &["bake", "bread", "grind", "flour", "brew", "coffee", "staff", "employee", "wash", "plan"];

fn text() -> impl Strategy<Value = String> {
    prop::collection::vec(select(WORDS), 1..4).prop_map(|words| words.join(" "))
}

fn intent() -> impl Strategy<Value = String> {
    let phrase =
        (text(), select(&[", ", "; ", " and ", " or ", " then "][..])).prop_map(|(text, end)| text + end);
    prop::collection::vec(phrase, 1..14).prop_map(|phrases| phrases.concat())
}

fn options() -> impl Strategy<Value = Options> {
    (select(&[Matcher::Bm25, Matcher::Jaccard][..]), any::<bool>())
        .prop_map(|(matcher, pairings)| Options { matcher, pairings })
}

/// Without `cycles`, a skill depends only on those before it. Ids do not follow that order.
fn skills(cycles: bool) -> impl Strategy<Value = Vec<Value>> {
    let links = || prop::collection::vec(0..100usize, 0..3);
    let texts = || prop::collection::vec(text(), 0..3);
    let skill = (texts(), texts(), select(&["", "food", "drink"][..]), links(), links(), links());
    prop::collection::vec(skill, 1..20).prop_map(move |skills| {
        let id = |number: usize| format!("s{}", number * 7 % 23);
        let among = |links: &[usize], count: usize| -> Vec<_> {
            links.iter().filter_map(|link| link.checked_rem(count)).map(id).collect()
        };
        let entries = skills.iter().enumerate().map(
            |(number, (capabilities, aliases, domain, needs, related, after))| {
                json!({
                    "id": id(number), "capabilities": capabilities, "aliases": aliases, "domain": domain,
                    "dependencies": among(needs, if cycles { skills.len() } else { number }),
                    "relatedSkills": among(related, skills.len()), "runsAfter": among(after, skills.len()),
                })
            },
        );
        entries.collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn the_order_of_the_registry_changes_no_byte(skills in skills(true), intent in intent(), options in options(), seed: u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut shuffled = skills.clone();
        random.shuffle(&mut shuffled);
        for list in shuffled.iter_mut().flat_map(|s| s.as_object_mut().unwrap().values_mut()).filter_map(Value::as_array_mut) {
            random.shuffle(list);
        }
        let bytes = |skills: Vec<Value>| serde_json::to_string(&plan(&intent, &registry_of(skills.into()), options).unwrap()).unwrap();
        prop_assert_eq!(bytes(skills), bytes(shuffled));
    }

    #[test]
    fn dependencies_come_first_and_the_cap_holds(skills in skills(false), intent in intent(), options in options()) {
        let registry = registry_of(skills.into());
        let plan = plan(&intent, &registry, options).unwrap();
        let ids = ids(&plan);
        for (position, step) in plan.steps.iter().enumerate() {
            let declared = registry.get(&step.skill_id).unwrap().dependencies.iter().map(String::as_str);
            for earlier in declared.chain(step.waits_for()) {
                prop_assert!(ids[..position].contains(&earlier), "{} before {}", earlier, step.skill_id);
            }
        }
        prop_assert!(plan.steps.iter().filter(|step| step.reason != Reason::DependencyRequirement).count() <= 8);
        prop_assert!(validate(&plan, &registry).is_valid);
    }

    #[test]
    fn a_cycle_loses_and_repeats_no_step(skills in skills(true), intent in intent(), options in options()) {
        let registry = registry_of(skills.into());
        let plan = plan(&intent, &registry, options).unwrap();
        let ids = ids(&plan);
        prop_assert!(plan.steps.iter().flat_map(|step| &step.dependencies).all(|id| ids.contains(&id.as_str())));
        let has = |code| validate(&plan, &registry).issues.iter().any(|issue| issue.code == code);
        prop_assert!(!has(IssueCode::DuplicateStep));
        prop_assert_eq!(has(IssueCode::CircularDependency), plan.notes.iter().any(|note| note.starts_with("Circular")));
    }

    #[test]
    fn any_text_gives_a_valid_plan(skills in skills(false), text in "(\\PC{0,9}|[-#>*`,;'+&\n ]{1,4}|bake |- \\[ \\] ){0,30}", options in options()) {
        let registry = registry_of(skills.into());
        for plan in [plan(&text, &registry, options).unwrap(), plan_issue("", &text, &registry, options)] {
            prop_assert!(validate(&plan, &registry).is_valid);
            prop_assert!(plan.capability_matches.iter().flat_map(|each| &each.matches).all(|m| m.score > 0.0 && m.score <= 1.0));
        }
    }
}
