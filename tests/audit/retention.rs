use std::fs;

use jiff::Timestamp;
use repogate::audit::{Fault, Record, Settings, Size};
use serde_json::json;

use crate::common::*;
use crate::support::{eventually, run};

#[test]
fn a_flood_that_pushes_out_denials_leaves_a_record_of_whose_they_were() {
    let state = State::new();
    let log = state.open_with(&Settings { max_size: Size(40_000), ..lasting() });
    let registry = prometheus::Registry::new();
    log.register_metrics(&registry).unwrap();
    (0..3).for_each(|second| log.append(&denial(second, "quiet", "acme/secrets")).unwrap());
    let mut first_notice = None;
    eventually("the first notice of deletion to be pushed out too", || {
        reads(100).iter().for_each(|record| log.append(record).unwrap());
        run(log.commit(&read(0, "worker", "a/b"))).unwrap();
        let oldest = state.ask("action=log.retention").into_iter().next()?;
        (*first_notice.get_or_insert(oldest.cursor) != oldest.cursor).then_some(())
    });
    log.close();

    let detail = state.ask("action=log.retention").pop().unwrap().record.detail.unwrap();
    assert_eq!((&detail["limit"], &detail["agents"][0]["key"]), (&json!("max_size"), &json!("worker")));
    assert_eq!(detail["evicted_denials"], json!({"quiet": 3}));
    let metrics = prometheus::TextEncoder::new().encode_to_string(&registry.gather()).unwrap();
    assert!(metrics.contains("repogate_audit_evicted_denials_total 3"), "{metrics}");
    assert!(state.ask("agent=quiet").is_empty());
    assert!(state.verify().unwrap().records < log.head().seq);
}

#[test]
fn old_files_go_and_the_rest_verifies_until_one_more_is_taken() {
    let recent = [Record { time: Timestamp::now(), ..read(0, "recent", "a/b") }];
    let state = State::with(&[&reads(2), &reads(2), &recent, &recent]);
    state.open_with(&Settings { max_age: "1d".parse().unwrap(), ..lasting() }).close();
    assert_eq!(seqs(&state.ask("kind=request")), [5, 6]);
    assert_eq!(state.ask("action=log.retention")[1].record.detail.as_ref().unwrap()["limit"], "max_age");
    assert_eq!(state.verify().unwrap().records, 4);

    fs::remove_file(&state.files(".zst")[0]).unwrap();
    let found = state.verify().unwrap_err();
    assert_eq!((found.seq, found.fault), (5, Fault::Removed));
}

#[test]
fn an_idle_file_is_closed_by_age_and_the_chain_goes_on_after_a_restart() {
    let state = State::new();
    let log = state.open_with(&Settings { rotate_age: "10ms".parse().unwrap(), ..lasting() });
    log.append(&read(0, "a", "a/b")).unwrap();
    eventually("an archive", || state.files(".zst").pop());
    log.close();
    state.open().append(&read(1, "a", "a/b")).unwrap();
    assert_eq!((state.verify().unwrap().records, state.files(".zst").len()), (2, 1));
}
