//! Where a new writer takes up the chain.

use std::io;
use std::path::Path;

use anyhow::Context;
use jiff::Timestamp;
use serde_json::json;

use crate::audit::format::folder::{self, Segment};
use crate::audit::format::source::Source;
use crate::audit::{Head, Record};

pub(super) struct End {
    pub head: Head,
    /// The file to go on with, how much of it to keep, and when it was begun.
    pub segment: Segment,
    pub len: u64,
    pub started: Timestamp,
    pub notice: Option<Record<'static>>,
}

impl End {
    /// A line that a crash cut short is dropped. Any other damage is left as it is, for `verify` to
    /// name, and writing goes on in a new file: a restart must never make a changed log look sound.
    pub fn find(folder: &Path, now: Timestamp) -> anyhow::Result<Self> {
        let noted = match folder::noted_head(folder) {
            Err(error) if error.kind() == io::ErrorKind::InvalidData => None,
            other => Some(other?.unwrap_or(Head::START)),
        };
        let after = |head: Head, notice| Self {
            head,
            segment: Segment::plain(head.seq + 1),
            len: 0,
            started: now,
            notice,
        };
        let broken = |head: Head| {
            tracing::error!("the end of the audit log is not as it was written; run `repogate audit verify`");
            after(head, Some(Record::system(now, "log.damaged", "", json!({"resumed_after": head.seq}))))
        };
        let mut segments = folder::segments(folder)?;
        let Some(newest) = segments.pop() else {
            return Ok(if noted == Some(Head::START) {
                after(Head::START, None)
            } else {
                broken(noted.unwrap_or(Head::START))
            });
        };
        let source = Source::open(folder, &newest).with_context(|| newest.name())?;
        let counted = newest.first_seq - 1 + source.index.rows.len() as u64;
        let last = match segments.pop() {
            _ if !source.index.rows.is_empty() => source.index.outline.last,
            Some(before) => Source::open(folder, &before).ok().and_then(|before| before.index.outline.last),
            None => noted,
        };
        let sound = last.zip(noted).filter(|(last, noted)| {
            last.seq == counted
                && (noted.seq < last.seq || noted == last)
                && !last.is_followed_by_unended(&source.tail)
        });
        let Some((head, _)) = sound else {
            let counted = counted + u64::from(!source.tail.is_empty());
            let ahead = noted.filter(|noted| noted.seq >= counted);
            return Ok(broken(ahead.unwrap_or(last.unwrap_or(Head::START).renumbered(counted))));
        };
        if newest.compressed {
            return Ok(after(head, None));
        }
        let torn = source.tail.len();
        let started = Timestamp::from_millisecond(source.index.outline.times.0);
        Ok(Self {
            head,
            segment: newest,
            len: source.index.stored_len(),
            started: started.map_or(now, |started| started.min(now)),
            notice: (torn > 0).then(|| Record::system(now, "log.recover", "", json!({"torn_bytes": torn}))),
        })
    }
}
