//! The writer's thread: when to write, when to sync, when to rotate.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::current::Current;
use super::{BATCH, Receipt, Shared, Unwritable};
use crate::audit::Settings;
use crate::audit::format::line::whole_lines;

/// How long a record that nobody waits for is held, so that others can join it. Larger batches show in
/// the latency of requests that share the writer's core.
const LINGER: Duration = Duration::from_millis(10);
const RETRY: Duration = Duration::from_millis(200);
/// Records that nobody waits for are synced after this long, or at this many bytes.
const SYNC_AFTER: Duration = Duration::from_secs(1);
const MAX_UNSYNCED: usize = 4 << 20;

pub(super) struct Writer {
    shared: Arc<Shared>,
    current: Current,
    settings: Settings,
    bodies: Vec<u8>,
    receipts: Vec<Receipt>,
    synced_at: Instant,
    failing: bool,
}

impl Writer {
    pub fn new(shared: Arc<Shared>, current: Current, settings: Settings) -> Self {
        let (bodies, receipts) = Default::default();
        Self { shared, current, settings, bodies, receipts, synced_at: Instant::now(), failing: false }
    }

    pub fn run(mut self) {
        loop {
            let closing = self.take_batch();
            let written = self.write_batch(closing).map_err(|error| Unwritable(error.to_string().into()));
            match &written {
                Err(fault) if closing => tracing::error!("{fault}; its last records are lost"),
                Err(fault) if !self.failing => tracing::error!("{fault}; requests are refused until it can"),
                Ok(()) if self.failing => tracing::info!("the audit log can be written again"),
                _ => {}
            }
            self.failing = written.is_err();
            *self.shared.durable.lock() = self.current.durable();
            self.shared.metrics.head.set(self.current.durable().seq);
            self.shared.metrics.writable.set(written.is_ok().into());
            self.shared.report(if closing { Some(Unwritable::closed()) } else { written.clone().err() });
            for receipt in self.receipts.drain(..) {
                let _ = receipt.send(written.clone());
            }
            if closing {
                return;
            }
        }
    }

    /// Waits until there is reason to write, and says whether this batch is the last.
    fn take_batch(&mut self) -> bool {
        let wake = &self.shared.wake_writer;
        let mut queue = self.shared.queue.lock();
        if !self.failing {
            wake.wait_while_for(&mut queue, |queue| queue.bodies.is_empty() && !queue.closing, SYNC_AFTER);
        }
        wake.wait_while_for(
            &mut queue,
            |queue| {
                queue.receipts.is_empty() && !queue.closing && (self.failing || queue.bodies.len() < BATCH)
            },
            if self.failing { RETRY } else { LINGER },
        );
        self.bodies.clear();
        self.bodies.shrink_to(4 * BATCH);
        std::mem::swap(&mut queue.bodies, &mut self.bodies);
        std::mem::swap(&mut queue.receipts, &mut self.receipts);
        queue.closing
    }

    fn write_batch(&mut self, closing: bool) -> io::Result<()> {
        let now = Timestamp::now();
        whole_lines(&self.bodies).for_each(|body| self.current.push(body));
        self.current.write(now)?;
        let rotate = self.current.is_due(&self.settings, now);
        let awaited = closing || self.failing || !self.receipts.is_empty();
        if awaited
            || rotate
            || self.current.unsynced() > MAX_UNSYNCED
            || self.synced_at.elapsed() > SYNC_AFTER
        {
            self.current.sync()?;
            self.shared.metrics.syncs.inc();
            self.synced_at = Instant::now();
        }
        if rotate {
            self.current.rotate(now)?;
            self.shared.wake_keeper.ring();
        }
        Ok(())
    }
}
