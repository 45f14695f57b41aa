//! What is done on one replica holds on the others.

use serde_json::{Value, json};

use crate::rig::{Fleet, Replica, in_step, settle};
use crate::support::{Ran, Request, Signal, WIDGETS, eventually};
use crate::{WIDGETS_API, denial, task, text, write};

#[test]
#[ignore = "needs PostgreSQL: .ci/run postgres"]
fn claims_and_levers_hold_everywhere() {
    let (fleet, [a, b, c]) = Fleet::start(json!({}));
    let holds = |what: &str, is_so: &dyn Fn(&Replica) -> bool| {
        [&a, &b, &c].into_iter().for_each(|replica| eventually(what, || is_so(replica).then_some(())));
    };
    fleet.approved(&a, &["one"]);
    task(&b.agent("worker"), "one/claim").assert_ok();
    holds("the claim", &|it| write(&it.agent("worker")).status == 200);
    assert_eq!(task(&c.agent("prs"), "one/claim").status, 409);

    let minted = a.post("/v1/credentials", json!({"agent": "issues"}));
    let minted_write = |it: &Replica| write(&it.login("issues", &text(&minted["secret"])));
    holds("the credential", &|it| minted_write(it).status == 200);
    b.post("/v1/pause", json!({"repo": "acme/widgets"}));
    holds("the pause", &|it| minted_write(it).denied() == Some("paused"));
    c.admin("DELETE", &format!("/v1/credentials/{}", text(&minted["id"])), Value::Null).assert_ok();
    holds("the revocation", &|it| minted_write(it).denied() == Some("unauthenticated"));
    a.post("/v1/agents/read/quarantine", Value::Null);
    holds("the quarantine", &|it| it.agent("read").get(WIDGETS_API).denied() == Some("paused"));
}

#[test]
#[ignore = "needs PostgreSQL: .ci/run postgres"]
fn a_denial_on_one_is_granted_on_another_and_spent_once_by_all() {
    let (_fleet, replicas) = Fleet::start::<3>(json!({}));
    for round in 0..3 {
        let id = denial(write(&replicas[round].agent("read")), "mode-too-low");
        let other = &replicas[(round + 1) % 3];
        eventually("the denial", || other.get(&format!("/v1/audit?id={id}"))["records"].get(0).map(drop));
        assert_eq!(other.get(&format!("/v1/audit/{id}/explain"))["grantable"], true);
        other.post("/v1/grants", json!({"denial": id}));
        in_step(&replicas);
        let statuses = std::thread::scope(|scope| {
            let racers =
                replicas.iter().cycle().take(6).map(|it| scope.spawn(|| write(&it.agent("read")).status));
            racers.collect::<Vec<_>>().into_iter().map(|racer| racer.join().unwrap()).collect::<Vec<_>>()
        });
        assert_eq!(statuses.iter().filter(|status| **status == 200).count(), 1, "{statuses:?}");
        in_step(&replicas);
    }
}

#[test]
#[ignore = "needs PostgreSQL: .ci/run postgres"]
fn a_signed_url_opens_on_any_replica_for_its_agent_alone() {
    let (mut fleet, [a, b]) = Fleet::start(json!({}));
    for path in ["actions/artifacts/9/zip", "releases/assets/5"] {
        let download = Request::new("GET", &format!("{WIDGETS_API}/{path}"));
        let redirect = a.agent("read").send(download.with_header("accept", "application/octet-stream"));
        let url = redirect.header("location").unwrap();
        let opened =
            eventually("the permit", || Some(b.agent("read").get(url)).filter(|it| it.status == 200));
        assert_eq!(opened.text(), WIDGETS.text("Stored"));
        b.agent("prs").get(url).assert_denied("host-not-allowed");
        b.agent("read").get(&format!("{url}&more=1")).assert_denied("host-not-allowed");
        fleet.add(&fleet.database.url.clone()).agent("read").get(url).assert_ok();
    }
}

#[test]
#[ignore = "needs PostgreSQL: .ci/run postgres"]
fn each_replica_has_its_share_of_a_budget_and_takes_over_from_one_that_stops() {
    let (mut fleet, replicas) = Fleet::start::<3>(json!({"agents": {"read": {"budget": {"requests": 6}}}}));
    let allowed = |it: &Replica| (0..6).filter(|_| it.agent("read").get(WIDGETS_API).status == 200).count();
    assert_eq!(replicas.each_ref().map(allowed), [2, 2, 2]);
    let leader = settle(&replicas);
    fleet.processes[leader].signal(Signal::TERM);
    assert!(fleet.processes[leader].wait().success());
    let mut rest = replicas.to_vec();
    rest.remove(leader);
    settle(&rest);
    assert_eq!(rest.iter().map(allowed).collect::<Vec<_>>(), [1, 1]);
    assert_eq!(rest[0].get("/v1/replicas")["replicas"].as_array().unwrap().len(), 2);
}

#[test]
#[ignore = "needs PostgreSQL: .ci/run postgres"]
fn any_replica_answers_for_the_denials_and_writes_of_all() {
    let (mut fleet, mut replicas) = Fleet::start::<3>(json!({}));
    let mut denied = Vec::new();
    for round in 0..2 {
        for replica in &replicas {
            replica.agent("prs").get(WIDGETS_API).assert_ok();
            write(&replica.agent("prs")).assert_ok();
            denied.push(denial(write(&replica.agent("read")), "mode-too-low"));
        }
        // What it had yet to ship or gather comes after the crash, and nothing comes twice.
        replicas[round] = fleet.restart(round);
    }
    denied.sort();
    let newcomer = fleet.add(&fleet.database.url.clone());
    for replica in replicas.iter().chain([&newcomer]) {
        eventually("all to arrive", || {
            (replica.get("/v1/audit/summary")["counts"]["total"] == 12).then_some(())
        });
        let mut seen: Vec<_> =
            replica.all("/v1/audit?verdict=deny", "records").iter().map(|it| text(&it["id"])).collect();
        seen.sort();
        assert_eq!(seen, denied);
    }
    let write = &newcomer.get("/v1/audit?verdict=allow&order=oldest")["records"][0];
    assert!(write["actions"] == json!(["issue.write"]) && write["detail"]["replica"].is_string(), "{write}");
    assert_eq!(replicas[2].get("/v1/audit/summary?scope=replica")["counts"]["total"], 6);

    let (mut paged, mut cursor) = (Vec::new(), String::new());
    for replica in &replicas {
        let page = replica.get(&format!("/v1/audit?verdict=deny&limit=2{cursor}"));
        paged.extend(page["records"].as_array().unwrap().iter().map(|it| text(&it["id"])));
        cursor = format!("&cursor={}", page["next"].as_str().unwrap_or_default());
    }
    paged.sort();
    assert_eq!(paged, denied);
    let command = ["audit", "--state-dir", "state-2/fleet", "--verdict", "deny", "--json"];
    assert_eq!(Ran::of(&mut fleet.setup.command(&command)).assert_ok().output.lines().count(), 6);
}
