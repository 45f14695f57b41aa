//! Walks the chain, and names the first record that is not as it was written.

use std::fmt;
use std::io;
use std::path::Path;

use anyhow::{Context, ensure};
use serde::Serialize;

use super::Head;
use super::format::archive;
use super::format::folder::{self, HEAD_FILE, Segment};
use super::format::index::{Index, KeyNumbers};
use super::format::line::whole_lines;
use super::format::source::Source;
use super::retention::Deletion;

#[derive(Clone, Debug, Default)]
pub struct Checks {
    /// Heads that were kept elsewhere. Without one, a rewriting of the whole chain cannot be told.
    pub anchors: Vec<Head>,
    /// Take this record and all before it on trust, to look past a known break.
    pub after: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Verified {
    /// How many were checked; they end at `head`.
    pub records: u64,
    pub head: Head,
    /// Of a last line that a crash cut short, or that is being written.
    pub torn_bytes: usize,
    /// Without it, records cut from the end go unnoticed.
    pub has_head_file: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Break {
    pub seq: u64,
    pub fault: Fault,
    pub file: String,
    pub line: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fault {
    Edited,
    Removed,
    Reordered,
    /// The chain holds together, but is not the one that a head vouches for.
    Rewritten,
    /// A file's name, index or compression was changed.
    Damaged,
}

impl fmt::Display for Break {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.fault {
            Fault::Edited => "was edited",
            Fault::Removed => "was removed",
            Fault::Reordered => "is out of order",
            Fault::Rewritten => "does not match the head kept for it, so it or an earlier one was rewritten",
            Fault::Damaged => "cannot be vouched for, as a file was edited or renamed",
        };
        write!(f, "record {} {what} ({}", self.seq, self.file)?;
        self.line.map_or(Ok(()), |line| write!(f, ", line {line}"))?;
        f.write_str(")")
    }
}

/// The last place that the writer noted as being on disk.
pub fn noted_head(folder: &Path) -> anyhow::Result<Head> {
    let path = || folder.join(HEAD_FILE).display().to_string();
    folder::noted_head(folder).with_context(path)?.with_context(|| format!("{} is missing or empty", path()))
}

/// Safe while the log is being written. The outer error is a failure to look at all.
pub fn verify(folder: &Path, checks: &Checks) -> anyhow::Result<Result<Verified, Break>> {
    // Read first: the log can only be ahead of it.
    let noted = folder::noted_head(folder);
    let mut segments = folder::segments(folder)
        .with_context(|| format!("cannot read the audit log in {}", folder.display()))?;
    let garbled = noted.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::InvalidData);
    let noted = if garbled { None } else { noted.context(HEAD_FILE)? };
    ensure!(
        noted.is_some() || garbled || !segments.is_empty(),
        "there is no audit log in {}",
        folder.display()
    );

    let first_seq = segments.first().map_or(1, |first| first.first_seq);
    let after = checks.after.filter(|after| *after >= first_seq - 1 && *after > 0);
    if let Some(after) = after {
        segments.drain(..segments.partition_point(|segment| segment.first_seq <= after).saturating_sub(1));
    }
    let start = retained_from(folder, first_seq)?;
    let floor = after.unwrap_or(start.seq);
    for anchor in &checks.anchors {
        ensure!(
            anchor.seq >= floor,
            "the anchor {anchor} is older than record {floor}, where checking starts"
        );
    }
    let mut walk = Walk {
        head: start,
        trusting: after,
        anchors: checks.anchors.iter().chain(&noted).copied().collect(),
        file: HEAD_FILE.to_owned(),
        ..Walk::default()
    };
    walk.check_anchors();
    for (number, segment) in segments.iter().enumerate() {
        if walk.is_settled() {
            break;
        }
        match walk.segment(folder, segment, number + 1 == segments.len()) {
            Err(error) if error.kind() == io::ErrorKind::InvalidData => walk.fail(Fault::Damaged, None),
            other => other.with_context(|| segment.path(folder).display().to_string())?,
        }
    }
    if let (Some(after), None) = (walk.trusting, &walk.found) {
        anyhow::bail!("the log ends before record {after}");
    }
    if walk.anchors.iter().any(|anchor| anchor.seq > walk.head.seq) {
        walk.fail(if walk.torn_bytes > 0 { Fault::Edited } else { Fault::Removed }, None);
    }
    if garbled || noted.is_some_and(|noted| noted.seq < start.seq) {
        walk.file = HEAD_FILE.to_owned();
        walk.fail_at(walk.head.seq, Fault::Damaged, None);
    }
    let Walk { records, head, torn_bytes, found, .. } = walk;
    Ok(found.map_or(Ok(Verified { records, head, torn_bytes, has_head_file: noted.is_some() }), Err))
}

/// The place up to which retention has accounted for the files before `first_seq`.
fn retained_from(folder: &Path, first_seq: u64) -> anyhow::Result<Head> {
    if first_seq == 1 {
        return Ok(Head::START);
    }
    let deletion =
        Deletion::latest(folder, |deletion| deletion.head.is_some_and(|head| head.seq < first_seq))?;
    Ok(deletion.and_then(|deletion| deletion.head).unwrap_or(Head::START))
}

#[derive(Default)]
struct Walk {
    head: Head,
    records: u64,
    trusting: Option<u64>,
    anchors: Vec<Head>,
    file: String,
    torn_bytes: usize,
    found: Option<Break>,
    scratch: Vec<u8>,
}

impl Walk {
    /// A record that seems removed may yet turn up later.
    fn is_settled(&self) -> bool {
        self.found.as_ref().is_some_and(|found| found.fault != Fault::Removed)
    }

