//! What is kept beside the state so that calls stay cheap: each process's copy of the levers, and epics' headings.

use repogate::policy::Reason;
use repogate::store::{Age, Store};
use serde_json::{Value, json};
use sqlx::ConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;

use crate::each;
use crate::plane::{HOUR, Plane};
use crate::support::run;

fn mint(plane: &Plane, agent: &str, ttl_s: i64) -> String {
    plane.post("/v1/credentials", json!({"agent": agent, "ttl_s": ttl_s}))["id"].as_str().unwrap().to_owned()
}

/// As listed, having checked that the proxy would take the same.
fn credentials(plane: &Plane) -> String {
    let listed = each(&plane.get("/v1/credentials")["credentials"], "id");
    let mut taken: Vec<_> =
        plane.control.appliance.levers().minted.values().map(|it| it.id.clone()).collect();
    taken.sort();
    assert_eq!(taken.join(" "), listed);
    listed
}

#[test]
fn another_process_follows_what_was_given_taken_back_and_swept() {
    let first = Plane::start(&[]);
    let (kept, revoked) = (mint(&first, "worker", 3 * HOUR), mint(&first, "worker", 3 * HOUR));
    let (epics, second) = ([first.approved("a"), first.approved("b")], first.replica());
    first.task("worker", "a/claim").assert_ok();
    first.task("rival", "b/claim").assert_ok();
    let brief = mint(&first, "rival", 1);
    first.admin("DELETE", &format!("/v1/credentials/{revoked}"), Value::Null).assert_ok();
    assert!(credentials(&second).contains(&brief) && !credentials(&second).contains(&revoked));
    assert_eq!([second.write("worker"), second.write("rival")], [Ok(()), Ok(())]);

    first.post(&format!("{}/reject", epics[1]), Value::Null);
    first.tick(1);
    assert_eq!((credentials(&first), credentials(&second)), (kept.clone(), kept));
    assert_eq!([second.write("worker"), second.write("rival")], [Ok(()), Err(Reason::PlanNotApproved)]);
    let agent = second.get("/v1/agents/worker");
    assert_eq!(json!([agent["credentials"], agent["claims"]]), json!([1, ["1~a"]]));
}

#[test]
fn a_restore_under_a_running_process_takes_its_credentials_away() {
    let plane = Plane::start(&[]);
    mint(&plane, "worker", HOUR);
    let (control, file) = (plane.control.clone(), plane.path("backup"));
    run(async move {
        let backup = Store::sqlite(&file).await.unwrap();
        backup.fill_from(&control.store, Age::Current).await.unwrap();
        control.store.fill_from(&backup, Age::Outdated).await.unwrap();
    });
    assert_eq!(credentials(&plane), "");
}

#[test]
fn an_epic_that_was_saved_without_a_heading_is_listed_alike() {
    let plane = Plane::start(&[json!({"store": null})]);
    plane.approved("a b");
    plane.task("worker", "a/claim").assert_ok();
    plane.task("worker", "a/done").assert_ok();
    let (listed, file) = (plane.get("/v1/epics"), plane.path("state/store.sqlite"));
    assert_eq!(each(&listed["epics"], "done_count"), "1");
    run(async move {
        let mut store = SqliteConnectOptions::new().filename(file).connect().await.unwrap();
        assert_eq!(sqlx::query("DELETE FROM headings").execute(&mut store).await.unwrap().rows_affected(), 1);
    });
    assert_eq!(plane.get("/v1/epics"), listed);
}

#[test]
fn agents_come_in_pages_with_those_that_only_a_pause_names() {
    let plane = Plane::start(&[]);
    plane.post("/v1/agents/merge/pause", Value::Null);
    plane.reload(json!({"agents": {"merge": null}}));
    let (mut pages, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(after) = cursor {
        let page = plane.get(&format!("/v1/agents?limit=2&cursor={after}"));
        pages.push(each(&page["agents"], "name"));
        cursor = page["next"].as_str().map(String::from);
    }
    assert_eq!(pages, ["architect builtin", "issues maintain", "merge prs", "read rival", "worker"]);
    let gated = |repo: &str| each(&plane.get(&format!("/v1/agents?gated_on={repo}"))["agents"], "name");
    assert_eq!([gated("Acme/Widgets"), gated("acme/design")], ["rival worker", ""]);
}
