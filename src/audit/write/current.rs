//! The file being written. Lines stay in memory until they are synced, because after a failed write
//! or sync nothing past the last good sync can be trusted, and all of it is written again.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::json;

use crate::audit::format::folder::{self, HEAD_FILE, Segment};
use crate::audit::format::line::whole_lines;
use crate::audit::{Head, Record, Settings};

pub(super) struct Current {
    folder: PathBuf,
    head_file: Named,
    file: Named,
    started: Timestamp,
    /// The file's length and last record as of the last sync.
    synced_len: u64,
    durable: Head,
    /// The lines since then, the last of them, and how many of their bytes the file has.
    unsynced: Vec<u8>,
    head: Head,
    written: usize,
    failed: bool,
    scratch: Vec<u8>,
}

/// An open file that can tell whether it still goes by its name.
struct Named {
    file: File,
    path: PathBuf,
}

impl Named {
    fn open(path: PathBuf) -> io::Result<Self> {
        Ok(Self { file: folder::open_to_write(&path)?, path })
    }

    /// Its length, unless it was deleted, moved or replaced.
    fn len_in_place(&self) -> Option<u64> {
        let (open, named) = (self.file.metadata().ok()?, fs::metadata(&self.path).ok()?);
        (open.ino() == named.ino()).then_some(open.len())
    }
}

impl Current {
    /// Also gives a record of what had to be mended.
    pub fn resume(folder: &Path, now: Timestamp) -> anyhow::Result<(Self, Option<Record<'static>>)> {
        let head_file = lock(folder)?;
        let noted = fs::read_to_string(&head_file.path).ok().and_then(|text| text.parse().ok());
        let noted = noted.unwrap_or(Head::START);
        let last = folder::segments(folder)?.pop().unwrap_or(Segment::plain(1));
        let file = Named::open(last.path(folder))?;
        let text = fs::read(&file.path)?;
        let whole = memchr::memrchr(b'\n', &text).map_or(0, |end| end + 1);
        let head = whole_lines(&text).last().and_then(Head::of_line).unwrap_or(noted);
        file.file.set_len(whole as u64)?;
        let torn = text.len() - whole;
        let notice = (torn > 0).then(|| Record::system(now, "log.recover", "", json!({"torn_bytes": torn})));
        let current = Self {
            folder: folder.to_owned(),
            head_file,
            file,
            started: now,
            synced_len: whole as u64,
            durable: head,
            unsynced: Vec::new(),
            head,
            written: 0,
            failed: false,
            scratch: Vec::new(),
        };
        folder::sync(folder)?;
        Ok((current, notice))
    }

    pub fn durable(&self) -> Head {
        self.durable
    }

    pub fn unsynced(&self) -> usize {
        self.unsynced.len()
    }

    pub fn push(&mut self, body: &[u8]) {
        self.head.seal(body, &mut self.unsynced, &mut self.scratch);
    }

    pub fn write(&mut self, now: Timestamp) -> io::Result<()> {
        if self.head_file.len_in_place().is_none() {
            self.head_file = lock(&self.folder)?;
        }
        let failed = std::mem::replace(&mut self.failed, true);
        if failed {
            self.written = 0;
        }
        match self.file.len_in_place() {
            Some(len) if failed && len >= self.synced_len => self.file.file.set_len(self.synced_len)?,
            Some(len) if len == self.synced_len + self.written as u64 => {}
            _ => {
                tracing::warn!("something else moved or changed {}", self.file.path.display());
                self.rotate(now)?;
            }
        }
        let fresh = self.unsynced.get(self.written..).unwrap_or_default();
        self.file.file.write_all_at(fresh, self.synced_len + self.written as u64)?;
        self.written = self.unsynced.len();
        self.failed = false;
        Ok(())
    }

    pub fn sync(&mut self) -> io::Result<()> {
        if self.unsynced.is_empty() {
            return Ok(());
        }
        self.file.file.sync_data().inspect_err(|_| self.failed = true)?;
        self.synced_len += self.unsynced.len() as u64;
        self.durable = self.head;
        self.unsynced.clear();
        self.written = 0;
        // Not synced: it may lag behind the log, but is never ahead of it.
        self.head_file.file.write_all_at(format!("{}\n", self.durable).as_bytes(), 0)
    }

    pub fn is_due(&self, settings: &Settings, now: Timestamp) -> bool {
        let len = self.synced_len + self.unsynced.len() as u64;
        len >= settings.rotate_size.0
            || (len > 0 && now.duration_since(self.started) >= settings.rotate_age.0)
    }

    /// Starts a new file after the last synced record.
    pub fn rotate(&mut self, now: Timestamp) -> io::Result<()> {
        let file = Named::open(Segment::plain(self.durable.seq + 1).path(&self.folder))?;
        file.file.set_len(0)?;
        folder::sync(&self.folder)?;
        (self.file, self.started, self.synced_len, self.written) = (file, now, 0, 0);
        Ok(())
    }
}

fn lock(folder: &Path) -> io::Result<Named> {
    DirBuilder::new().recursive(true).mode(0o750).create(folder)?;
    let head_file = Named::open(folder.join(HEAD_FILE))?;
    match head_file.file.try_lock() {
        Ok(()) => Ok(head_file),
        Err(TryLockError::Error(error)) => Err(error),
        Err(TryLockError::WouldBlock) => {
            Err(io::Error::other("another repogate is writing there; give each its own `state_dir`"))
        }
    }
}
