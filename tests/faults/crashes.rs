//! kill -9 at random moments: whatever was acknowledged is in the log and the store afterwards.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use crate::cases::request;
use crate::support::{Connection, Rig};
use crate::{setup, verified_records};

const PLAN: &str = "/v1/epics/1/plan";

#[test]
fn a_few_kills_lose_nothing() {
    survive(3);
}

#[test]
#[ignore = "takes a minute; `.ci/run faults` runs it"]
fn a_hundred_kills_lose_nothing() {
    survive(100);
}

fn survive(rounds: u64) {
    let mut rig = setup().start(json!({"audit": {"rotate_size": "50KB"}}));
    rig.admin("POST", "/v1/epics", json!({"repo": "acme/widgets", "issue": 1})).assert_ok();
    let mut random = fastrand::Rng::with_seed(rounds);
    let (mut paths, mut revisions) = (BTreeSet::new(), Vec::new());
    for round in 1..=rounds {
        let first = round * 1_000_000;
        let [writer, denied] =
            ["issues", "read"].map(|name| rig.agent(name).connect("api.github.com").unwrap());
        let mut planner = Planner::of(&rig);
        let mut stored = vec![planner.put(first).unwrap()];
        std::thread::scope(|scope| {
            let clients = [(writer, first), (denied, first + 500_000)]
                .map(|(connection, first)| scope.spawn(move || comment(connection, first)));
            let planning =
                scope.spawn(|| stored.extend((first + 1..).map_while(|number| planner.put(number))));
            std::thread::sleep(Duration::from_micros(random.u64(..300_000)));
            rig.process.kill();
            paths.extend(clients.into_iter().flat_map(|client| client.join().unwrap()));
            planning.join().unwrap();
        });
        // The next start is killed too, somewhere in its recovery.
        let mut starting = rig.command(&["serve", "--config", "repogate.yaml"]);
        let mut starting =
            starting.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_micros(random.u64(..60_000)));
        starting.kill().and_then(|()| starting.wait()).unwrap();
        rig.restart();
        for (revision, title) in &stored {
            let plan =
                rig.admin("GET", &format!("{PLAN}?revision={revision}"), Value::Null).assert_ok().json();
            assert_eq!(plan["tasks"][0]["title"], *title, "round {round}");
        }
        revisions.extend(stored.into_iter().map(|(revision, _)| revision));
    }
    rig.process.kill();
    // A write that reached GitHub counts, even if its answer never reached the client.
    paths.extend(rig.github.forwarded().iter().map(|request| request.path().to_owned()));
    let records = verified_records(&rig, &[]);
    let logged = records.iter().filter_map(|record| Some(record["path"].as_str()?.to_owned())).collect();
    assert_eq!(paths.difference(&logged).next(), None);
    let changes = records.iter().filter(|record| record["kind"] == "admin");
    let logged: BTreeSet<_> = changes.filter_map(|record| record["detail"]["revision"].as_u64()).collect();
    assert_eq!(revisions.iter().find(|revision| !logged.contains(revision)), None);
    assert!(revisions.is_sorted_by(|earlier, later| earlier < later), "a revision was given out twice");
    eprintln!(
        "{rounds} rounds: {} writes and denials, {} revisions, none lost",
        paths.len(),
        revisions.len()
    );
}

/// Comments until the proxy dies, and gives the paths that were answered.
fn comment(mut connection: Connection, first: u64) -> Vec<String> {
    let answered = (first..).map_while(|number| {
        let request = request(&format!(r#"POST ~/issues/{number}/comments {{"body":"x"}}"#));
        let path = request.path().to_owned();
        connection.send(request).ok().inspect(|reply| assert!(reply.status < 500, "{reply:?}")).map(|_| path)
    });
    answered.collect()
}

struct Planner {
    connection: Connection,
    head: crate::support::Request,
}

impl Planner {
    fn of(rig: &Rig) -> Self {
        let bearer = format!("Bearer {}", rig.read("state/admin.token").trim());
        let head = rig.admin_request("PUT", PLAN).with_header("authorization", &bearer);
        Self { connection: Connection::direct(rig.process.admin).unwrap(), head }
    }

    /// The new revision and its one title; nothing, once the proxy has died.
    fn put(&mut self, number: u64) -> Option<(u64, String)> {
        let title = format!("Task {number}");
        let plan = json!({"tasks": [{"id": "only", "title": title, "execution": "agent_suitable"}]});
        let epic = self.connection.send(self.head.clone().with_json(plan)).ok()?.assert_ok().json();
        Some((epic["revision"].as_u64().unwrap(), title))
    }
}
