//! Three replicas under load, while plans are rejected, the leader is killed and PostgreSQL crashes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::rig::{Fleet, Replica, settle};
use crate::support::{Reply, WIDGETS, eventually};
use crate::{approve, task, text, write};

/// Runs `work` again and again on each of `threads`, while `meanwhile` runs.
fn under_load(threads: usize, work: impl Fn(usize) + Sync, meanwhile: impl FnOnce()) {
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for thread in 0..threads {
            let (work, is_over) = (&work, &is_over);
            scope.spawn(move || {
                while !is_over.load(SeqCst) {
                    work(thread);
                }
            });
        }
        let outcome = catch_unwind(AssertUnwindSafe(meanwhile));
        is_over.store(true, SeqCst);
        outcome.unwrap();
    });
}

fn await_more(what: &str, count: &AtomicUsize, more: usize) {
    let before = count.load(SeqCst);
    eventually(what, || (count.load(SeqCst) >= before + more).then_some(()));
}

/// As behind a load balancer: any replica, and another after a fault, until the answer is definite.
/// Also gives whether it took more than one try.
fn anywhere(replicas: &[Replica], call: impl Fn(&Replica) -> Reply) -> (Reply, bool) {
    let mut tries = 0;
    let reply = eventually("a definite answer", || {
        let replica = fastrand::choice(replicas).filter(|it| !it.is_withdrawn.load(SeqCst))?;
        tries += 1;
        catch_unwind(AssertUnwindSafe(|| call(replica))).ok().filter(|reply| reply.status < 500)
    });
    (reply, tries > 1)
}

/// Each fault strikes while `progress` is being made. Gives a replica that has lived through both.
fn strike(fleet: &mut Fleet, replicas: &[Replica], progress: &AtomicUsize, stride: usize) -> Replica {
    await_more("work before the faults", progress, stride);
    let (leader, mut rest) = (settle(replicas), replicas.to_vec());
    replicas[leader].is_withdrawn.store(true, SeqCst);
    fleet.processes[leader].kill();
    rest.remove(leader);
    settle(&rest);
    await_more("work under the new leader", progress, stride);
    fleet.database.crash();
    await_more("work after the crash", progress, stride);
    settle(&rest);
    rest.remove(0)
}

#[test]
#[ignore = "needs PostgreSQL: .ci/run postgres"]
fn a_rejection_on_one_stops_writes_on_all_within_a_second() {
    let (fleet, replicas) = Fleet::start::<3>(json!({}));
    let agents: Vec<_> = replicas.iter().cycle().take(6).map(|it| it.agent("worker")).collect();
    let (allowed, denied) = <([AtomicUsize; 3], [AtomicUsize; 3])>::default();
    let last_allowed = Mutex::new(Instant::now());
    let work = |thread: usize| {
        let sent = Instant::now();
        let reply = write(&agents[thread]);
        if reply.denied().is_some() {
            denied[thread % 3].fetch_add(1, SeqCst);
        } else {
            let mut last = last_allowed.lock();
            *last = sent.max(*last);
            allowed[thread % 3].fetch_add(1, SeqCst);
        }
    };
    under_load(agents.len(), work, || {
        for (round, replica) in replicas.iter().enumerate() {
            let epic = fleet.approved(replica, &[&format!("t{round}")]);
            task(&replica.agent("worker"), &format!("t{round}/claim")).assert_ok();
            allowed.iter().for_each(|count| await_more("writes on each", count, 20));
            let asked = Instant::now();
            replica.post(&format!("{epic}/reject"), json!({"reason": "No"}));
            let answered = Instant::now();
            std::thread::sleep(Duration::from_secs(1));
            denied.iter().for_each(|count| await_more("denials on each", count, 20));
            let last = *last_allowed.lock();
            eprintln!(
                "answered after {:?}; the last allowed write was sent after {:?}",
                answered - asked,
                last - asked
            );
            assert!(last < answered + Duration::from_secs(1));
        }
    });
}

