//! Whether a list of tasks is a plan, and in which order it runs.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Execution, Refusal, Task, TaskId, TaskSpec, note};
use crate::policy::Pattern;

pub const MAX_TASKS: usize = 500;
pub(super) const MAX_TITLE_BYTES: usize = 1000;
const MAX_LIST_ITEMS: usize = 32;

/// One task, trimmed and within the limits.
pub(super) fn checked(mut spec: TaskSpec) -> Result<TaskSpec, Refusal> {
    spec.title = spec.title.trim().to_owned();
    let fault = if spec.title.is_empty() {
        "has no title".to_owned()
    } else if spec.title.len() > MAX_TITLE_BYTES {
        format!("has a title over the limit of {MAX_TITLE_BYTES} bytes")
    } else if spec.depends_on.len() > MAX_TASKS {
        format!("has more than {MAX_TASKS} dependencies")
    } else if spec.branches.len().max(spec.reasons.len()) > MAX_LIST_ITEMS {
        format!("has more than {MAX_LIST_ITEMS} branches or reasons")
    } else if spec.branches.iter().any(|branch| branch.as_str().len() > 255) {
        "has a branch over the limit of 255 bytes".to_owned()
    } else if let Some(odd) = spec.branches.iter().find(|it| it.as_str().parse().as_ref() != Ok(*it)) {
        // It would mean something else, or nothing, when read back from the store.
        format!("has a branch that no ref could match: {:?}", odd.as_str())
    } else {
        spec.reasons = spec.reasons.iter().map(|reason| note("reasons", reason)).collect::<Result<_, _>>()?;
        let mut seen = BTreeSet::new();
        spec.depends_on.retain(|id| seen.insert(id.clone()));
        return Ok(spec);
    };
    Err(Refusal::Invalid(format!("task {} {fault}", spec.id)))
}

pub(super) fn check_count(count: usize) -> Result<(), Refusal> {
    match count {
        0 => Err(Refusal::Invalid("a plan needs at least one task".into())),
        1..=MAX_TASKS => Ok(()),
        _ => Err(Refusal::Invalid(format!("the plan has {count} tasks, over the limit of {MAX_TASKS}"))),
    }
}

/// Puts each task after its dependencies, and otherwise keeps the author's order.
pub(super) fn ordered(tasks: Vec<Task>) -> Result<Vec<Task>, Refusal> {
    check_count(tasks.len())?;
    let mut by_id = HashMap::new();
    for task in &tasks {
        if by_id.insert(&task.spec.id, task).is_some() {
            return Err(Refusal::Invalid(format!("two tasks have the id {}", task.spec.id)));
        }
    }
    let mut walk = Walk { by_id, placed: HashSet::new(), path: Vec::new(), order: Vec::new() };
    tasks.iter().try_for_each(|task| walk.place(task))?;
    Ok(walk.order)
}

struct Walk<'a> {
    by_id: HashMap<&'a TaskId, &'a Task>,
    placed: HashSet<&'a TaskId>,
    path: Vec<&'a str>,
    order: Vec<Task>,
}

impl<'a> Walk<'a> {
    /// Recurses at most [`MAX_TASKS`] deep.
    fn place(&mut self, task: &'a Task) -> Result<(), Refusal> {
        let id = &task.spec.id;
        if self.placed.contains(id) {
            return Ok(());
        }
        if let Some(start) = self.path.iter().position(|earlier| *earlier == id.as_str()) {
            let cycle = self.path.split_off(start).join(" -> ");
            return Err(Refusal::Invalid(format!("the dependencies form a cycle: {cycle} -> {id}")));
        }
        self.path.push(id.as_str());
        for needed in &task.spec.depends_on {
            let unknown = || Refusal::Invalid(format!("task {id} depends on unknown task {needed}"));
            self.place(self.by_id.get(needed).copied().ok_or_else(unknown)?)?;
        }
        self.path.pop();
        self.placed.insert(id);
        self.order.push(task.clone());
        Ok(())
    }
}

/// The unfinished work, blind to ids, order, spacing and letter case: new names do not make a new plan.
pub(super) fn remaining_work(tasks: &[Task]) -> impl PartialEq + use<> {
    let words = |title: &str| title.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    let open = || tasks.iter().filter(|task| !task.is_done()).map(|task| &task.spec);
    let titles: HashMap<_, _> = open().map(|spec| (&spec.id, words(&spec.title))).collect();
    let mut work: Vec<(String, Execution, BTreeSet<String>, BTreeSet<String>)> = open()
        .map(|spec| {
            let after = spec.depends_on.iter().filter_map(|id| titles.get(id).cloned()).collect();
            let branches = spec.branches.iter().map(Pattern::as_str).map(String::from).collect();
            (words(&spec.title), spec.execution, after, branches)
        })
        .collect();
    work.sort();
    work
}
