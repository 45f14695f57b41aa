//! Records and summaries for people, scripts, spreadsheets and SIEMs. Agents wrote much of the text.

mod ocsf;
mod sheet;
mod table;

use std::io::{self, Write};

use serde::{Deserialize, Serialize};
use tabwriter::TabWriter;

use super::{Entry, Record, Summary};
use crate::policy::Access;
use crate::text::printable_json;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Table,
    /// One record a line
    #[value(alias = "jsonl")]
    #[serde(alias = "jsonl")]
    Json,
    /// Safe to open in a spreadsheet
    Csv,
    /// One OCSF API Activity event a line
    Ocsf,
}

impl Format {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Table => "text/plain; charset=utf-8",
            Self::Json | Self::Ocsf => "application/x-ndjson",
            Self::Csv => "text/csv; charset=utf-8",
        }
    }
}

/// Writes records one by one, in bounded memory. Call [`Exporter::flush`] at the end.
pub struct Exporter<W: Write> {
    format: Format,
    out: W,
    /// Rows of a table, which are aligned a batch at a time.
    rows: Vec<String>,
}

impl<W: Write> Exporter<W> {
    pub fn new(format: Format, mut out: W) -> io::Result<Self> {
        if format == Format::Csv {
            sheet::write_header(&mut out)?;
        }
        let rows = if format == Format::Table { vec![table::HEADER.to_owned()] } else { Vec::new() };
        Ok(Self { format, out, rows })
    }

    pub fn write(&mut self, entry: &Entry) -> io::Result<()> {
        match self.format {
            Format::Json => json_line(&entry.to_json(), &mut self.out),
            Format::Ocsf => json_line(&ocsf::event(entry).to_string(), &mut self.out),
            Format::Csv => sheet::write_entry(entry, &mut self.out),
            Format::Table => {
                self.rows.push(table::row(&entry.record));
                if self.rows.len() < 1000 { Ok(()) } else { self.flush() }
            }
        }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        aligned(self.rows.drain(..), &mut self.out)
    }
}

impl Summary {
    pub fn export(&self, format: Format, out: &mut impl Write) -> io::Result<()> {
        match format {
            Format::Table => aligned(table::summary(self).into_iter(), out),
            Format::Json => json_line(&serde_json::to_string(self)?, out),
            Format::Csv => sheet::write_summary(self, out),
            Format::Ocsf => Err(io::Error::other("OCSF has no form for a summary: use table, json or csv")),
        }
    }

    /// Every tally with its key as text, under the name of its list.
    fn sections(&self) -> [(&'static str, Vec<(String, super::Counts)>); 5] {
        fn texts<K: ToString>(tallies: &[super::Tally<K>]) -> Vec<(String, super::Counts)> {
            tallies.iter().map(|tally| (tally.key.to_string(), tally.counts)).collect()
        }
        [
            ("reason", texts(&self.reasons)),
            ("agent", texts(&self.agents)),
            ("repository", texts(&self.repos)),
            ("action", texts(&self.actions)),
            ("time", texts(&self.timeline)),
        ]
    }
}

fn aligned(mut rows: impl Iterator<Item = String>, out: &mut impl Write) -> io::Result<()> {
    let mut table = TabWriter::new(&mut *out);
    rows.try_for_each(|row| writeln!(table, "{row}"))?;
    table.flush()?;
    out.flush()
}

fn json_line(json: &str, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{}", printable_json(json))
}

/// What was refused, or else the first write, or else the first access.
fn main_access<'a>(record: &'a Record<'_>) -> Option<&'a Access> {
    let refused = record.denied_access.and_then(|at| record.accesses.get(at));
    refused
        .or_else(|| record.accesses.iter().find(|access| access.action.is_write()))
        .or(record.accesses.first())
}
