//! Kahn's algorithm. Dependencies decide first, then "then", then `runsAfter`, then the request's order.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::execution_plan::{ContextInputs, ExecutionStep};
use super::select::Pick;

#[derive(Default)]
struct Node {
    stage: usize,
    is_optional: bool,
    /// Dependencies not yet placed.
    missing: usize,
    /// Skills of `runsAfter` not yet placed.
    awaited: usize,
    dependents: Vec<usize>,
    followers: Vec<usize>,
}

/// The least comes next.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    is_blocked: bool,
    stage: usize,
    is_waiting: bool,
    position: usize,
}

impl Node {
    /// Where all are blocked, the first remaining pick is taken. Picks come after their dependencies
    /// wherever they can, so that one is on a cycle, and not merely behind one.
    fn turn(&self, position: usize) -> Turn {
        if self.missing > 0 {
            return Turn { is_blocked: true, stage: 0, is_waiting: false, position };
        }
        let is_waiting = self.awaited > 0;
        // "then" says nothing of a pairing, so it can wait for a later stage.
        let stage = if is_waiting && self.is_optional { usize::MAX } else { self.stage };
        Turn { is_blocked: false, stage, is_waiting, position }
    }
}

/// The steps in order, and a note if a cycle had to be broken.
pub fn order(picks: &[Pick]) -> (Vec<ExecutionStep>, Option<String>) {
    let mut nodes = graph(picks);
    let mut queue: BTreeSet<_> =
        nodes.iter().enumerate().map(|(position, node)| node.turn(position)).collect();
    let mut ordered = Vec::with_capacity(picks.len());
    let mut forced = Vec::new();
    while let Some(turn) = queue.pop_first() {
        let (Some(pick), Some(node)) = (picks.get(turn.position), nodes.get_mut(turn.position)) else {
            continue;
        };
        ordered.push(pick);
        if turn.is_blocked {
            forced.push(pick.skill.id.as_str());
        }
        let dependents = std::mem::take(&mut node.dependents).into_iter().map(|next| (next, true));
        let followers = std::mem::take(&mut node.followers).into_iter().map(|next| (next, false));
        for (next, is_dependent) in dependents.chain(followers) {
            if let Some(node) = nodes.get_mut(next)
                && queue.remove(&node.turn(next))
            {
                *(if is_dependent { &mut node.missing } else { &mut node.awaited }) -= 1;
                queue.insert(node.turn(next));
            }
        }
    }
    let note = (!forced.is_empty())
        .then(|| format!("Circular dependencies were broken by starting with {}", forced.join(", ")));
    (steps(&ordered), note)
}

fn graph(picks: &[Pick]) -> Vec<Node> {
    let positions: HashMap<_, _> = picks.iter().enumerate().map(|(at, pick)| (&pick.skill.id, at)).collect();
    let mut nodes: Vec<_> = picks
        .iter()
        .map(|pick| Node { stage: pick.stage, is_optional: pick.is_optional, ..Node::default() })
        .collect();
    for (position, pick) in picks.iter().enumerate() {
        let (mut missing, mut awaited) = (0, 0);
        for id in &pick.skill.dependencies {
            if let Some(earlier) = positions.get(id).and_then(|at| nodes.get_mut(*at)) {
                earlier.dependents.push(position);
                missing += 1;
            }
        }
        for id in &pick.skill.runs_after {
            if let Some(earlier) = positions.get(id).and_then(|at| nodes.get_mut(*at))
                && (pick.is_optional || earlier.stage <= pick.stage)
            {
                earlier.followers.push(position);
                awaited += 1;
            }
        }
        if let Some(node) = nodes.get_mut(position) {
            (node.missing, node.awaited) = (missing, awaited);
        }
    }
    nodes
}

fn steps(ordered: &[&Pick]) -> Vec<ExecutionStep> {
    let mut placed = BTreeSet::new();
    let mut chosen: Vec<&Pick> = Vec::new();
    let mut steps = Vec::with_capacity(ordered.len());
    for (order, pick) in ordered.iter().enumerate() {
        let skill = pick.skill;
        let mut after: BTreeSet<_> = skill.runs_after.iter().filter(|id| placed.contains(id)).collect();
        if !pick.requested.is_empty() {
            after.extend(chosen.iter().filter(|other| other.stage < pick.stage).map(|other| &other.skill.id));
            chosen.push(pick);
        }
        placed.insert(&skill.id);
        steps.push(ExecutionStep {
            skill_id: skill.id.clone(),
            order,
            reason: pick.reason,
            rationale: Some(pick.rationale.clone()),
            dependencies: skill.dependencies.clone(),
            context_inputs: ContextInputs {
                requested: pick.requested.clone(),
                after: after.into_iter().filter(|id| !skill.dependencies.contains(id)).cloned().collect(),
                needs_person: skill.needs_person,
            },
        });
    }
    steps
}
