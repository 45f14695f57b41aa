//! The state machine on a fake clock.

use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::*;
use crate::planner::{Registry, Tier};

const HOUR: i64 = 3600;

struct Clock {
    now: i64,
    rules: Rules,
}

impl Clock {
    fn new() -> Self {
        let rules = Rules {
            lease_s: 600,
            lease_cap_s: 1500,
            review_hold_s: 86_400,
            kick_interval_s: 600,
            stall_threshold_s: 21_600,
            max_replans: 2,
            auto_approve: false,
            architect_takes_feedback: true,
            classifier: ClassifierSettings::default(),
        };
        Self { now: 0, rules }
    }

    fn act(&self) -> Act<'_> {
        Act { by: "token:admin", now: Timestamp::from_second(self.now).unwrap(), rules: &self.rules }
    }

    fn after(&mut self, seconds: i64) -> Act<'_> {
        self.now += seconds;
        self.act()
    }

    fn epic(&self, source: Issue) -> Epic {
        Epic::new(1, "acme/widgets".parse().unwrap(), 7, source, self.act())
    }

    fn approved(&self, tasks: &str) -> Epic {
        let mut epic = self.epic(Issue::default());
        epic.write_plan(plan(tasks), self.act()).unwrap();
        epic.approve(epic.revision, self.act()).unwrap();
        epic
    }
}

/// "a b<a c<a,b": ids with their dependencies. Ids that start with `h` are for people.
fn plan(tasks: &str) -> Vec<TaskSpec> {
    let spec = |task: &str| {
        let (id, needs) = task.split_once('<').unwrap_or((task, ""));
        let execution = if id.starts_with('h') { "human_required" } else { "agent_suitable" };
        let depends_on: Vec<_> = needs.split_terminator(',').collect();
        let spec =
            json!({"id": id, "title": format!("Do {id}"), "execution": execution, "depends_on": depends_on});
        serde_json::from_value(spec).unwrap()
    };
    tasks.split_whitespace().map(spec).collect()
}

fn id(text: &str) -> TaskId {
    text.parse().unwrap()
}

fn ids<'a>(tasks: impl IntoIterator<Item = &'a Task>) -> String {
    tasks.into_iter().map(|task| task.spec.id.as_str()).collect::<Vec<_>>().join(" ")
}

fn claims(epic: &Epic) -> usize {
    epic.tasks.iter().filter_map(|task| task.claim(epic.id, &epic.repo)).count()
}

fn finish(epic: &mut Epic, task: &str, act: Act<'_>) {
    epic.claim(&id(task), "worker", act).unwrap();
    epic.done(&id(task), "worker", None, act).unwrap();
}

#[test]
fn what_is_no_plan_is_refused_with_the_cause() {
    let clock = Clock::new();
    let many: String = (0..=MAX_TASKS).map(|n| format!("t{n} ")).collect();
    for (tasks, cause) in [
        ("", "at least one task"),
        ("a<a", "cycle: a -> a"),
        ("x<a a<b b<c c<a", "cycle: a -> b -> c -> a"),
        ("a<nope", "task a depends on unknown task nope"),
        ("a a", "two tasks have the id a"),
        (&many, "over the limit of 500"),
    ] {
        let mut epic = clock.approved("z");
        let before = epic.clone();
        let refusal = epic.write_plan(plan(tasks), clock.act()).unwrap_err();
        assert!(matches!(&refusal, Refusal::Invalid(why) if why.contains(cause)), "{refusal}");
        assert_eq!(epic, before);
    }
}

#[test]
fn tasks_become_ready_in_order_and_the_last_closes_the_epic() {
    let clock = Clock::new();
    let mut epic = clock.approved("c<a,h h<b a b");
    assert_eq!((ids(&epic.tasks), ids(epic.ready())), ("a b h c".into(), "a b".into()));
    assert!(epic.done_by_person(&id("h"), clock.act()).is_err());
    finish(&mut epic, "a", clock.act());
    finish(&mut epic, "b", clock.act());
    assert!(epic.claim(&id("h"), "worker", clock.act()).is_err());
    assert_eq!(ids(epic.ready()), "");
    epic.done_by_person(&id("h"), clock.act()).unwrap();
    finish(&mut epic, "c", clock.act());
    assert_eq!(epic.phase(), Phase::Closed);
}

