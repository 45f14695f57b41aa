//! A replica whose way to the database goes dead.

use std::io::Read;

use serde_json::{Value, json};

use crate::cable::Cable;
use crate::rig::{Fleet, Replica, settle};
use crate::support::{Reply, eventually};
use crate::{WIDGETS_API, denial, task, text, write};

/// The first replica, which takes the lead, has the cable.
fn start(changes: Value) -> (Fleet, Cable, [Replica; 2]) {
    let mut fleet = Fleet::new(changes);
    let cable = Cable::to(&fleet.database.url);
    let first = fleet.add(&cable.url);
    settle(std::slice::from_ref(&first));
    let replicas = [first, fleet.add(&fleet.database.url.clone())];
    settle(&replicas);
    (fleet, cable, replicas)
}

#[track_caller]
fn assert_cut_off(reply: Reply) {
    assert!(reply.assert_denied("paused").text().contains("cut off"));
}

#[test]
#[ignore = "needs PostgreSQL: .ci/run postgres"]
fn it_denies_what_depends_on_the_store_serves_the_rest_and_comes_back() {
    let (fleet, cable, [lonely, other]) = start(json!({}));
    let foreign = || lonely.agent("prs").get("api.github.com/repos/acme/design");
    fleet.approved(&lonely, &["one"]);
    task(&lonely.agent("worker"), "one/claim").assert_ok();
    lonely.post("/v1/grants", json!({"denial": denial(foreign(), "repo-not-allowed"), "ttl_s": 600}));
    let secret = text(&lonely.post("/v1/credentials", json!({"agent": "issues"}))["secret"]);
    let minted = || lonely.login("issues", &secret).get(WIDGETS_API);
    lonely.post("/v1/agents/maintain/quarantine", Value::Null);
    [foreign(), minted(), write(&lonely.agent("worker"))].into_iter().for_each(|it| drop(it.assert_ok()));

    cable.set_cut(true);
    std::thread::scope(|scope| {
        let hanging = scope.spawn(|| lonely.admin("POST", "/v1/pause", json!({"all": true})).status);
        other.post("/v1/agents/merge/pause", Value::Null);
        eventually("the bound to be noticed", || {
            (lonely.metric("repogate_store_cut_off") == 1).then_some(())
        });
        assert_eq!(hanging.join().unwrap(), 503);
    });
    ["worker", "merge", "prs"].into_iter().for_each(|agent| assert_cut_off(write(&lonely.agent(agent))));
    assert_cut_off(minted());
    let while_cut_off = denial(foreign(), "repo-not-allowed");
    lonely.agent("maintain").get(WIDGETS_API).assert_denied("paused");
    lonely.agent("prs").get(WIDGETS_API).assert_ok();
    lonely.admin("GET", "/readyz", Value::Null).assert_ok();
    eventually("the lead to pass", || (other.metric("repogate_governor_leads") == 1).then_some(()));
    assert_eq!(lonely.metric("repogate_governor_leads"), 0);
    write(&other.agent("worker")).assert_ok();

    cable.set_cut(false);
    eventually("writes to come back", || {
        write(&lonely.agent("merge")).assert_denied("paused");
        (write(&lonely.agent("worker")).status == 200).then_some(())
    });
    [foreign(), minted()].into_iter().for_each(|it| drop(it.assert_ok()));
    eventually("the agent API", || {
        Some(task(&lonely.agent("worker"), "one/renew")).filter(|it| it.status != 503)
    })
    .assert_ok();
    let asked = format!("/v1/audit?id={while_cut_off}");
    eventually("its denial to reach the other", || other.get(&asked)["records"].get(0).map(drop));
}

#[test]
#[ignore = "needs PostgreSQL: .ci/run postgres"]
fn past_the_limit_it_denies_everything_and_closes_its_connections() {
    let (_fleet, cable, [lonely, _]) = start(json!({"store": {"max_offline_s": 6}}));
    let mut open = lonely.agent("read").raw("api.github.com");
    cable.set_cut(true);
    let closed = open.read(&mut [0]);
    assert!(!closed.is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock), "it stayed open");
    assert_cut_off(lonely.agent("read").get(WIDGETS_API));
    assert_eq!(lonely.admin("GET", "/readyz", Value::Null).status, 503);
    cable.set_cut(false);
    eventually("it to come back", || (lonely.metric("repogate_store_cut_off") == 0).then_some(()));
    write(&lonely.agent("prs")).assert_ok();
}
