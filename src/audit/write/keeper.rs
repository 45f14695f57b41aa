//! Closed files: compression, then retention. Nothing is deleted before a record says what it held.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use jiff::Timestamp;
use tokio::sync::oneshot;

use super::Shared;
use super::chore::{Alarm, Chore};
use crate::audit::format::archive;
use crate::audit::format::folder::{self, Segment};
use crate::audit::retention::{Deletion, Limit, RETENTION};
use crate::audit::{Reader, Record, Settings};

struct Keeper {
    shared: Arc<Shared>,
    folder: PathBuf,
    settings: Settings,
}

pub(super) fn start(
    shared: Arc<Shared>,
    folder: &Path,
    settings: &Settings,
    alarm: Alarm,
) -> io::Result<Chore> {
    let keeper = Keeper { shared, folder: folder.to_owned(), settings: settings.clone() };
    Chore::start("audit-keeper", Duration::from_secs(60), alarm, move || {
        // Retention runs even if compression fails, since that may be for want of space.
        for error in [keeper.compress(), keeper.retain(Timestamp::now())].into_iter().filter_map(Result::err)
        {
            tracing::error!("cannot tidy the audit log in {}: {error:#}", keeper.folder.display());
        }
    })
}

impl Keeper {
    fn compress(&self) -> anyhow::Result<()> {
        let mut closed = folder::segments(&self.folder)?;
        closed.pop();
        for segment in closed.iter().filter(|segment| !segment.compressed) {
            let outline = archive::compress(&self.folder, segment).with_context(|| segment.name())?;
            if let Some(head) = outline.last {
                tracing::info!("audit log: closed {} at head {head}", segment.name());
            }
        }
        Ok(())
    }

    fn retain(&self, now: Timestamp) -> anyhow::Result<()> {
        let mut sized = Vec::new();
        for segment in folder::segments(&self.folder)? {
            sized.push((fs::metadata(segment.path(&self.folder))?.len(), segment));
        }
        let mut total: u64 = sized.iter().map(|(len, _)| len).sum();
        self.shared.metrics.bytes.set(total);
        sized.pop();
        // Files that wait for compression will soon be far smaller, and must not push others out.
        total -= sized.iter().filter(|(_, segment)| !segment.compressed).map(|(len, _)| len).sum::<u64>();
        let expiry = i128::from(now.as_millisecond()) - self.settings.max_age.0.as_millis();
        for (len, segment) in sized.iter().take_while(|(_, segment)| segment.compressed) {
            let outline = archive::outline(&File::open(segment.path(&self.folder))?).ok();
            let expired = outline.is_some_and(|outline| i128::from(outline.times.1) < expiry);
            if !expired && total <= self.settings.max_size.0 {
                break;
            }
            let held = Reader::new(&self.folder).summary_of(segment)?;
            let limit = if expired { Limit::MaxAge } else { Limit::MaxSize };
            let before = Deletion::latest(&self.folder, |_| true)?;
            let deletion = Deletion::new(limit, outline.and_then(|outline| outline.last), &held, before);
            self.commit(&Record::system(now, RETENTION, &segment.name(), serde_json::to_value(deletion)?))?;
            self.delete(segment)?;
            total -= len;
            self.shared.metrics.bytes.sub(*len);
            if !expired && held.counts.deny > 0 {
                self.shared.metrics.evicted_denials.inc_by(held.counts.deny);
                tracing::warn!(
                    "the audit log outgrew audit.max_size: {} denials were deleted before audit.max_age; \
                     `repogate audit --action {RETENTION} --format json` says whose",
                    held.counts.deny
                );
            }
        }
        Ok(())
    }

    fn commit(&self, record: &Record<'_>) -> anyhow::Result<()> {
        // A record queued now would be written on recovery, and speak of a file that is still there.
        self.shared.health()?;
        let (receipt, written) = oneshot::channel();
        self.shared.enqueue(record, Some(receipt))?;
        Ok(written.blocking_recv()??)
    }

    /// One at a time, so that a loss of power cannot leave a gap between files.
    fn delete(&self, segment: &Segment) -> io::Result<()> {
        fs::remove_file(segment.path(&self.folder))?;
        folder::sync(&self.folder)
    }
}
