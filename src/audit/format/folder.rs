//! The files of the log's folder.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::Head;

/// Holds the last place known to be on disk, and the writer's lock.
pub const HEAD_FILE: &str = "head";

/// One file of records, named after the first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Segment {
    pub first_seq: u64,
    pub compressed: bool,
}

impl Segment {
    pub fn plain(first_seq: u64) -> Self {
        Self { first_seq, compressed: false }
    }

    pub fn archived(&self) -> Self {
        Self { first_seq: self.first_seq, compressed: true }
    }

    pub fn name(&self) -> String {
        format!("{:016}.jsonl{}", self.first_seq, if self.compressed { ".zst" } else { "" })
    }

    pub fn path(&self, folder: &Path) -> PathBuf {
        folder.join(self.name())
    }

    fn of_name(name: &str) -> Option<Self> {
        let first_seq = name.split_once('.')?.0.parse().ok().filter(|seq| (1..1 << 62).contains(seq))?;
        Some(Self { first_seq, compressed: name.ends_with(".zst") }).filter(|segment| segment.name() == name)
    }
}

/// Oldest first. While a segment has both forms, the plain one counts.
pub fn segments(folder: &Path) -> io::Result<Vec<Segment>> {
    let mut segments = Vec::new();
    for entry in fs::read_dir(folder)? {
        segments.extend(entry?.file_name().to_str().and_then(Segment::of_name));
    }
    segments.sort();
    segments.dedup_by_key(|segment| segment.first_seq);
    Ok(segments)
}

/// The place in the head file. It is `None` for a new log, and `InvalidData` if it is not as written.
pub fn noted_head(folder: &Path) -> io::Result<Option<Head>> {
    let read = || match fs::read(folder.join(HEAD_FILE)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        other => other,
    };
    // The writer overwrites it in place, so one read may see half of each.
    let mut text = read()?;
    for _ in 0..10 {
        if std::mem::replace(&mut text, read()?) == text {
            break;
        }
    }
    let head = str::from_utf8(&text).ok().and_then(|text| text.parse().ok());
    match head.filter(|head| head_text(*head).as_bytes() == text) {
        None if !text.is_empty() => Err(super::damaged("it holds no place in the chain")),
        head => Ok(head),
    }
}

pub fn head_text(head: Head) -> String {
    format!("{head}\n")
}

/// Opens or makes a file that only its owner and group can read.
pub fn open_to_write(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).create(true).truncate(false).mode(0o640).open(path)
}

/// Makes a new, renamed or deleted name outlast a loss of power.
pub fn sync(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}
