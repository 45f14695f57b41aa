use repogate::audit::{Counts, Id, Order, Record, Verdict};

use crate::common::*;
use crate::support::run;

#[test]
fn each_filter_picks_its_records_from_archives_and_the_current_file() {
    let records = [
        read(0, "ann", "acme/widgets"),
        denial(60, "ann", "acme/secrets"),
        Record { epic: "7".into(), task: "t1".into(), ..push(120, "refs/heads/agent/fix", "abcd1234") },
        Record { grant: "g1".into(), credential: "c1".into(), ..push(180, "refs/tags/v1", "ffff0000") },
        Record { epic: "7".into(), ..Record::admin(at(240), "operator", "epic.approve", "acme/widgets#7") },
        Record {
            verdict: Some(Verdict::Error),
            path: "/abcd".into(),
            task: "7".into(),
            ..read(3000, "bob", "other/lib")
        },
    ];
    let by_id = format!("id={}", records[1].id);
    let cases: [(&str, &[u64]); 24] = [
        ("", &[1, 2, 3, 4, 5, 6]),
        (&by_id, &[2]),
        ("since=15m", &[6]),
        ("since=2026-03-01T00:01:00Z&until=2026-03-01T00:03:00Z", &[2, 3]),
        ("agent=Ann,bob", &[1, 2, 6]),
        ("agent=an", &[]),
        ("repo=https://github.com/Acme/Secrets.git", &[2]),
        ("repo=acme/*", &[1, 2, 3, 4]),
        ("ref=agent/**", &[3]),
        ("ref=refs/heads/agent/fix", &[3]),
        ("ref=v1", &[4]),
        ("ref=refs/tags/*", &[4]),
        ("commit=ABCD", &[3]),
        ("commit=1234", &[]),
        ("action=ref.*", &[3, 4]),
        ("action=epic.approve", &[5]),
        ("verdict=deny,error", &[2, 6]),
        ("reason=repo-not-allowed", &[2]),
        ("kind=admin", &[5]),
        ("host=GitHub.com", &[3, 4]),
        ("epic=7", &[3, 5]),
        ("task=t1", &[3]),
        ("grant=g1&credential=c1", &[4]),
        ("agent=ann&verdict=allow", &[1]),
    ];
    for state in [State::with(&[&records]), State::with(&[&records[..3], &records[3..], &[]])] {
        for (query, expected) in cases {
            assert_eq!(seqs(&state.ask(query)), expected, "{query}");
            let summary = state.reader().summary(&filter(query), at(3600)).unwrap();
            assert_eq!(summary.counts.total, expected.len() as u64, "{query}");
        }
    }
}

#[test]
fn a_question_that_can_have_no_answer_is_refused() {
    let state = State::with(&[&reads(1)]);
    for (query, complaint) in [("commit=main", "hex digits"), ("since=1h&until=2h", "later than")] {
        let error = state.reader().summary(&filter(query), at(0)).unwrap_err();
        assert!(error.to_string().contains(complaint), "{error}");
    }
}

/// Times are out of order, as when long requests end late.
fn shuffled(count: usize) -> Vec<Record<'static>> {
    let mut random = fastrand::Rng::with_seed(7);
    let record = |_| {
        let make = if random.u8(..4) == 0 { denial } else { read };
        make(random.i64(0..3600), ["a", "b", "c"][random.usize(..3)], ["x/y", "x/z"][random.usize(..2)])
    };
    (0..count).map(record).collect()
}

#[test]
fn pages_in_either_order_give_each_match_once_while_the_log_grows() {
    let records = shuffled(4000);
    let state = State::with(&[&records[..1500], &records[1500..3000], &records[3000..]]);
    let fits =
        |record: &Record<'_>| record.agent == "b" && record.reason.is_some() && record.time >= at(1800);
    let mut expected: Vec<_> = records.iter().filter(|record| fits(record)).map(|record| record.id).collect();
    let (log, wanted) = (state.open(), filter("agent=b&verdict=deny&since=30m"));
    for order in [Order::Oldest, Order::Newest] {
        let (mut ids, mut cursor, mut reader) = (Vec::new(), None, state.reader());
        loop {
            let page = reader.page(&wanted, order, cursor, 17, at(3600)).unwrap();
            ids.extend(page.records.iter().map(|entry| entry.record.id));
            run(log.commit(&read(0, "b", "x/y"))).unwrap();
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }
        assert_eq!(ids, expected);
        expected.reverse();
    }
    for record in records.iter().step_by(397) {
        assert_eq!(state.reader().find(record.id).unwrap().unwrap().record, *record);
    }
    assert_eq!(state.reader().find(Id::new(at(9))).unwrap(), None);
}

