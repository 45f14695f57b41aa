//! More than a cache holds. The other caches, and the pool, have unit tests.

use serde_json::json;

use crate::cases::request;
use crate::machine::capped;
use crate::support::{Reply, WIDGETS, eventually};
use crate::{rig, setup};

#[test]
fn history_on_disk_gives_way_and_is_fetched_again() {
    let repos = ["acme/widgets", "acme/design"];
    let rig = setup().start(json!({"git_cache_mb": 0, "agents": {"prs": {"repos": repos}}}));
    let push = |repo| rig.agent("prs").send(request(&format!("push {repo} refs/heads/agent/a")));
    let is_cached = || rig.path("state/git/acme+widgets.git").exists();
    assert_eq!((push(repos[0]).assert_ok().denied(), is_cached()), (None, true));
    // A cache stays for as long as its refresh runs.
    eventually("the older cache to go", || (push(repos[1]).denied().is_none() && !is_cached()).then_some(()));
    let sandbox = rig.sandbox("prs").cloned(WIDGETS);
    sandbox.commit("a.txt", "a");
    sandbox.git("push origin HEAD:agent/again").assert_ok();
}

#[test]
fn signed_urls_past_twenty_thousand_are_forgotten() {
    let url = |number: usize| format!("https://github-cloud.githubusercontent.com/{number}");
    let objects: Vec<_> = (0..40_000).map(|n| json!({"actions": {"download": {"href": url(n)}}})).collect();
    let batch = Reply::of_json(200, json!({"objects": objects}));
    capped(rig(), |rig| {
        rig.github.script(move |asked| {
            Some(if asked.method == "POST" { batch.clone() } else { Reply::new(200, "{}") })
        });
        let agent = rig.agent("read");
        let path = "github.com/acme/widgets.git/info/lfs/objects/batch";
        agent.call("POST", path, json!({"operation": "download"})).assert_ok();
        let open = (0..100).filter(|n| agent.get(&url(n * 400)).denied().is_none()).count();
        assert!((20..80).contains(&open), "{open} of 100 are open");
    });
}

#[test]
#[ignore = "takes seconds in a debug build; `.ci/run faults` runs it"]
fn leaves_past_1024_are_issued_again() {
    // Only handshakes are made, so no host is dialled.
    capped(setup().start(json!({"agents": {"read": {"hosts": ["*.crates.test"]}}})), |rig| {
        let agent = rig.agent("read");
        let leaf = |n| agent.raw(&format!("h{n}.crates.test")).conn.peer_certificates().unwrap()[0].clone();
        assert_eq!(leaf(0), leaf(0));
        let first: Vec<_> = (0..1100).map(leaf).collect();
        assert!((0..1100).rev().any(|n| leaf(n) != first[n]));
    });
}
