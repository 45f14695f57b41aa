//! `v1/` is a log as the first release wrote it. It is never to be written anew.

use std::fs;

use aws_lc_rs::digest::{SHA256, digest};

use crate::common::*;

fn first_release() -> State {
    let state = State::new();
    fs::create_dir(state.folder()).unwrap();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/audit/v1")).unwrap() {
        let entry = entry.unwrap();
        fs::copy(entry.path(), state.folder().join(entry.file_name())).unwrap();
    }
    state
}

#[test]
fn a_log_of_the_first_release_verifies_answers_and_takes_more() {
    let state = first_release();
    state.open().append(&read(0, "new", "a/b")).unwrap();
    assert_eq!(state.verify().unwrap().records, 9);
    assert_eq!(seqs(&state.ask("")), [1, 2, 3, 5, 6, 7, 8, 9]);
    assert_eq!(state.ask("ref=agent/fix")[0].record.status, Some(200));
    assert_eq!(state.ask("agent=every")[1].record.accesses, crate::writing::full("every").accesses);
}

#[test]
fn the_chain_is_as_the_manual_defines_it() {
    let state = first_release();
    let mut text = zstd::decode_all(&*fs::read(&state.files(".zst")[0]).unwrap()).unwrap();
    text.extend(fs::read(state.current()).unwrap());
    let mut chain = "0".repeat(32);
    for line in str::from_utf8(&text).unwrap().lines() {
        let (covered, written) = line.rsplit_once(",\"chain\":").unwrap();
        chain = hex::encode(&digest(&SHA256, format!("{chain}{covered}").as_bytes()).as_ref()[..16]);
        assert_eq!(written, format!("\"{chain}\"}}"));
    }
    assert_eq!(fs::read_to_string(state.folder().join("head")).unwrap(), format!("8:{chain}\n"));
}
