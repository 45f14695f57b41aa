//! The planner. The input is a request, and after a NUL perhaps a registry.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use repogate::planner::{IssueCode, Matcher, Options, Registry, plan, plan_issue, suggest, validate};

static BUILTIN: LazyLock<Registry> = LazyLock::new(|| Registry::builtin().unwrap());

/// Any text gives the same plan each time, with each skill once and after those that it waits for.
pub fn check(input: &[u8]) -> Option<()> {
    let text = str::from_utf8(input).ok()?;
    let (request, own) = match text.split_once('\0') {
        Some((request, registry)) => (request, Some(Registry::from_json(registry).ok()?)),
        None => (text, None),
    };
    let registry = own.as_ref().unwrap_or(&BUILTIN);
    let matcher = if input.len().is_multiple_of(4) { Matcher::Jaccard } else { Matcher::Bm25 };
    let options = Options { matcher, pairings: input.len().is_multiple_of(3) };
    let planned = || match request.split_once('\n') {
        Some((title, body)) => Some(plan_issue(title, body, registry, options)),
        None => plan(request, registry, options).ok(),
    };
    let plan = planned()?;
    assert_eq!(planned().as_ref(), Some(&plan));
    suggest(&plan);
    let mut scores = plan.capability_matches.iter().flat_map(|phrase| &phrase.matches).map(|each| each.score);
    assert!(scores.all(|score| score > 0.0 && score <= 1.0));

    let validation = validate(&plan, registry);
    assert!(validation.is_valid || own.is_some(), "{validation:?}");
    let has_cycle = validation.issues.iter().any(|issue| issue.code == IssueCode::CircularDependency);
    let mut done = BTreeSet::new();
    for (order, step) in plan.steps.iter().enumerate() {
        let mut earlier = step.waits_for().filter(|id| registry.get(id).is_some());
        assert!(has_cycle || earlier.all(|id| done.contains(id)), "{} comes too early", step.skill_id);
        assert!(
            step.order == order && registry.get(&step.skill_id).is_some() && done.insert(&*step.skill_id)
        );
    }
    Some(())
}