#[test]
fn an_edit_ends_claims_and_outdates_an_approval() {
    let clock = Clock::new();
    let mut epic = clock.approved("a b");
    let read = epic.revision;
    epic.claim(&id("a"), "worker", clock.act()).unwrap();
    let edit = TaskEdit { execution: Some(Execution::HumanRequired), ..TaskEdit::default() };
    epic.edit_task(&id("b"), edit, clock.act()).unwrap();
    assert!(claims(&epic) == 0 && epic.ready().next().is_none());
    assert!(matches!(epic.approve(read, clock.act()), Err(Refusal::Conflict(_))));
    epic.approve(read + 1, clock.act()).unwrap();
    assert_eq!(ids(epic.ready()), "a");
}

#[test]
fn dependents_inherit_from_a_removed_task() {
    let clock = Clock::new();
    let mut epic = clock.approved("a b m<a,b z<m,a");
    epic.remove_task(&id("m"), clock.act()).unwrap();
    assert_eq!(epic.task(&id("z")).unwrap().spec.depends_on, [id("a"), id("b")]);
}

#[test]
fn a_lease_is_renewed_up_to_its_cap() {
    let mut clock = Clock::new();
    let mut epic = clock.approved("a");
    epic.claim(&id("a"), "worker", clock.act()).unwrap();
    assert!(epic.renew(&id("a"), "other", clock.act()).is_err());
    for _ in 0..2 {
        epic.expire_leases(clock.after(599));
        epic.renew(&id("a"), "worker", clock.act()).unwrap();
    }
    epic.expire_leases(clock.after(301));
    assert_eq!(claims(&epic), 1);
    epic.expire_leases(clock.after(1));
    assert_eq!((claims(&epic), ids(epic.ready())), (0, "a".into()));
}

#[test]
fn a_task_with_a_pull_request_finishes_when_that_merges() {
    let mut clock = Clock::new();
    let mut epic = clock.approved("a b<a");
    epic.claim(&id("a"), "worker", clock.act()).unwrap();
    epic.done(&id("a"), "worker", Some(8), clock.act()).unwrap();
    epic.expire_leases(clock.after(5 * HOUR));
    assert_eq!((claims(&epic), ids(epic.ready())), (1, String::new()));
    assert!(epic.done(&id("a"), "worker", None, clock.act()).is_err());
    epic.pull_ended(8, PullState::Closed, clock.act()).unwrap();
    assert_eq!(ids(epic.ready()), "a");

    epic.claim(&id("a"), "worker", clock.act()).unwrap();
    epic.done(&id("a"), "worker", Some(9), clock.act()).unwrap();
    epic.reject("wait", clock.act()).unwrap();
    epic.pull_ended(9, PullState::Merged, clock.act()).unwrap();
    epic.approve(epic.revision, clock.act()).unwrap();
    assert_eq!(ids(epic.ready()), "b");
}

#[test]
fn a_new_plan_keeps_finished_work_even_where_it_reuses_the_id() {
    let clock = Clock::new();
    let mut epic = clock.approved("a b<a c");
    finish(&mut epic, "a", clock.act());
    finish(&mut epic, "b", clock.act());
    let mut next = plan("a d<b");
    next[0].title = "Something else".into();
    epic.write_plan(next, clock.act()).unwrap();
    epic.approve(epic.revision, clock.act()).unwrap();
    assert_eq!((ids(&epic.tasks), ids(epic.ready())), ("a.r2 b a d".into(), "a d".into()));
}

#[test]
fn only_an_insiders_first_plan_is_approved_unread() {
    let mut clock = Clock::new();
    clock.rules.auto_approve = true;
    let mut outsiders = clock.epic(Issue { outsider: true, ..Issue::default() });
    outsiders.answer(plan("a"), clock.act()).unwrap();
    assert_eq!(outsiders.phase(), Phase::Review);

    let mut epic = clock.epic(Issue::default());
    epic.answer(plan("a"), clock.act()).unwrap();
    assert_eq!(epic.phase(), Phase::Approved);
    epic.replan_if_stalled(clock.after(6 * HOUR));
    epic.answer(plan("b"), clock.act()).unwrap();
    assert_eq!(epic.phase(), Phase::Review);
    epic.reject("no", clock.act()).unwrap();
    epic.answer(plan("c"), clock.act()).unwrap();
    assert_eq!(epic.phase(), Phase::Review);
}

#[test]
fn the_same_work_under_new_ids_is_the_same_plan() {
    let mut clock = Clock::new();
    let mut epic = clock.approved("a b<a");
    epic.replan_if_stalled(clock.after(6 * HOUR));
    let mut renamed = plan("y<x x");
    (renamed[0].title, renamed[1].title) = ("do  B".into(), "Do a".into());
    epic.answer(renamed, clock.act()).unwrap();
    assert_eq!(epic.phase(), Phase::Escalated);
}

