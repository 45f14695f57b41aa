//! The file being written. Lines stay in memory until they are synced, because after a failed write
//! or sync nothing past the last good sync can be trusted, and all of it is written again.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::resume::End;
use crate::audit::format::folder::{self, HEAD_FILE, Segment};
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
    /// Also gives a record of what was found amiss.
    pub fn resume(folder: &Path, now: Timestamp) -> anyhow::Result<(Self, Option<Record<'static>>)> {
        let head_file = lock(folder)?;
        let End { head, segment, len, started, notice } = End::find(folder, now)?;
        let file = Named::open(segment.path(folder))?;
        file.file.set_len(len)?;
        // A killed writer's last lines may not have reached the disk yet.
        file.file.sync_data()?;
        folder::sync(folder)?;
        let text = folder::head_text(head);
        head_file.file.write_all_at(text.as_bytes(), 0)?;
        head_file.file.set_len(text.len() as u64)?;
        let current = Self {
            folder: folder.to_owned(),
            head_file,
            file,
            started,
            synced_len: len,
            durable: head,
            unsynced: Vec::new(),
            head,
            written: 0,
            failed: false,
            scratch: Vec::new(),
        };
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
        } else if self.synced_len == 0 && self.written == 0 {
            // A file's age counts from its first record.
            self.started = now;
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
        self.head_file.file.write_all_at(folder::head_text(self.durable).as_bytes(), 0)
    }

    pub fn is_due(&self, settings: &Settings, now: Timestamp) -> bool {
        settings.file_is_full(self.synced_len + self.unsynced.len() as u64, now.duration_since(self.started))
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

impl Drop for Current {
    /// Closing alone would leave the lock with a child process that has yet to `exec`.
    fn drop(&mut self) {
        let _ = self.head_file.file.unlock();
    }
}

fn lock(folder: &Path) -> io::Result<Named> {
    DirBuilder::new().recursive(true).mode(0o750).create(folder).map_err(|error| {
        io::Error::new(error.kind(), format!("cannot make the folder {}: {error}", folder.display()))
    })?;
    let head_file = Named::open(folder.join(HEAD_FILE))?;
    match head_file.file.try_lock() {
        Ok(()) => Ok(head_file),
        Err(TryLockError::Error(error)) => Err(error),
        Err(TryLockError::WouldBlock) => {
            Err(io::Error::other("another repogate is writing there; give each its own `state_dir`"))
        }
    }
}
