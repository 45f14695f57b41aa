//! Questions. A reader needs only the folder, takes no lock, and blocks: from async code, call it
//! within `spawn_blocking`.

mod entry;
mod filter;
mod follow;
mod matcher;
mod shelf;
mod summary;

use std::io::Write;
use std::ops::{ControlFlow, Range};
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use entry::Entry;
pub use filter::{AnyOf, Filter, Moment};
pub use follow::Follow;
pub use summary::{Counts, Summary, Tally};

use self::matcher::Matcher;
use self::shelf::{Opened, Shelf};
use super::Id;
use super::format::folder::Segment;

/// By place in the log. A request takes its place when it ends; a write, when it is allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    #[default]
    Newest,
    Oldest,
}

#[derive(Debug, Serialize)]
pub struct Page {
    pub records: Vec<Entry>,
    /// The cursor for the next page, if there is one. New records do not shift it.
    pub next: Option<u64>,
    /// See [`Reader::damage`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub damage: Vec<String>,
}

pub struct Reader {
    shelf: Shelf,
}

impl Reader {
    pub fn new(folder: &Path) -> Self {
        Self { shelf: Shelf::new(folder) }
    }

    pub fn find(&mut self, id: Id) -> anyhow::Result<Option<Entry>> {
        let filter = Filter { id: Some(id), ..Filter::default() };
        Ok(self.page(&filter, Order::Oldest, None, 1, Timestamp::UNIX_EPOCH)?.records.pop())
    }

    /// Up to `limit` matches, at least one, from past `cursor`.
    pub fn page(
        &mut self,
        filter: &Filter,
        order: Order,
        cursor: Option<u64>,
        limit: usize,
        now: Timestamp,
    ) -> anyhow::Result<Page> {
        let mut records: Vec<Entry> = Vec::new();
        let mut next = None;
        self.scan(filter, order, cursor, now, |entry| {
            if records.len() >= limit.max(1) {
                next = records.last().map(|last| last.cursor);
                return Ok(ControlFlow::Break(()));
            }
            records.push(entry);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(Page { records, next, damage: self.damage() })
    }

    /// Hands over each match from past `cursor`, in bounded memory, until `visit` breaks. Gives the
    /// cursor of the last line that it looked at, or could pass over unread.
    pub fn scan(
        &mut self,
        filter: &Filter,
        order: Order,
        cursor: Option<u64>,
        now: Timestamp,
        mut visit: impl FnMut(Entry) -> anyhow::Result<ControlFlow<()>>,
    ) -> anyhow::Result<Option<u64>> {
        let matcher = Matcher::new(filter, now)?;
        // Ids are unique and mostly old, and the current file is the dearest to index.
        let direction = if filter.id.is_some() { Order::Oldest } else { order };
        let places = match (order, cursor) {
            (_, None) => EVERYWHERE,
            (Order::Newest, Some(cursor)) => 0..cursor,
            (Order::Oldest, Some(cursor)) => cursor.saturating_add(1)..u64::MAX,
        };
        let mut reached = None;
        for segment in in_order(self.shelf.list(&places)?.into_iter(), direction) {
            let Some(opened) = self.open_for(&matcher, &segment)? else { continue };
            let rows = opened.rows_within(&places);
            for row in in_order(matcher.rows(&opened, rows.clone()), direction) {
                let Some(mut entry) = self.entry(&matcher, &opened, row)? else { continue };
                if entry.awaits_outcome()
                    && let Some(outcome) = self.shelf.outcome(&opened, entry.record.id)?
                {
                    entry.join(outcome);
                }
                if visit(entry)?.is_break() || filter.id.is_some() {
                    return Ok(Some(opened.place(row)));
                }
            }
            reached = in_order(rows, direction).next_back().map(|row| opened.place(row)).or(reached);
        }
        Ok(reached)
    }

    /// What was passed over because it could not be read. An answer may lack records while this is not empty.
    pub fn damage(&self) -> Vec<String> {
        self.shelf.damage.iter().cloned().collect()
    }

    /// Copies the lines past `cursor` as they are, and moves it.
    pub(super) fn copy_lines(&mut self, cursor: &mut u64, out: &mut impl Write) -> anyhow::Result<()> {
        let places = *cursor + 1..u64::MAX;
        for segment in self.shelf.list(&places)? {
            let Some(opened) = self.shelf.open(&segment)? else { continue };
            for row in opened.rows_within(&places) {
                if let Some(line) = self.shelf.line(&opened, row)? {
                    out.write_all(line)?;
                    out.write_all(b"\n")?;
                }
                *cursor = opened.place(row);
            }
        }
        Ok(())
    }

    fn open_for(
        &mut self,
        matcher: &Matcher<'_>,
        segment: &Segment,
    ) -> anyhow::Result<Option<std::sync::Arc<Opened>>> {
        self.shelf.open_if(segment, |outline| matcher.may_match(outline))
    }

    /// The entry of a row that the index let through, if it passes the rest of the filter.
    fn entry(&mut self, matcher: &Matcher<'_>, opened: &Opened, row: usize) -> anyhow::Result<Option<Entry>> {
        let entry = self.shelf.entry(opened, row, |line| matcher.may_match_line(line))?;
        Ok(entry.filter(|entry| matcher.matches_record(&entry.record)))
    }
}

fn in_order<'a, T>(
    items: impl DoubleEndedIterator<Item = T> + 'a,
    order: Order,
) -> Box<dyn DoubleEndedIterator<Item = T> + 'a> {
    match order {
        Order::Oldest => Box::new(items),
        Order::Newest => Box::new(items.rev()),
    }
}

const EVERYWHERE: Range<u64> = 0..u64::MAX;