#[test]
fn a_reopened_epic_has_all_of_its_replans_again() {
    let mut clock = Clock::new();
    let mut epic = clock.approved("a");
    epic.replan_if_stalled(clock.after(6 * HOUR));
    epic.reject("no", clock.act()).unwrap();
    epic.close("", clock.act()).unwrap();
    assert_eq!(epic.replans, 1);
    epic.write_plan(plan("b"), clock.act()).unwrap();
    assert_eq!((epic.replans, epic.rejected), (0, None));
}

#[test]
fn an_edit_that_brings_a_plan_to_review_says_so_once() {
    let clock = Clock::new();
    let mut epic = clock.epic(Issue::default());
    plan("a b").into_iter().for_each(|task| epic.add_task(task, clock.act()).unwrap());
    assert_eq!(epic.take_events().iter().filter(|event| event.kind == EventKind::AwaitsReview).count(), 1);
}

fn built_in(title: &str, body: &str) -> Vec<Task> {
    let clock = Clock::new();
    let mut epic = clock.epic(Issue { title: title.into(), body: body.into(), ..Issue::default() });
    let plan = builtin::plan(&epic, &Registry::builtin().unwrap(), &clock.rules.classifier);
    epic.answer(plan, clock.act()).unwrap();
    epic.tasks
}

#[test]
fn the_built_in_architect_follows_a_task_list() {
    let tasks = built_in("Login", "- [ ] Fix the deadlock\n- [ ] Fix a typo\n- [ ] Rotate the signing key");
    let seen: Vec<_> =
        tasks.iter().map(|t| (t.spec.tier.unwrap(), t.spec.execution, &t.spec.depends_on[..])).collect();
    let expected = [
        (Tier::Complex, Execution::AgentSuitable, &[][..]),
        (Tier::Simple, Execution::AgentSuitable, &[id("t1")]),
        (Tier::Medium, Execution::HumanRequired, &[id("t2")]),
    ];
    assert_eq!(seen, expected);
}

#[test]
fn the_built_in_architect_falls_back_on_skills_and_then_on_a_person() {
    let tasks = built_in("Fix the crash, then cut a release", "");
    assert!(tasks[0].spec.reasons[0].starts_with("skill reproduce-bug"), "{tasks:?}");
    assert!(!tasks.last().unwrap().spec.depends_on.is_empty());
    let tasks = built_in("Zzyzx", "");
    assert_eq!((tasks.len(), tasks[0].spec.execution), (1, Execution::HumanRequired));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_sequence_of_steps_opens_the_gate_unapproved(steps in prop::collection::vec((0..16u8, 0..4usize), 0..60)) {
        let mut clock = Clock::new();
        let mut epic = clock.approved("a b<a h c<h");
        let mut approved_plan = epic.plan();
        for (step, pick) in steps {
            let task = &id(["a", "b", "c", "h"][pick]);
            let act = clock.after(if step == 0 { 7 * HOUR } else { 200 });
            epic.expire_leases(act);
            epic.replan_if_stalled(act);
            epic.kick(act);
            let before = epic.clone();
            let outcome = match step {
                1 | 2 => epic.approve(epic.revision, act).inspect(|()| approved_plan = epic.plan()),
                3..=5 => epic.claim(task, "worker", act),
                6 => epic.done(task, "worker", None, act),
                7 => epic.done(task, "worker", Some(8), act),
                8 => epic.pull_ended(8, if pick < 2 { PullState::Merged } else { PullState::Closed }, act),
                9 => epic.reject("no", act),
                10 => epic.remove_task(task, act),
                11 => epic.edit_task(task, TaskEdit { depends_on: Some(vec![id("b")]), ..TaskEdit::default() }, act),
                12 => epic.answer(plan("a c<a"), act),
                13 => epic.done_by_person(task, act),
                14 => epic.write_plan(plan("c b<c a h"), act),
                _ => epic.release(task, None, act),
            };
            prop_assert!(outcome.is_ok() || epic == before);
            for task in epic.tasks.iter().filter(|task| task.lease.is_some()).chain(epic.ready()) {
                prop_assert_eq!((epic.status, &epic.plan()), (Status::Approved, &approved_plan));
                prop_assert_eq!(task.spec.execution, Execution::AgentSuitable);
                prop_assert!(task.spec.depends_on.iter().all(|needed| epic.task(needed).unwrap().is_done()));
            }
            epic.take_events();
            prop_assert_eq!(&serde_json::from_value::<Epic>(json!(epic)).unwrap(), &epic);
        }
    }
}
