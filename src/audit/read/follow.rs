//! Records as they come.

use std::ops::ControlFlow;

use jiff::{SignedDuration, Timestamp};

use super::{Entry, Filter, Moment, Order, Reader};

/// How long a write is held back, so that it can be shown with its outcome.
const PATIENCE: SignedDuration = SignedDuration::from_secs(5);
const MAX_BATCH: usize = 10_000;

pub struct Follow {
    reader: Reader,
    filter: Filter,
    cursor: u64,
}

impl Reader {
    /// Follows from past `cursor`, or without one from the present end.
    pub fn follow(mut self, filter: &Filter, cursor: Option<u64>, now: Timestamp) -> anyhow::Result<Follow> {
        let fixed = |moment: Option<Moment>| moment.map(|moment| Moment::At(moment.at(now)));
        let filter = Filter { since: fixed(filter.since), until: fixed(filter.until), ..filter.clone() };
        let cursor = match cursor {
            Some(cursor) => cursor,
            None => self.end()?,
        };
        Ok(Follow { reader: self, filter, cursor })
    }

    fn end(&mut self) -> anyhow::Result<u64> {
        let Some(newest) = self.shelf.list(&super::EVERYWHERE)?.pop() else { return Ok(0) };
        let rows = self.shelf.open(&newest)?.map_or(0, |opened| opened.source.index.rows.len());
        Ok(newest.first_seq - 1 + rows as u64)
    }
}

impl Follow {
    /// The matches since the last call, oldest first, each once. It reads only what is new and does not
    /// wait: call it again at once after a batch, and a few times a second otherwise.
    pub fn poll(&mut self, now: Timestamp) -> anyhow::Result<Vec<Entry>> {
        let mut batch = Vec::new();
        let mut held = false;
        let reached = self.reader.scan(&self.filter, Order::Oldest, Some(self.cursor), now, |entry| {
            let young = entry.record.time.duration_until(now).abs() < PATIENCE;
            held = batch.len() == MAX_BATCH || (entry.awaits_outcome() && young);
            if held {
                return Ok(ControlFlow::Break(()));
            }
            batch.push(entry);
            Ok(ControlFlow::Continue(()))
        })?;
        self.cursor = reached.map_or(self.cursor, |reached| reached - u64::from(held));
        Ok(batch)
    }

    /// See [`Reader::damage`].
    pub fn damage(&self) -> Vec<String> {
        self.reader.damage()
    }
}
