//! A segment's index: each line's time and facets in two columns, and the blocks that hold the lines.
//! Most filters, and summaries, are answered from it without reading a line.

use foldhash::HashMap;
use jiff::fmt::temporal::DateTimeParser;
use serde::{Deserialize, Serialize};

use super::Head;
use super::line::{Start, whole_lines};
use crate::audit::{Kind, Verdict};
use crate::policy::Reason;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Index {
    pub outline: Outline,
    pub blocks: Vec<Block>,
    /// Each distinct run of facets, as written; empty for lines that are not records.
    pub keys: Vec<Box<[u8]>>,
    pub rows: Vec<Row>,
}

/// Enough to pass a segment over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    pub times: Span,
    /// Of the times within ids.
    pub ids: Span,
    pub last: Option<Head>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    /// Where its bytes end in the file, and its lines among the rows.
    pub end: u64,
    pub end_row: usize,
    pub ids: Span,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row {
    pub key: u32,
    /// For an outcome, the time in its id, by which its request finds it.
    pub millisecond: i64,
}

/// Unix milliseconds, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span(pub i64, pub i64);

impl Default for Span {
    fn default() -> Self {
        Self(i64::MAX, i64::MIN)
    }
}

impl Span {
    pub fn holds(self, millisecond: i64) -> bool {
        (self.0..=self.1).contains(&millisecond)
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 <= other.1 && other.0 <= self.1
    }

    pub fn widen(&mut self, millisecond: i64) {
        *self = Self(self.0.min(millisecond), self.1.max(millisecond));
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Facets {
    pub kind: Kind,
    pub verdict: Option<Verdict>,
    pub reason: Option<Reason>,
    pub agent: Option<compact_str::CompactString>,
    pub action: Option<compact_str::CompactString>,
    pub repos: Vec<compact_str::CompactString>,
    pub actions: Vec<compact_str::CompactString>,
}

impl Facets {
    pub fn of_key(key: &[u8]) -> Option<Self> {
        serde_json::from_str(str::from_utf8(&[b"{", key, b"}"].concat()).ok()?).ok()
    }

    /// A request's actions, or an admin's.
    pub fn all_actions(&self) -> impl Iterator<Item = &str> {
        self.actions.iter().chain(&self.action).map(|action| action.as_str())
    }
}

/// The number of each key of an index that is being built.
pub type KeyNumbers = HashMap<Box<[u8]>, u32>;

impl Index {
    /// Adds a block that takes `stored` bytes in its file.
    pub fn add<'t>(&mut self, text: &'t [u8], stored: usize, numbers: &mut KeyNumbers) {
        static PARSER: DateTimeParser = DateTimeParser::new();
        let mut ids = Span::default();
        let mut last = None;
        // When speed matters, many lines share a millisecond.
        let mut parsed = (&[0; 24], None);
        for line in whole_lines(text) {
            let mut read = |start: Start<'t>| {
                if start.is_outcome() {
                    return Some(start.id_millisecond);
                }
                if parsed.0 != start.time {
                    parsed = (
                        start.time,
                        PARSER.parse_timestamp(start.time).ok().map(|time| time.as_millisecond()),
                    );
                }
                parsed.1
            };
            let (key, millisecond) = match Start::of(line).and_then(|start| Some((start, read(start)?))) {
                Some((start, millisecond)) => {
                    ids.widen(start.id_millisecond);
                    self.outline.ids.widen(start.id_millisecond);
                    self.outline.times.widen(millisecond);
                    (start.facets, millisecond)
                }
                None => (&[][..], 0),
            };
            let key = numbers.get(key).copied().unwrap_or_else(|| {
                let number = self.keys.len() as u32;
                self.keys.push(key.into());
                numbers.insert(key.into(), number);
                number
            });
            self.rows.push(Row { key, millisecond });
            last = Some(line);
        }
        if let Some(line) = last {
            self.outline.last = Head::of_line(line);
        }
        self.blocks.push(Block { end: self.stored_len() + stored as u64, end_row: self.rows.len(), ids });
    }

    pub fn stored_len(&self) -> u64 {
        self.blocks.last().map_or(0, |block| block.end)
    }

    pub fn block_of(&self, row: usize) -> usize {
        self.blocks.partition_point(|block| block.end_row <= row)
    }

    /// The first byte and the first row of a block.
    pub fn start_of(&self, block: usize) -> (u64, usize) {
        let before = block.checked_sub(1).and_then(|before| self.blocks.get(before));
        before.map_or((0, 0), |before| (before.end, before.end_row))
    }

    /// A line of JSON with the blocks and counts, a line for each key, then the two columns as varints.
    pub fn encode(&self) -> serde_json::Result<Vec<u8>> {
        let mut out = serde_json::to_vec(&(&self.blocks, self.keys.len()))?;
        out.push(b'\n');
        for key in &self.keys {
            out.extend_from_slice(key);
            out.push(b'\n');
        }
        self.rows.iter().for_each(|row| put_varint(row.key.into(), &mut out));
        let mut before = 0;
        for row in &self.rows {
            let step = row.millisecond - std::mem::replace(&mut before, row.millisecond);
            put_varint(((step << 1) ^ (step >> 63)).cast_unsigned(), &mut out);
        }
        Ok(out)
    }

    pub fn decode(outline: Outline, mut bytes: &[u8]) -> Option<Self> {
        let mut line = || {
            let (line, rest) = bytes.split_at(memchr::memchr(b'\n', bytes)?);
            bytes = rest.get(1..)?;
            Some(line)
        };
        let (blocks, key_count): (Vec<Block>, usize) = serde_json::from_slice(line()?).ok()?;
        let keys = (0..key_count).map(|_| line().map(Box::from)).collect::<Option<Vec<_>>>()?;
        let row_count = blocks.last().map_or(0, |block| block.end_row);
        let mut rows = Vec::with_capacity(row_count.min(bytes.len()));
        for _ in 0..row_count {
            rows.push(Row { key: take_varint(&mut bytes)?.try_into().ok()?, millisecond: 0 });
        }
        let mut time = 0i64;
        for row in &mut rows {
            let step = take_varint(&mut bytes)?;
            time = time.checked_add((step >> 1).cast_signed() ^ -(step & 1).cast_signed())?;
            row.millisecond = time;
        }
        let in_order = blocks.is_sorted_by(|a, b| a.end <= b.end && a.end_row <= b.end_row);
        in_order.then_some(Self { outline, blocks, keys, rows })
    }
}

fn put_varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}
