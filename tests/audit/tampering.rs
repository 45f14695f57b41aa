use std::fs;
use std::os::unix::fs::FileExt;

use repogate::audit::{Checks, Fault, Order};

use crate::common::*;

fn first_break(state: &State) -> (u64, Fault) {
    let found = state.verify().unwrap_err();
    (found.seq, found.fault)
}

/// Calls `check` with each byte of `path` changed in turn.
fn each_edit(path: &std::path::Path, mut check: impl FnMut(usize)) {
    let file = fs::File::options().write(true).open(path).unwrap();
    for (offset, byte) in fs::read(path).unwrap().into_iter().enumerate() {
        for other in [byte ^ 1, byte ^ 0x20, b'\n'].into_iter().filter(|other| *other != byte) {
            file.write_all_at(&[other], offset as u64).unwrap();
            check(offset);
        }
        file.write_all_at(&[byte], offset as u64).unwrap();
    }
}

#[test]
fn any_changed_byte_of_a_line_names_its_record_even_without_the_head_file() {
    let state = State::with(&[&reads(3)]);
    fs::remove_file(state.folder().join("head")).unwrap();
    let text = fs::read(state.current()).unwrap();
    each_edit(&state.current(), |offset| {
        let seq = 1 + text[..offset].iter().filter(|byte| **byte == b'\n').count() as u64;
        assert_eq!(state.verify().unwrap_err().seq, seq, "byte {offset}");
    });
    assert!(!state.verify().unwrap().has_head_file);
}

#[test]
fn any_changed_byte_of_an_archive_or_the_head_file_is_noticed_and_queries_go_on() {
    let state = State::with(&[&reads(2), &[denial(5, "a", "a/b")]]);
    for path in [state.files(".zst").remove(0), state.folder().join("head")] {
        each_edit(&path, |offset| {
            assert!(state.verify().is_err(), "byte {offset} of {path:?}");
            assert_eq!(state.ask("").last().unwrap().head.seq, 3);
        });
    }
    assert_eq!(state.verify().unwrap().records, 3);
}

#[test]
fn each_kind_of_change_is_told_apart() {
    type Change = fn(&mut Vec<String>);
    let cases: [(Change, u64, Fault); 9] = [
        (|lines| lines[2] = lines[2].replace("worker", "other"), 3, Fault::Edited),
        (|lines| lines[4] = lines[4].replace("\"seq\":5", "\"seq\":9"), 5, Fault::Edited),
        (|lines| lines.insert(1, "\n".into()), 2, Fault::Edited),
        (|lines| drop(lines.remove(0)), 1, Fault::Removed),
        (|lines| drop(lines.remove(2)), 3, Fault::Removed),
        (|lines| lines.truncate(4), 5, Fault::Removed),
        (|lines| lines.clear(), 1, Fault::Removed),
        (|lines| lines.swap(1, 3), 2, Fault::Reordered),
        (|lines| lines.insert(3, lines[1].clone()), 4, Fault::Reordered),
    ];
    for (change, seq, fault) in cases {
        let state = State::with(&[&reads(5)]);
        state.edit(change);
        assert_eq!(first_break(&state), (seq, fault));
    }
}

#[test]
fn a_missing_or_renamed_file_is_noticed() {
    let run = reads(2);
    for (gone, seq) in [(0, 1), (1, 3), (2, 5)] {
        let state = State::with(&[&run, &run, &run]);
        fs::remove_file(&state.files("")[gone]).unwrap();
        assert_eq!(first_break(&state), (seq, Fault::Removed));
    }
    let state = State::with(&[&run, &run]);
    fs::rename(state.current(), state.folder().join("0000000000000009.jsonl")).unwrap();
    assert_eq!(first_break(&state), (3, Fault::Damaged));
}

#[test]
fn a_tail_torn_at_any_byte_verifies_and_is_mended_on_the_record() {
    let state = State::with(&[&reads(2)]);
    let (head, whole) =
        (fs::read(state.folder().join("head")).unwrap(), fs::metadata(state.current()).unwrap().len());
    state.open().append(&denial(9, "a", "a/b")).unwrap();
    fs::write(state.folder().join("head"), head).unwrap();
    let text = fs::read(state.current()).unwrap();
    for len in (whole as usize + 1..text.len()).rev() {
        fs::write(state.current(), &text[..len]).unwrap();
        let verified = state.verify().unwrap();
        assert_eq!((verified.records, verified.torn_bytes), (2, len - whole as usize));
    }
    state.open().append(&denial(9, "a", "a/b")).unwrap();
    assert_eq!(state.verify().unwrap().records, 4);
    assert_eq!(state.ask("action=log.recover")[0].record.detail.as_ref().unwrap()["torn_bytes"], 1);
}

#[test]
fn a_restart_does_not_hide_a_changed_end_and_later_records_can_be_checked() {
    let changes: [fn(&mut Vec<String>); 4] = [
        |lines| lines.truncate(2),
        |lines| lines[2].truncate(40),
        |lines| lines[2] = lines[2].replace('\n', " "),
        |lines| lines[2] = "garbage\n".into(),
    ];
    for change in changes {
        let state = State::with(&[&reads(3)]);
        state.edit(change);
        state.open().append(&denial(9, "a", "a/b")).unwrap();
        assert_eq!(first_break(&state).0, 3);
        assert_eq!(seqs(&state.ask("action=log.damaged")), [4]);
        assert_eq!(state.verify_with(&Checks { after: Some(4), ..Checks::default() }).unwrap().records, 1);
    }
}

#[test]
fn only_an_anchor_shows_a_log_that_was_written_anew() {
    let (real, forged) = (State::with(&[&reads(3)]), State::with(&[&reads(3)]));
    let checks = Checks { anchors: vec![real.verify().unwrap().head], ..Checks::default() };
    real.open().append(&read(9, "a", "a/b")).unwrap();
    assert!(real.verify_with(&checks).is_ok() && forged.verify().is_ok());
    assert_eq!(forged.verify_with(&checks).unwrap_err().fault, Fault::Rewritten);
    assert_eq!(State::with(&[&reads(2)]).verify_with(&checks).unwrap_err().fault, Fault::Removed);
}

#[test]
fn an_answer_says_when_records_may_be_missing_from_it() {
    let state = State::with(&[&reads(2), &reads(2)]);
    fs::write(&state.files(".zst")[0], "not an archive").unwrap();
    state.edit(|lines| lines[0] = "garbage\n".into());
    let page = state.reader().page(&filter(""), Order::Newest, None, 9, at(0)).unwrap();
    assert_eq!((seqs(&page.records), page.damage.len()), (vec![4], 2));
}

#[test]
fn an_archive_is_plain_zstd_and_may_be_unpacked_in_place() {
    let state = State::with(&[&reads(2), &reads(2)]);
    let archive = state.files(".zst").remove(0);
    fs::write(archive.with_extension(""), zstd::decode_all(&*fs::read(&archive).unwrap()).unwrap()).unwrap();
    assert_eq!(seqs(&state.ask("")), [1, 2, 3, 4]);
    assert_eq!(state.verify().unwrap().records, 4);
}
