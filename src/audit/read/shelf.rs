//! A reader's hold on the folder: its segments, and the few indexes and blocks that were last used.

use std::collections::{BTreeSet, VecDeque};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::Context;
use foldhash::HashMap;

use super::Entry;
use crate::audit::format::archive;
use crate::audit::format::folder::{self, Segment};
use crate::audit::format::index::{Facets, Outline};
use crate::audit::format::source::Source;
use crate::audit::{Id, Kind, Record};

const KEPT_SEGMENTS: usize = 3;
const KEPT_BLOCKS: usize = 32;

pub(super) struct Shelf {
    folder: PathBuf,
    segments: Vec<Segment>,
    outlines: HashMap<u64, Outline>,
    opened: VecDeque<Arc<Opened>>,
    blocks: VecDeque<Lines>,
    pub damage: BTreeSet<String>,
}

pub(super) struct Opened {
    pub source: Source,
    /// One for each key of the index.
    pub facets: Vec<Option<Facets>>,
    /// The outcomes' times and rows, sorted.
    outcomes: OnceLock<Vec<(i64, usize)>>,
}

struct Lines {
    segment: Segment,
    rows: Range<usize>,
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl Opened {
    pub fn place(&self, row: usize) -> u64 {
        self.source.segment.first_seq + row as u64
    }

    pub fn rows_within(&self, places: &Range<u64>) -> Range<usize> {
        let count = self.source.index.rows.len() as u64;
        let row = |place: u64| place.saturating_sub(self.place(0)).min(count) as usize;
        row(places.start)..row(places.end)
    }

    pub fn facets_of(&self, key: u32) -> Option<&Facets> {
        self.facets.get(key as usize)?.as_ref()
    }

    fn read_new_keys(&mut self) {
        let new = self.source.index.keys.iter().skip(self.facets.len());
        self.facets.extend(new.map(|key| Facets::of_key(key)));
        self.outcomes.take();
    }

    fn outcomes_at(&self, millisecond: i64) -> impl Iterator<Item = usize> {
        let outcomes = self.outcomes.get_or_init(|| {
            let is_outcome = |key| self.facets_of(key).is_some_and(|facets| facets.kind == Kind::Outcome);
            let rows = self.source.index.rows.iter().zip(0..).filter(|(row, _)| is_outcome(row.key));
            let mut outcomes: Vec<_> = rows.map(|(row, number)| (row.millisecond, number)).collect();
            outcomes.sort_unstable();
            outcomes
        });
        let (_, later) = outcomes.split_at(outcomes.partition_point(|(time, _)| *time < millisecond));
        later.iter().take_while(move |(time, _)| *time == millisecond).map(|(_, row)| *row)
    }
}

impl Shelf {
    pub fn new(folder: &Path) -> Self {
        let (segments, outlines, opened, blocks, damage) = Default::default();
        Self { folder: folder.to_owned(), segments, outlines, opened, blocks, damage }
    }

    /// Looks at the folder anew, and gives the segments that may hold these places.
    pub fn list(&mut self, places: &Range<u64>) -> anyhow::Result<Vec<Segment>> {
        self.segments = folder::segments(&self.folder)
            .with_context(|| format!("cannot read the audit log in {}", self.folder.display()))?;
        self.outlines.clear();
        self.blocks.clear();
        self.opened.retain_mut(|opened| {
            let listed = self.segments.binary_search(&opened.source.segment).is_ok();
            Arc::get_mut(opened).filter(|_| listed).is_some_and(|opened| {
                let caught_up = opened.source.catch_up().is_ok();
                opened.read_new_keys();
                caught_up
            })
        });
        let first =
            self.segments.partition_point(|segment| segment.first_seq <= places.start).saturating_sub(1);
        Ok(self
            .segments
            .iter()
            .skip(first)
            .take_while(|segment| segment.first_seq < places.end)
            .cloned()
            .collect())
    }