#[test]
fn a_summary_counts_as_one_would_by_hand() {
    let records = shuffled(2000);
    let state = State::with(&[&records[..1200], &records[1200..]]);
    let count = |fits: &dyn Fn(&Record<'_>) -> bool| {
        let total = records.iter().filter(|record| fits(record)).count() as u64;
        let deny = records.iter().filter(|record| fits(record) && record.reason.is_some()).count() as u64;
        Counts { total, deny, allow: total - deny, error: 0 }
    };
    let summary = state.reader().summary(&filter("since=2h"), at(3600)).unwrap();
    assert_eq!(summary.counts, count(&|_| true));
    assert_eq!(summary.first, records.iter().map(|record| record.time).min());
    assert_eq!((summary.agents.len(), summary.repos.len()), (3, 2));
    assert!(summary.agents.is_sorted_by(|a, b| a.counts.deny >= b.counts.deny));
    for agent in &summary.agents {
        assert_eq!(agent.counts, count(&|record| record.agent == agent.key));
    }
    assert_eq!(
        (&*summary.reasons[0].key, summary.reasons[0].counts.total),
        ("repo-not-allowed", summary.counts.deny)
    );
    assert_eq!((summary.step_seconds, summary.timeline.len(), summary.timeline[0].key), (300, 24, at(-3600)));
    for bucket in &summary.timeline {
        let seconds = |record: &Record<'_>| record.time.duration_since(bucket.key).as_secs();
        assert_eq!(bucket.counts, count(&|record| (0..300).contains(&seconds(record))));
    }
}

#[test]
fn a_write_and_its_outcome_are_one_record_however_far_apart() {
    let [slow, quick, lost] = [0; 3].map(|second| push(second, "refs/heads/agent/x", "abcd"));
    let first = [slow.clone(), quick.clone(), lost.clone(), outcome(&quick, 201)];
    let state = State::with(&[&first, &reads(900), &[outcome(&slow, 502)], &[]]);
    for order in [Order::Oldest, Order::Newest] {
        let mut writes =
            state.reader().page(&filter("action=ref.write"), order, None, 9, at(0)).unwrap().records;
        writes.sort_by_key(|entry| entry.cursor);
        assert_eq!(
            writes.iter().map(|entry| entry.record.status).collect::<Vec<_>>(),
            [Some(502), Some(201), None]
        );
    }
    let joined = state.reader().find(slow.id).unwrap().unwrap().record;
    assert_eq!(
        (joined.time, &joined.accesses, joined.created.ends_with("/pull/7")),
        (slow.time, &slow.accesses, true)
    );
    assert_eq!((state.ask("").len(), state.ask("kind=outcome").len()), (903, 2));
}

#[test]
fn following_gives_each_new_match_once_across_rotations() {
    let state = State::with(&[&[denial(0, "old", "a/b")]]);
    let log = state.open_with(&rotating_at(2000));
    let mut follow = state.reader().follow(&filter("verdict=deny"), None, at(0)).unwrap();
    let mut seen = Vec::new();
    for second in 0..40 {
        log.append(&read(second, "a", "a/b")).unwrap();
        run(log.commit(&denial(second, "a", "a/b"))).unwrap();
        if second % 7 < 3 {
            seen.extend(follow.poll(at(0)).unwrap());
        }
    }
    seen.extend(follow.poll(at(0)).unwrap());
    assert_eq!(seqs(&seen), (1..=40).map(|n| 2 * n + 1).collect::<Vec<_>>());
    assert!(follow.poll(at(0)).unwrap().is_empty() && follow.damage().is_empty());
}

#[test]
fn following_holds_a_write_for_its_outcome_but_not_for_long() {
    let state = State::new();
    let log = state.open();
    let mut follow = state.reader().follow(&filter(""), None, at(0)).unwrap();
    let (quick, slow) = (push(0, "refs/heads/a", "abcd"), push(1, "refs/heads/b", "abcd"));
    let mut after = |record: &Record<'_>, second| {
        run(log.commit(record)).unwrap();
        follow.poll(at(second)).unwrap().iter().map(|entry| entry.record.status).collect::<Vec<_>>()
    };
    assert_eq!(after(&quick, 0), []);
    assert_eq!(after(&slow, 1), []);
    assert_eq!(after(&outcome(&quick, 201), 2), [Some(201)]);
    assert_eq!(after(&read(9, "a", "a/b"), 9), [None, Some(200)]);
}

#[test]
fn a_commit_finds_the_push_that_brought_it_or_was_denied_for_it() {
    let pushed = || push(0, "refs/heads/agent/a", "aaaa1111");
    let detail = Some(serde_json::json!({"commits": ["aaaa1111", "bbbb2222"], "paths": ["cccc3333"]}));
    let mut blamed = pushed();
    blamed.accesses.to_mut()[0].commit = Some("dddd4444".into());
    let state = State::with(&[&[repogate::audit::Record { detail, ..pushed() }, blamed]]);
    let found = ["aaaa", "BBBB", "cccc", "dddd"].map(|sha| seqs(&state.ask(&format!("commit={sha}"))));
    assert_eq!(found, [vec![1, 2], vec![1], vec![], vec![2]]);
}
