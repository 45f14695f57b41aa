//! The policy changes while agents are busy.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::cases::request;
use crate::support::Http;
use crate::{rig, verified_records};

#[test]
fn reloads_under_load_drop_no_request_and_count_at_once() {
    let (rig, done) = (rig(), AtomicBool::new(false));
    let client = |http| {
        let mut connection = rig.agent("issues").over(http).connect("api.github.com").unwrap();
        let mut writes = 0;
        while !done.load(Ordering::SeqCst) {
            connection.send(request(r#"POST ~/issues/1/comments {"body":"x"}"#)).unwrap().assert_ok();
            connection.send(request("GET /repos/acme/secrets")).unwrap().assert_denied("repo-not-allowed");
            writes += 1;
        }
        writes
    };
    let reload = || {
        let agent = rig.agent("issues");
        for round in 0..30 {
            // Every third file is broken, and must leave the one before it in force.
            let (repos, mode, can_read) = match round % 3 {
                0 => (json!([]), "issues", false),
                1 => (json!(["acme/design"]), "issues", true),
                _ => (json!(["acme/secrets"]), "isues", true),
            };
            rig.configure(json!({"agents": {"issues": {"read_repos": repos, "mode": mode}}}));
            assert_eq!(rig.admin("POST", "/v1/reload", Value::Null).status < 300, mode == "issues");
            assert_eq!(agent.send(request("GET /repos/acme/design/labels")).denied().is_none(), can_read);
        }
    };
    let writes: usize = std::thread::scope(|scope| {
        let clients = [Http::V1, Http::V2].map(|http| scope.spawn(move || client(http)));
        let reloaded = scope.spawn(reload).join();
        done.store(true, Ordering::SeqCst);
        reloaded.unwrap();
        clients.map(|client| client.join().unwrap()).iter().sum()
    });
    assert_eq!(rig.github.forwarded().iter().filter(|request| request.method == "POST").count(), writes);
    assert_eq!(verified_records(&rig, &["--action", "comment.write"]).len(), writes);
}
