use repogate::planner::IssueCode::*;
use repogate::planner::{ExecutionPlan, IssueCode, Registry, suggest, validate};
use serde_json::json;

use crate::{planned, registry_of};

fn laundry() -> Registry {
    registry_of(json!([
        {"id": "wash", "capabilities": []},
        {"id": "dry", "capabilities": [], "dependencies": ["wash"]},
        {"id": "cook", "capabilities": []},
    ]))
}

/// What validation says of the plan "wash, dry" once `edit` has changed it.
fn after(edit: impl FnOnce(&mut ExecutionPlan)) -> (bool, Vec<IssueCode>) {
    let mut plan = planned("dry", &laundry());
    edit(&mut plan);
    let validation = validate(&plan, &laundry());
    (validation.is_valid, validation.issues.iter().map(|issue| issue.code).collect())
}

fn renumber(plan: &mut ExecutionPlan) {
    plan.steps.iter_mut().enumerate().for_each(|(order, step)| step.order = order);
}

#[test]
fn a_saved_plan_reads_back_valid() {
    let reread = |plan: &mut ExecutionPlan| *plan = serde_json::from_value(json!(plan)).unwrap();
    assert_eq!(after(reread), (true, vec![]));
}

#[test]
fn duplicate_steps() {
    let repeat = |plan: &mut ExecutionPlan| {
        plan.steps.push(plan.steps[0].clone());
        renumber(plan);
    };
    assert_eq!(after(repeat), (false, vec![DuplicateStep]));
}

#[test]
fn dangling_references() {
    assert_eq!(after(|plan| plan.steps[1].skill_id = "ghost".into()), (false, vec![DanglingReference]));
    assert_eq!(
        after(|plan| plan.steps[1].dependencies.push("ghost".into())),
        (false, vec![DanglingReference])
    );
}

#[test]
fn dependencies_that_come_late_or_never_even_if_the_step_hides_them() {
    for edit in [
        |plan: &mut ExecutionPlan| plan.steps.reverse(),
        |plan: &mut ExecutionPlan| drop(plan.steps.remove(0)),
    ] {
        let result = after(|plan| {
            plan.steps[1].dependencies.clear();
            edit(plan);
            renumber(plan);
        });
        assert_eq!(result, (false, vec![DependencyOrder]));
    }
}

#[test]
fn circular_dependencies() {
    let result = after(|plan| plan.steps[0].dependencies.push("dry".into()));
    assert_eq!(result, (false, vec![DependencyOrder, CircularDependency]));
}

#[test]
fn unmatched_capabilities_and_empty_plans_only_warn() {
    assert_eq!(after(|plan| *plan = planned("dry, ski", &laundry())), (true, vec![UnmatchedCapability]));
    assert_eq!(after(|plan| *plan = planned("", &laundry())), (true, vec![EmptyPlan]));
}

#[test]
fn order_fields_out_of_sequence() {
    assert_eq!(after(|plan| plan.steps[1].order = 5), (false, vec![OrderInconsistency]));
}

#[test]
fn suggestions() {
    let advice = |intent| suggest(&planned(intent, &laundry()));
    assert_eq!(advice("dry"), [""; 0]);
    assert_eq!(advice("cook then wash"), [""; 0]);
    assert_eq!(advice("cook, wash"), ["These steps are independent and could run in parallel: cook, wash"]);
    assert_eq!(
        advice("cook, ski, cook again"),
        [
            "The plan may be too simple: 1 step for 3 phrases. Be more specific",
            "Reword \"ski\", or add a skill for it to the registry"
        ]
    );
    let large = suggest(&planned("fix the crash, then release", &Registry::builtin().unwrap()));
    assert!(large[0].starts_with("The plan may be too complex: 8 steps for 2 phrases"), "{large:?}");
}
