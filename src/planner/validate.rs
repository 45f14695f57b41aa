//! Checks a plan against a registry. The plan may have been edited, so nothing in it is trusted.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::execution_plan::ExecutionPlan;
use super::registry::Registry;

/// What [`validate`] found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Validation {
    /// False if any issue is an error.
    pub is_valid: bool,
    pub issues: Vec<ValidationIssue>,
}

/// One thing wrong with a plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ValidationIssue {
    pub code: IssueCode,
    pub severity: Severity,
    pub message: String,
}

/// The seven checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum IssueCode {
    DuplicateStep,
    DanglingReference,
    DependencyOrder,
    CircularDependency,
    UnmatchedCapability,
    EmptyPlan,
    OrderInconsistency,
}

/// An error makes a plan invalid; a warning does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// Each step's dependencies: those that it lists, and those that the registry gives its skill.
type Graph<'a> = BTreeMap<&'a str, BTreeSet<&'a str>>;

/// Runs all seven checks.
pub fn validate(plan: &ExecutionPlan, registry: &Registry) -> Validation {
    let mut issues = Vec::new();
    let mut report = |code, message| {
        let is_warning = matches!(code, IssueCode::UnmatchedCapability | IssueCode::EmptyPlan);
        let severity = if is_warning { Severity::Warning } else { Severity::Error };
        issues.push(ValidationIssue { code, severity, message });
    };
    let mut positions = BTreeMap::new();
    let mut graph = Graph::new();
    for (position, step) in plan.steps.iter().enumerate() {
        let id = step.skill_id.as_str();
        let first = *positions.entry(id).or_insert(position);
        if first != position {
            report(IssueCode::DuplicateStep, format!("{id} is both step {first} and step {position}"));
        }
        let skill = registry.get(id);
        if skill.is_none() {
            report(
                IssueCode::DanglingReference,
                format!("step {position} uses {id}, which the registry lacks"),
            );
        }
        if step.order != position {
            report(
                IssueCode::OrderInconsistency,
                format!("{id} is step {position} but has order {}", step.order),
            );
        }
        let declared = skill.into_iter().flat_map(|skill| &skill.dependencies);
        graph.entry(id).or_default().extend(step.dependencies.iter().chain(declared).map(String::as_str));
    }
    for (id, needed) in graph.iter().flat_map(|(id, all)| all.iter().map(move |needed| (id, needed))) {
        if registry.get(needed).is_none() {
            report(
                IssueCode::DanglingReference,
                format!("{id} depends on {needed}, which the registry lacks"),
            );
        } else if !positions.contains_key(needed) {
            report(IssueCode::DependencyOrder, format!("{id} depends on {needed}, which is not in the plan"));
        } else if positions.get(needed) > positions.get(id) {
            report(IssueCode::DependencyOrder, format!("{id} comes before its dependency {needed}"));
        }
    }
    for cycle in cycles(&graph) {
        report(IssueCode::CircularDependency, format!("dependencies form a cycle: {}", cycle.join(" -> ")));
    }
    for unmatched in plan.capability_matches.iter().filter(|each| !each.is_matched) {
        report(IssueCode::UnmatchedCapability, format!("no skill matches \"{}\"", unmatched.capability));
    }
    if plan.steps.is_empty() {
        report(IssueCode::EmptyPlan, "the plan has no steps".to_owned());
    }
    Validation { is_valid: issues.iter().all(|issue| issue.severity == Severity::Warning), issues }
}

/// At most one cycle for each walk, so that a tangle gives a short report.
fn cycles<'a>(graph: &Graph<'a>) -> Vec<Vec<&'a str>> {
    let mut cycles = Vec::new();
    let mut visited = BTreeSet::new();
    for (root, needs) in graph {
        if !visited.insert(*root) {
            continue;
        }
        let mut path = vec![(*root, needs.iter())];
        let mut on_path = BTreeSet::from([*root]);
        let mut cycle = None;
        while let Some((id, remaining)) = path.last_mut() {
            let Some(&next) = remaining.next() else {
                on_path.remove(*id);
                path.pop();
                continue;
            };
            if on_path.contains(next) {
                let ids = path.iter().map(|(id, _)| *id);
                cycle.get_or_insert_with(|| ids.skip_while(|id| *id != next).chain([next]).collect());
            } else if let Some(needs) = graph.get(next)
                && visited.insert(next)
            {
                on_path.insert(next);
                path.push((next, needs.iter()));
            }
        }
        cycles.extend(cycle);
    }
    cycles
}
