//! Advice on a plan, which nobody has to take.

use std::collections::BTreeMap;

use super::execution_plan::{Complexity, ExecutionPlan, Reason};
use super::words::counted;

/// Says where a plan looks too small or too large, what to reword, and which steps can run together.
pub fn suggest(plan: &ExecutionPlan) -> Vec<String> {
    let mut suggestions = Vec::new();
    let (phrases, steps) = (plan.requested_capabilities.len(), plan.steps.len());
    if phrases == 0 {
        suggestions.push("Say what should be done, with a verb and its object".to_owned());
    }
    if steps > 0 && phrases > 2 && plan.complexity == Complexity::Simple {
        let steps = counted(steps, "step");
        suggestions
            .push(format!("The plan may be too simple: {steps} for {phrases} phrases. Be more specific"));
    }
    if plan.complexity == Complexity::Complex {
        let advice = match plan.steps.iter().filter(|step| step.reason == Reason::RecommendedPairing).count()
        {
            0 => "Split the request".to_owned(),
            paired => format!("Split the request, or do without the {}", counted(paired, "pairing")),
        };
        let phrases = counted(phrases, "phrase");
        suggestions.push(format!("The plan may be too complex: {steps} steps for {phrases}. {advice}"));
    }
    for unmatched in plan.capability_matches.iter().filter(|each| !each.is_matched) {
        suggestions
            .push(format!("Reword \"{}\", or add a skill for it to the registry", unmatched.capability));
    }
    for wave in waves(plan).into_values().filter(|wave| wave.len() > 1) {
        suggestions
            .push(format!("These steps are independent and could run in parallel: {}", wave.join(", ")));
    }
    suggestions
}

/// The steps, grouped by the length of the longest chain that they wait for.
fn waves(plan: &ExecutionPlan) -> BTreeMap<usize, Vec<&str>> {
    let mut depths = BTreeMap::new();
    let mut waves: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for step in &plan.steps {
        let depth =
            step.waits_for().filter_map(|id| depths.get(id)).map(|depth| depth + 1).max().unwrap_or(0);
        depths.insert(step.skill_id.as_str(), depth);
        waves.entry(depth).or_default().push(step.skill_id.as_str());
    }
    waves
}