    pub fn open(&mut self, segment: &Segment) -> anyhow::Result<Option<Arc<Opened>>> {
        let kept = self.opened.iter().position(|opened| opened.place(0) == segment.first_seq);
        let opened = match kept.and_then(|at| self.opened.remove(at)) {
            Some(opened) => opened,
            None => {
                let source = Source::open(&self.folder, segment);
                let Some(source) = self.survive(segment, source)? else { return Ok(None) };
                let mut opened = Opened { source, facets: Vec::new(), outcomes: OnceLock::new() };
                opened.read_new_keys();
                Arc::new(opened)
            }
        };
        if self.outlines.insert(segment.first_seq, opened.source.index.outline).is_none() || kept.is_none() {
            self.note_strays(&opened);
        }
        if self.opened.len() >= KEPT_SEGMENTS {
            // An archive has its index; the current file would have to be read whole again.
            let least_missed = self.opened.iter().rposition(|opened| opened.source.segment.compressed);
            self.opened.remove(least_missed.unwrap_or(KEPT_SEGMENTS - 1));
        }
        self.opened.push_front(opened.clone());
        Ok(Some(opened))
    }

    /// Opens a segment unless its outline rules it out.
    pub fn open_if(
        &mut self,
        segment: &Segment,
        wanted: impl Fn(&Outline) -> bool,
    ) -> anyhow::Result<Option<Arc<Opened>>> {
        if segment.compressed && !self.outlines.contains_key(&segment.first_seq) {
            let outline = File::open(segment.path(&self.folder)).and_then(|file| archive::outline(&file));
            let outline = self.survive(segment, outline)?.unwrap_or_default();
            self.outlines.insert(segment.first_seq, outline);
        }
        match self.outlines.get(&segment.first_seq) {
            Some(outline) if !wanted(outline) => Ok(None),
            _ => self.open(segment),
        }
    }

    pub fn line(&mut self, opened: &Opened, row: usize) -> anyhow::Result<Option<&[u8]>> {
        let Source { segment, index, .. } = &opened.source;
        let kept =
            self.blocks.iter().position(|lines| lines.segment == *segment && lines.rows.contains(&row));
        if kept.is_none() {
            let number = index.block_of(row);
            let rows = index.start_of(number).1..index.start_of(number + 1).1;
            let text = self.survive(segment, opened.source.block(number))?.unwrap_or_default();
            let ends = memchr::memchr_iter(b'\n', &text).collect();
            self.blocks.truncate(KEPT_BLOCKS - 1);
            self.blocks.push_front(Lines { segment: segment.clone(), rows, text, ends });
        }
        Ok(self.blocks.get(kept.unwrap_or(0)).and_then(|lines| {
            let number = row.checked_sub(lines.rows.start)?;
            let start =
                number.checked_sub(1).and_then(|before| lines.ends.get(before)).map_or(0, |end| end + 1);
            lines.text.get(start..*lines.ends.get(number)?)
        }))
    }

    /// Parses a row's line, if it is `wanted`.
    pub fn entry(
        &mut self,
        opened: &Opened,
        row: usize,
        wanted: impl Fn(&[u8]) -> bool,
    ) -> anyhow::Result<Option<Entry>> {
        let Some(line) = self.line(opened, row)?.filter(|line| wanted(line)) else { return Ok(None) };
        let entry = Entry::parse(line, opened.place(row));
        if entry.is_none() {
            self.note_stray(opened);
        }
        Ok(entry)
    }

    /// The outcome of a write that was allowed in `opened`.
    pub fn outcome(&mut self, opened: &Opened, id: Id) -> anyhow::Result<Option<Record<'static>>> {
        let mut at = self.segments.partition_point(|segment| segment.first_seq < opened.place(0));
        while let Some(segment) = self.segments.get(at).cloned() {
            at += 1;
            let Some(later) = self.open_if(&segment, |outline| outline.ids.holds(id.millisecond()))? else {
                continue;
            };
            for row in later.outcomes_at(id.millisecond()) {
                if let Some(entry) = self.entry(&later, row, |_| true)?.filter(|entry| entry.record.id == id)
                {
                    return Ok(Some(entry.record));
                }
            }
        }
        Ok(None)
    }

    /// One damaged file must not hide the others, and retention may delete one at any moment.
    fn survive<T>(&mut self, segment: &Segment, read: io::Result<T>) -> anyhow::Result<Option<T>> {
        match read {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error)
                if matches!(error.kind(), io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof) =>
            {
                self.damage.insert(format!("{}: {error}", segment.name()));
                Ok(None)
            }
            other => other.map(Some).with_context(|| segment.path(&self.folder).display().to_string()),
        }
    }

    fn note_strays(&mut self, opened: &Opened) {
        if opened.facets.iter().any(Option::is_none) {
            self.note_stray(opened);
        }
    }

    fn note_stray(&mut self, opened: &Opened) {
        let name = opened.source.segment.name();
        self.damage.insert(format!("{name}: it has lines that this release cannot read as records"));
    }
}
