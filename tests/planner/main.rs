//! The planner and the classifier, through the library and through `repogate plan`.
#![cfg(test)]

mod builtin;
mod classifier;
mod command;
mod issues;
mod matching;
mod properties;
mod registry;
mod selection;
mod validation;

use repogate::planner::{ExecutionPlan, Options, Registry, plan};
use serde_json::{Value, json};

fn registry_of(skills: Value) -> Registry {
    Registry::from_json(&json!({ "skills": skills }).to_string()).unwrap()
}

fn planned(intent: &str, registry: &Registry) -> ExecutionPlan {
    plan(intent, registry, Options::default()).unwrap()
}

fn ids(plan: &ExecutionPlan) -> Vec<&str> {
    plan.steps.iter().map(|step| step.skill_id.as_str()).collect()
}

/// Each phrase's best match, or "-".
fn best(plan: &ExecutionPlan) -> Vec<&str> {
    plan.capability_matches.iter().map(|each| each.matches.first().map_or("-", |m| &m.skill_id)).collect()
}
