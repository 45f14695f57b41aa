//! Our side of the comparison with graphql-core, which `fuzz/graphql_core.py` drives.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::properties::world;

#[test]
#[ignore = "needs the requests that `.ci/run graphql` generates"]
fn every_generated_request_is_read() {
    let folder = PathBuf::from(std::env::var_os("GRAPHQL_REQUESTS").unwrap());
    let requests: Vec<Value> =
        serde_json::from_slice(&std::fs::read(folder.join("requests.json")).unwrap()).unwrap();
    assert!(!requests.is_empty());
    let reading = |request| match world::graphql(request) {
        Ok(ours) => json!({"accesses": ours.accesses, "sent": str::from_utf8(&ours.sent).unwrap()}),
        Err(denial) => json!({"refused": denial.message}),
    };
    std::fs::write(folder.join("readings.json"), Value::from_iter(requests.iter().map(reading)).to_string())
        .unwrap();
}
