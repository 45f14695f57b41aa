use std::collections::HashMap;

use repogate::audit::{Exporter, Format, Record};
use serde_json::{Value, json};

use crate::common::*;

const HOSTILE: &str = "a\x1b[2J\u{9b}\u{202e}\n\tb";

fn exported(records: &[Record<'_>], format: Format) -> String {
    let mut out = Vec::new();
    let mut exporter = Exporter::new(format, &mut out).unwrap();
    State::with(&[records]).ask("").iter().for_each(|entry| exporter.write(entry).unwrap());
    exporter.flush().unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn no_format_lets_an_agent_steer_a_terminal_or_add_a_line() {
    let records = [Record { path: HOSTILE.into(), ..denial(0, HOSTILE, "a/b") }];
    let is_plain = |text: &str| text.chars().all(|c| c == '\n' || (' '..='~').contains(&c));
    for (format, lines) in [(Format::Table, 2), (Format::Csv, 2), (Format::Json, 1), (Format::Ocsf, 1)] {
        let text = exported(&records, format);
        assert!(is_plain(&text) && text.lines().count() == lines, "{text:?}");
    }
    assert_eq!(serde_json::from_str::<Value>(&exported(&records, Format::Json)).unwrap()["path"], HOSTILE);
    let summary = State::with(&[&records]).reader().summary(&filter(""), at(0)).unwrap();
    for format in [Format::Table, Format::Csv, Format::Json] {
        let mut out = Vec::new();
        summary.export(format, &mut out).unwrap();
        assert!(is_plain(str::from_utf8(&out).unwrap()) && !out.is_empty());
    }
}

#[test]
fn no_cell_is_a_formula() {
    let cases = [
        ("=1+1", "'=1+1"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("-2", "'-2"),
        ("\t+1", "\\t+1"),
        ("x;=1;\"=2", "x;'=1;'\"=2"),
        ("a, \"b\" = c", "a, \"b\" = c"),
    ];
    let records = cases.map(|(text, _)| Record { operation: text.into(), ..push(0, "refs/heads/x", "abcd") });
    let text = exported(&records, Format::Csv);
    let rows: Vec<HashMap<String, String>> =
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect();
    assert_eq!(rows.iter().map(|row| &row["operation"]).collect::<Vec<_>>(), cases.map(|(_, cell)| cell));
    assert_eq!(rows[0]["refs"], format!("refs/heads/x {}..abcd", "0".repeat(40)));
    assert_eq!([&rows[5]["seq"], &rows[5]["repos"], &rows[5]["status"]], ["6", "acme/widgets", ""]);
}

#[test]
fn json_is_the_line_as_written() {
    let state = State::with(&[&[denial(0, "a", "a/b")]]);
    let written = std::fs::read_to_string(state.current()).unwrap();
    assert_eq!(serde_json::to_string(&state.ask("")[0]).unwrap(), written.trim_end());
}

#[test]
fn ocsf_events_say_who_did_what_and_how_it_ended() {
    let write = push(1, "refs/heads/x", "abcd");
    let admin = Record::admin(at(2), "operator", "epic.approve", "7");
    let text = exported(
        &[denial(0, "ann", "acme/secrets"), write.clone(), outcome(&write, 200), admin],
        Format::Ocsf,
    );
    let pointers =
        ["/type_uid", "/action_id", "/status_id", "/actor/user/name", "/api/operation", "/resources/0/name"];
    let events = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(
        events.map(|event| json!(pointers.map(|pointer| event.pointer(pointer)))).collect::<Vec<_>>(),
        [
            json!([600_302, 2, 2, "ann", "repo.read", "acme/secrets"]),
            json!([600_301, 1, 1, "worker", "ref.write", "acme/widgets"]),
            json!([600_399, 1, 1, "operator", "epic.approve", "7"]),
        ]
    );
    assert!(!text.contains("null"));
}
