use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use repogate::audit::{Fault, Log, Record};
use repogate::policy::{Access, Action, Subject};
use serde_json::{Value, json};

use crate::common::*;
use crate::support::{eventually, run};

/// Every member holds `text`.
pub fn full(text: &str) -> Record<'_> {
    let repo = || Access::new("acme/widgets".parse().unwrap(), Action::IssueWrite);
    let mut accesses = push(0, text, "abcd").accesses.into_owned();
    accesses
        .extend([Subject::Path, Subject::Label, Subject::Secret].map(|kind| repo().on(kind(text.into()))));
    accesses.extend([Access::host(text, 443), Access { looked_up: true, needs_credential: true, ..repo() }]);
    Record {
        client: "[2001:db8::1]:9".parse().ok(),
        method: text.into(),
        host: text.into(),
        path: text.into(),
        operation: text.into(),
        accesses: accesses.into(),
        message: text.into(),
        rule: text.into(),
        bytes_in: Some(0),
        bytes_out: Some(u64::MAX),
        github_request_id: text.into(),
        policy: text.into(),
        credential: text.into(),
        grant: text.into(),
        epic: text.into(),
        task: text.into(),
        created: text.into(),
        screened: 3,
        actor: text.into(),
        action: text.into(),
        target: text.into(),
        detail: Some(json!({"seq": 1, "chain": text})),
        ..denial(0, text, "acme/widgets")
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_reads_back_as_one_record(
        texts in prop::collection::vec(r#"([^?]|["\\\n\x00\]]|,"actions":\[|,"seq":1){0,12}"#, 20)
    ) {
        let records: Vec<_> = texts.iter().map(|text| full(text)).collect();
        let (old, new) = records.split_at(10);
        let state = State::with(&[old, new]);
        prop_assert_eq!(state.ask("").into_iter().map(|entry| entry.record).collect::<Vec<_>>(), records);
        prop_assert_eq!(state.verify().unwrap().records, 20);
    }
}

#[test]
fn a_query_string_is_never_written_and_long_text_is_clipped() {
    let url = "/asset?X-Amz-Signature=hush";
    let record = Record {
        path: url.into(),
        created: url.into(),
        message: "é".repeat(9000).into(),
        ..denial(0, "a", "a/b")
    };
    let state = State::with(&[&[record]]);
    assert!(!fs::read_to_string(state.current()).unwrap().contains("hush"));
    let record = &state.ask("")[0].record;
    assert_eq!((&*record.path, record.message.len()), ("/asset", 2048));
    assert_eq!(fs::metadata(state.current()).unwrap().permissions().mode() & 0o027, 0);
}

#[test]
fn a_line_longer_than_a_block_reads_back_whole() {
    let accesses = (0..5000).flat_map(|n| push(0, &format!("refs/heads/{n}"), "abcd").accesses.into_owned());
    let wide = Record { accesses: accesses.collect(), ..denial(1, "a", "a/b") };
    let run = [read(0, "a", "a/b"), wide.clone(), read(2, "a", "a/b")];
    let state = State::with(&[&run, &run]);
    assert_eq!(
        state.ask("ref=4999").into_iter().map(|entry| entry.record).collect::<Vec<_>>(),
        [wide.clone(), wide]
    );
    assert_eq!(state.verify().unwrap().records, 6);
}

#[test]
fn a_commit_ends_with_its_record_and_all_before_it_in_the_file() {
    let state = State::new();
    let log = state.open();
    log.append(&read(0, "a", "a/b")).unwrap();
    run(log.commit(&denial(1, "a", "a/b"))).unwrap();
    let text = fs::read_to_string(state.current()).unwrap();
    let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!([&lines[0]["verdict"], &lines[1]["verdict"]], ["allow", "deny"]);
    assert_eq!(log.head().to_string(), format!("2:{}", lines[1]["chain"].as_str().unwrap()));
}

#[test]
fn a_lone_read_reaches_the_disk_unasked() {
    let state = State::new();
    let log = state.open();
    log.append(&read(0, "a", "a/b")).unwrap();
    eventually("the read to be synced", || (log.head().seq == 1).then_some(()));
}

#[test]
fn many_threads_lose_nothing_while_files_rotate_and_are_verified() {
    let state = State::new();
    let log = state.open_with(&rotating_at(50_000));
    std::thread::scope(|scope| {
        for agent in ["a", "b", "c", "d"] {
            let log = &log;
            scope.spawn(move || {
                for second in 0..1000 {
                    log.append(&read(second, agent, "a/b")).unwrap();
                    if second % 50 == 0 {
                        run(log.commit(&denial(second, agent, "a/b"))).unwrap();
                    }
                }
            });
        }
        (0..20).for_each(|_| assert_eq!(state.verify().err(), None));
    });
    log.close();
    assert!(state.files(".zst").len() > 3);
    assert_eq!(state.verify().unwrap().records, 4080);
    let times: Vec<_> = state.ask("agent=c&verdict=allow").iter().map(|entry| entry.record.time).collect();
    assert_eq!(times, (0..1000).map(at).collect::<Vec<_>>());
}

#[test]
fn a_folder_has_one_writer_and_a_closed_log_takes_nothing() {
    let state = State::new();
    let log = state.open();
    let refusal = Log::open(&state.folder(), &lasting()).err().unwrap();
    assert!(format!("{refusal:#}").contains("another repogate"));
    log.close();
    assert!(log.append(&read(0, "a", "a/b")).is_err() && log.health().is_err());
    assert!(run(log.commit(&read(0, "a", "a/b"))).is_err());
    state.open();
}

#[tokio::test]
async fn while_it_cannot_be_written_it_says_so_and_keeps_what_it_is_given() {
    let state = State::new();
    let log = state.open();
    log.commit(&read(0, "a", "a/b")).await.unwrap();
    let away = state.0.path().join("away");
    fs::rename(state.folder(), &away).unwrap();
    fs::write(state.folder(), "in the way").unwrap();

    assert!(log.commit(&denial(1, "a", "a/b")).await.is_err());
    assert!(log.ready().await.is_err());
    assert!(log.append(&read(2, "a", "a/b")).is_err());

    fs::remove_file(state.folder()).unwrap();
    fs::rename(&away, state.folder()).unwrap();
    eventually("recovery", || log.health().ok());
    log.ready().await.unwrap();
    log.close();
    assert_eq!(state.verify().unwrap().records, 3);
}

#[test]
fn a_file_that_is_taken_away_is_missed_and_writing_goes_on() {
    let state = State::new();
    let log = state.open();
    run(log.commit(&read(0, "a", "a/b"))).unwrap();
    fs::remove_file(state.current()).unwrap();
    run(log.commit(&denial(1, "a", "a/b"))).unwrap();
    assert_eq!(seqs(&state.ask("")), [2]);
    let found = state.verify().unwrap_err();
    assert_eq!((found.seq, found.fault), (1, Fault::Removed));
}

#[tokio::test]
async fn requests_wait_out_a_backlog() {
    let state = State::new();
    let log = state.open();
    let huge = Record { detail: Some("x".repeat(9 << 20).into()), ..read(0, "a", "a/b") };
    log.append(&huge).unwrap();
    tokio::time::timeout(Duration::from_secs(60), log.ready()).await.unwrap().unwrap();
    assert!(fs::metadata(state.current()).unwrap().len() > 9 << 20);
}
