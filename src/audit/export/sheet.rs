//! CSV in which no cell is a formula.

use std::io::{self, Write};

use serde_json::Value;

use crate::audit::{Counts, Entry, Summary};
use crate::policy::Access;
use crate::text::printable;

/// The line's own members, but for `refs`, which is drawn from the accesses.
const COLUMNS: &str = "seq time id kind verdict reason agent repos actions refs client method host path operation \
    rule message policy credential grant epic task status bytes_in bytes_out duration_us github_request_id \
    created screened actor action target detail";

pub fn write_header(out: &mut impl Write) -> io::Result<()> {
    write_rows([COLUMNS.split(' ').map(str::to_owned)], out)
}

pub fn write_entry(entry: &Entry, out: &mut impl Write) -> io::Result<()> {
    let members: Value = serde_json::from_str(&entry.to_json())?;
    let refs = entry.record.accesses.iter().filter_map(Access::ref_change).map(|change| {
        let [old, new] = [&change.old, &change.new].map(|sha| sha.as_deref().unwrap_or_default());
        format!("{} {old}..{new}", change.name)
    });
    let cells = COLUMNS.split(' ').map(|column| match (column, members.get(column)) {
        ("refs", _) => refs.clone().collect::<Vec<_>>().join(", "),
        ("repos" | "actions", Some(Value::Array(names))) => {
            names.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
        }
        (_, Some(Value::String(text))) => text.clone(),
        (_, other) => other.map(Value::to_string).unwrap_or_default(),
    });
    write_rows([cells], out)
}

pub fn write_summary(summary: &Summary, out: &mut impl Write) -> io::Result<()> {
    let mut rows = vec![["by", "key", "total", "allow", "deny", "error"].map(str::to_owned)];
    for (by, tallies) in
        [("all", vec![(String::new(), summary.counts)])].into_iter().chain(summary.sections())
    {
        for (key, Counts { total, allow, deny, error }) in tallies {
            let [total, allow, deny, error] = [total, allow, deny, error].map(|count| count.to_string());
            rows.push([by.to_owned(), key, total, allow, deny, error]);
        }
    }
    write_rows(rows, out)
}

fn write_rows(
    rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut sheet = csv::Writer::from_writer(Vec::new());
    for cells in rows {
        sheet.write_record(cells.into_iter().map(|cell| inert(&cell)))?;
    }
    out.write_all(&sheet.into_inner().map_err(|error| error.into_error())?)
}

/// Puts an apostrophe before whatever could start a formula. That is also after a semicolon, where a
/// spreadsheet in much of Europe starts a new cell.
fn inert(cell: &str) -> String {
    let starts_formula = |part: &str| {
        let bare = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        bare.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
    };
    let guarded = |part: &str| if starts_formula(part) { format!("'{part}") } else { part.to_owned() };
    printable(cell).split_inclusive(';').map(guarded).collect()
}