#[test]
#[ignore = "needs PostgreSQL: .ci/run postgres"]
fn through_the_faults_no_task_is_held_twice_and_nothing_acknowledged_is_lost() {
    const RIVALS: [&str; 4] = ["worker", "prs", "merge", "maintain"];
    let (mut fleet, replicas) = Fleet::start::<3>(json!({}));
    fleet.approved(&replicas[0], &["a", "b"]);
    let (holders, claims, progress) = <([Mutex<()>; 2], [AtomicUsize; 4], AtomicUsize)>::default();
    let (minted, mut survivor) = (Mutex::new(Vec::new()), None);
    let work = |thread: usize| {
        let Some(name) = RIVALS.get(thread) else {
            // However fast the machine, this stays below the limit of 10,000.
            std::thread::sleep(Duration::from_millis(30));
            let mint = |it: &Replica| it.admin("POST", "/v1/credentials", json!({"agent": "read"}));
            let id = text(&anywhere(&replicas, mint).0.assert_ok().json()["id"]);
            return minted.lock().push(id);
        };
        let call = |what: &str| {
            anywhere(&replicas, |it| task(&it.agent(name), &format!("{}/{what}", ["a", "b"][thread % 2])))
        };
        let (claim, was_repeated) = call("claim");
        // A fault can take the answer to a claim that was stored.
        let was_stored = was_repeated && claim.text().contains("already held by this agent");
        if claim.status != 409 || was_stored {
            assert!(claim.status == 200 || was_stored, "{claim:?}");
            let alone = holders[thread % 2].try_lock().expect("another agent holds this task");
            std::thread::sleep(Duration::from_millis(50));
            drop(alone);
            let (release, was_repeated) = call("release");
            assert!(release.status == 200 || was_repeated, "the claim was lost: {release:?}");
            claims[thread].fetch_add(1, SeqCst);
            progress.fetch_add(1, SeqCst);
        }
    };
    under_load(RIVALS.len() + 1, work, || survivor = Some(strike(&mut fleet, &replicas, &progress, 10)));

    let survivor = survivor.unwrap();
    let events = survivor.all("/v1/events?epic=1", "events");
    for (name, acknowledged) in RIVALS.iter().zip(claims) {
        let stored =
            events.iter().filter(|it| it["kind"] == "task.claimed" && it["by"] == format!("agent:{name}"));
        assert_eq!(stored.count(), acknowledged.into_inner(), "{name}");
    }
    for id in ["a", "b"] {
        let kinds: Vec<_> = events.iter().filter(|it| it["task"] == id).map(|it| text(&it["kind"])).collect();
        assert!(kinds.chunks(2).all(|pair| pair == ["task.claimed", "task.released"]), "{kinds:?}");
    }
    let stored: Vec<_> =
        survivor.all("/v1/credentials?limit=500", "credentials").iter().map(|it| text(&it["id"])).collect();
    let minted = minted.into_inner();
    assert!(!minted.is_empty() && minted.iter().all(|id| stored.contains(id)), "{minted:?} {stored:?}");
}

#[test]
#[ignore = "needs PostgreSQL: .ci/run postgres"]
fn through_the_faults_each_stalled_plan_is_replanned_once() {
    let hasty = json!({"governor": {"replan": {"interval_s": 1, "stall_threshold_s": 2}}});
    let (mut fleet, replicas) = Fleet::start::<3>(hasty);
    let issues: Vec<_> =
        (0..1000).map(|_| fleet.setup.github.open_issue(WIDGETS, "Stall", "", &[])).collect();
    let (approved, progress, mut survivor) = (Mutex::new(Vec::new()), AtomicUsize::new(0), None);
    let work = |_| {
        let admin = |method: &str, path: &str, body: Value| {
            let (reply, was_repeated) = anywhere(&replicas, |it| it.admin(method, path, body.clone()));
            if was_repeated && reply.status == 409 { Reply::new(200, "{}") } else { reply }
        };
        let epic = approve(admin, issues[progress.load(SeqCst)], &["idle"]);
        approved.lock().push(epic);
        progress.fetch_add(1, SeqCst);
        std::thread::sleep(Duration::from_millis(200));
    };
    under_load(1, work, || survivor = Some(strike(&mut fleet, &replicas, &progress, 10)));

    let survivor = survivor.unwrap();
    for epic in approved.lock().iter() {
        eventually("its replan", || (survivor.get(epic)["status"] == "draft").then_some(()));
    }
    let events = survivor.all("/v1/events?limit=500", "events");
    for epic in approved.into_inner() {
        let epic = survivor.get(&epic);
        let count =
            |kind: &str| events.iter().filter(|it| it["epic"] == epic["id"] && it["kind"] == kind).count();
        // An approval whose answer was lost is repeated, perhaps after the replan, and then stalls again.
        let stalls = count("plan.approved");
        assert_eq!((count("epic.replanned"), &epic["replans"]), (stalls, &json!(stalls)), "{epic}");
    }
}
