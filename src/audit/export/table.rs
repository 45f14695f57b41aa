//! Rows for a terminal, with tabs between their cells.

use crate::audit::{Counts, Kind, Record, Summary};
use crate::text::{clipped, printable};

pub const HEADER: &str = "TIME (UTC)\tID\tWHO\tVERDICT\tSTATUS\tWHAT";
const SHOWN_NAMES: usize = 10;
const BAR: u64 = 30;

pub fn row(record: &Record<'_>) -> String {
    let who = if record.actor.is_empty() { &record.agent } else { &record.actor };
    let verdict = match (record.verdict.map(<&str>::from), record.reason) {
        (Some(verdict), Some(reason)) => format!("{verdict} {reason}"),
        (verdict, _) => verdict.unwrap_or(record.kind.into()).to_owned(),
    };
    let cells = [
        record.time.strftime("%F %T").to_string(),
        record.id.to_string(),
        clipped(who, 64).to_owned(),
        verdict,
        record.status.map(|status| status.to_string()).unwrap_or_default(),
        what(record),
    ];
    cells.map(|cell| if cell.is_empty() { "-".to_owned() } else { printable(&cell) }).join("\t")
}

fn what(record: &Record<'_>) -> String {
    let request =
        format!("{} {}{} {}", record.method, record.host, clipped(&record.path, 200), record.operation);
    let mut what = match (record.kind, super::main_access(record)) {
        (Kind::Admin | Kind::System, _) => format!("{} {}", record.action, record.target),
        (_, None) => request,
        (_, Some(access)) => match record.accesses.len() - 1 {
            0 => format!("{access}: {request}"),
            more => format!("{access}, and {more} more: {request}"),
        },
    };
    what.truncate(what.trim_end().len());
    // Without a refused access, only the message says what went wrong.
    if record.denied_access.is_none() && !record.message.is_empty() {
        what = format!("{what} ({})", clipped(&record.message, 200));
    }
    if record.created.is_empty() { what } else { format!("{what} -> {}", record.created) }
}

pub fn summary(summary: &Summary) -> Vec<String> {
    let Counts { total, allow, deny, error } = summary.counts;
    let Some((first, last)) = summary.first.zip(summary.last) else {
        return vec!["No record matches.".to_owned()];
    };
    let mut rows = vec![format!(
        "{total} records from {first:.0} to {last:.0}: {allow} allowed, {deny} denied, {error} failed"
    )];
    for (name, tallies) in summary.sections().into_iter().filter(|(_, tallies)| !tallies.is_empty()) {
        rows.extend([String::new(), format!("{}\tALL\tALLOW\tDENY\tERROR", name.to_uppercase())]);
        let shown = if name == "time" { tallies.len() } else { SHOWN_NAMES };
        let most = tallies.iter().map(|(_, counts)| counts.deny).max().unwrap_or(0).max(1);
        for (key, Counts { total, allow, deny, error }) in
            tallies.iter().take(shown).filter(|(_, counts)| counts.total > 0)
        {
            let bar = "#".repeat((deny * BAR).div_ceil(most) as usize);
            let row = format!("{}\t{total}\t{allow}\t{deny}\t{error}\t{bar}", printable(clipped(key, 200)));
            rows.push(row.trim_end().to_owned());
        }
        if tallies.len() > shown {
            rows.push(format!("and {} more", tallies.len() - shown));
        }
    }
    rows
}
