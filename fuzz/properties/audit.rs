//! The audit reader. The input is a file of the log.

use jiff::Timestamp;
use repogate::audit::{Checks, Entry, Exporter, Filter, Format, Kind, Order, Reader, verify};
use tempfile::TempDir;

const SEALED: &[u8] = include_bytes!("../../tests/corpus/inputs/audit/sealed");
const SEALED_HEAD: &str = "3:75d7d5e03e1f5dd7e5fd0a716e0ab913";
const NOW: Timestamp = Timestamp::UNIX_EPOCH;

/// Every way of asking finds the same records, exports stay text, and no edit passes for the original.
pub fn check(input: &[u8]) -> Option<()> {
    let folder = log_of(input);
    let checks = Checks { anchors: vec![SEALED_HEAD.parse().unwrap()], after: None };
    let is_verified = verify(folder.path(), &checks).is_ok_and(|outcome| outcome.is_ok());
    assert!(if is_verified { input.starts_with(SEALED) } else { input != SEALED });

    let (mut reader, everything) = (Reader::new(folder.path()), Filter::default());
    let entries = found(&mut reader, &everything);
    let (mut paged, mut cursor) = (Vec::new(), None);
    loop {
        let page = reader.page(&everything, Order::Newest, cursor, 2, NOW).unwrap();
        paged.extend(page.records);
        cursor = page.next;
        if cursor.is_none() {
            break;
        }
    }
    assert!(paged.iter().rev().eq(&entries), "paging backwards found other records");
    reader.summary(&everything, NOW).unwrap();
    check_exports(&entries);
    // An edited line may contradict its own indexed start, so filters are tried on the records written anew.
    let requests = entries.iter().filter(|entry| entry.record.kind != Kind::Outcome);
    check_filters(&requests.map(|entry| entry.to_json() + "\n").collect::<String>())
}

fn check_filters(log: &str) -> Option<()> {
    let folder = log_of(log.as_bytes());
    let mut reader = Reader::new(folder.path());
    let entries = found(&mut reader, &Filter::default());
    assert_eq!(entries.iter().map(|entry| entry.to_json() + "\n").collect::<String>(), log);
    assert_eq!(reader.summary(&Filter::default(), NOW).unwrap().counts.total, entries.len() as u64);
    let last = entries.last()?;
    let named = |text: &str| (!text.is_empty()).then(|| text.to_owned().into());
    let filter = Filter {
        agent: named(&last.record.agent),
        task: named(&last.record.task),
        verdict: last.record.verdict.map(Into::into),
        ..Filter::default()
    };
    let filtered = found(&mut reader, &filter);
    assert!(filtered.contains(last), "{filter:?} missed its record");
    assert!(
        filtered.iter().all(|entry| filter.verdict.is_none() || entry.record.verdict == last.record.verdict)
    );
    Some(())
}

fn check_exports(entries: &[Entry]) {
    let exported = |format| {
        let mut out = Vec::new();
        let mut exporter = Exporter::new(format, &mut out).unwrap();
        entries.iter().for_each(|entry| exporter.write(entry).unwrap());
        exporter.flush().unwrap();
        drop(exporter);
        String::from_utf8(out).unwrap()
    };
    assert!(!exported(Format::Table).contains(|c: char| c.is_control() && c != '\n'));
    assert_eq!(exported(Format::Ocsf).lines().count(), entries.len());
    let sheet = exported(Format::Csv);
    let rows: Vec<_> =
        csv::Reader::from_reader(sheet.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!(rows.len(), entries.len());
    assert!(rows.iter().flatten().all(|cell| !cell.trim_start().starts_with(['=', '+', '-', '@'])));
}

fn found(reader: &mut Reader, filter: &Filter) -> Vec<Entry> {
    reader.page(filter, Order::Oldest, None, usize::MAX, NOW).unwrap().records
}

fn log_of(file: &[u8]) -> TempDir {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("0000000000000001.jsonl"), file).unwrap();
    folder
}