    fn segment(&mut self, folder: &Path, segment: &Segment, is_last: bool) -> io::Result<()> {
        self.file = segment.name();
        let source = Source::open(folder, segment)?;
        let (mut rebuilt, mut numbers) = (Index::default(), KeyNumbers::default());
        let mut tail = source.tail.clone();
        let mut count = 0;
        for (number, block) in source.index.blocks.iter().enumerate() {
            let text = source.block(number)?;
            for line in whole_lines(&text) {
                self.line(line, segment.first_seq, count);
                count += 1;
            }
            tail.extend(text.rsplit(|byte| *byte == b'\n').next().unwrap_or_default());
            if source.segment.compressed {
                rebuilt.add(&text, (block.end - source.index.start_of(number).0) as usize, &mut numbers);
            }
        }
        if is_last && !self.head.is_followed_by_unended(&tail) {
            self.torn_bytes = tail.len();
        } else if !tail.is_empty() && self.trusting.is_none() {
            self.fail(Fault::Edited, Some(count + 1));
        }
        // A false index would hide sound records from queries.
        if source.segment.compressed && !(rebuilt == source.index && archive::matches_digest(&source.file)?) {
            self.fail_at(segment.first_seq, Fault::Damaged, None);
        }
        Ok(())
    }

    fn line(&mut self, line: &[u8], first_seq: u64, row: u64) {
        let claimed = Head::of_line(line);
        let expected = self.head.seq + 1;
        if let Some(found) = &mut self.found {
            if found.fault == Fault::Removed && claimed.is_some_and(|claimed| claimed.seq == found.seq) {
                found.fault = Fault::Reordered;
            }
        } else if let Some(trusted) = self.trusting {
            if let Some(claimed) = claimed.filter(|claimed| claimed.seq >= trusted) {
                (self.head, self.trusting) = (claimed, None);
                self.check_anchors();
            }
        } else if let Some(claimed) = claimed
            .filter(|claimed| claimed.seq == expected && self.head.is_followed_by(line, &mut self.scratch))
        {
            if row == 0 && first_seq != expected {
                self.fail(Fault::Damaged, None);
            }
            self.head = claimed;
            self.records += 1;
            self.check_anchors();
        } else {
            let fault = match claimed.map(|claimed| claimed.seq.cmp(&expected)) {
                _ if self.head.is_followed_by_misnumbered(line) => Fault::Edited,
                Some(std::cmp::Ordering::Greater) => Fault::Removed,
                Some(std::cmp::Ordering::Less) => Fault::Reordered,
                _ => Fault::Edited,
            };
            self.fail(fault, Some(row + 1));
        }
    }

    fn check_anchors(&mut self) {
        if self.anchors.iter().any(|anchor| anchor.seq == self.head.seq && *anchor != self.head) {
            self.fail_at(self.head.seq, Fault::Rewritten, None);
        }
    }

    fn fail(&mut self, fault: Fault, line: Option<u64>) {
        self.fail_at(self.head.seq + 1, fault, line);
    }

    fn fail_at(&mut self, seq: u64, fault: Fault, line: Option<u64>) {
        self.found.get_or_insert_with(|| Break { seq, fault, file: self.file.clone(), line });
    }
}
