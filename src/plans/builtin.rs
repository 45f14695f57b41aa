//! The built-in architect: the issue's task list if it has one, or else the skill planner on its text.

use super::graph::MAX_TITLE_BYTES;
use super::{Cause, Epic, Execution, Issue, TaskId, TaskSpec, task_list};
use crate::planner::{self, ClassifierSettings, ExecutionStep, Options, Registry};
use crate::text::clipped;

/// Work that takes rights or judgement that no mode gives. Whole words, in any case.
const NEEDS_A_PERSON: [&str; 21] = [
    "human",
    "manually",
    "sign off",
    "signoff",
    "approval from",
    "get approval",
    "decide",
    "legal",
    "billing",
    "purchase",
    "announce",
    "to production",
    "in production",
    "to prod",
    "rotate",
    "revoke",
    "credentials",
    "secret",
    "secrets",
    "branch protection",
    "dns",
];

pub fn plan(epic: &Epic, registry: &Registry, classifier: &ClassifierSettings) -> Vec<TaskSpec> {
    // It knows nothing now that it did not know before, and must not undo what people have edited.
    if epic.request.as_ref().is_some_and(|request| request.cause == Cause::Stalled) {
        return epic.plan();
    }
    let issue = &epic.source;
    let mut tasks = from_task_list(issue);
    if tasks.is_empty() {
        tasks = from_skills(issue, registry);
    }
    if tasks.is_empty() {
        let title = Some(issue.title.trim()).filter(|title| !title.is_empty()).unwrap_or("Resolve the issue");
        let reason = "the issue has no task list and matches no skill, so a person has to scope it";
        tasks.push(task(0, title, Execution::HumanRequired, vec![reason.to_owned()]));
    }
    for task in &mut tasks {
        let found = classifier.classify(&task.title, &issue.labels);
        task.tier = Some(found.tier);
        if !found.matched.is_empty() {
            task.reasons.push(format!("{} because of: {}", found.tier, found.matched.join(", ")));
        }
    }
    tasks
}

fn from_task_list(issue: &Issue) -> Vec<TaskSpec> {
    let listed = |(index, title): (usize, &String)| {
        let mut reasons = vec!["an open box of the issue's task list".to_owned()];
        let sign = sign_of_a_person(title);
        reasons.extend(sign.map(|sign| format!("needs a person because of: {sign}")));
        let depends_on = index.checked_sub(1).map(id).into_iter().collect();
        TaskSpec { depends_on, ..task(index, title, execution(sign.is_some()), reasons) }
    };
    task_list::unticked(&issue.body).iter().enumerate().map(listed).collect()
}

fn from_skills(issue: &Issue, registry: &Registry) -> Vec<TaskSpec> {
    let steps = planner::plan_issue(&issue.title, &issue.body, registry, Options::default()).steps;
    let planned = |(index, step): (usize, &ExecutionStep)| {
        let skill = registry.get(&step.skill_id).map_or(step.skill_id.as_str(), |skill| skill.title());
        let title = match step.context_inputs.requested.as_slice() {
            [] => skill.to_owned(),
            phrases => format!("{skill}: {}", phrases.join("; ")),
        };
        let why = step.rationale.as_deref().unwrap_or("chosen by the planner");
        let mut reasons = vec![format!("skill {}: {}", step.skill_id, clipped(why, MAX_TITLE_BYTES))];
        let needs_person = step.context_inputs.needs_person;
        reasons.extend(needs_person.then(|| "the skill needs a person".to_owned()));
        // Only earlier steps count: the planner has already broken any cycle in the registry.
        let earlier = |skill: &str| steps.iter().take(index).position(|step| step.skill_id == skill);
        let depends_on = step.waits_for().filter_map(earlier).map(id).collect();
        TaskSpec { depends_on, ..task(index, &title, execution(needs_person), reasons) }
    };
    steps.iter().enumerate().map(planned).collect()
}

fn sign_of_a_person(title: &str) -> Option<&'static str> {
    let lowered = title.to_lowercase().replace("human-readable", "");
    let words: Vec<_> =
        lowered.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let spaced = format!(" {} ", words.join(" "));
    NEEDS_A_PERSON.into_iter().find(|sign| spaced.contains(&format!(" {sign} ")))
}

fn execution(needs_person: bool) -> Execution {
    if needs_person { Execution::HumanRequired } else { Execution::AgentSuitable }
}

fn id(index: usize) -> TaskId {
    TaskId::numbered(index + 1)
}

fn task(index: usize, title: &str, execution: Execution, reasons: Vec<String>) -> TaskSpec {
    let title = clipped(title, MAX_TITLE_BYTES).to_owned();
    TaskSpec {
        id: id(index),
        title,
        execution,
        depends_on: Vec::new(),
        branches: Vec::new(),
        tier: None,
        reasons,
    }
}
