//! Writing. Callers encode records into a queue; one thread chains them and puts them on disk.

mod chore;
mod current;
mod echo;
mod keeper;
mod metrics;
mod resume;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Context;
use jiff::Timestamp;
use parking_lot::{Condvar, Mutex};
use tokio::sync::{Notify, oneshot};

use self::chore::{Bell, Chore};
use super::format::line;
use super::{Head, Id, Kind, Record, Settings};

/// The writer is woken early for this many queued bytes.
const BATCH: usize = 256 << 10;
/// New requests wait while this many are queued.
const MAX_BACKLOG: usize = 8 << 20;

/// The cause is for operators: it may name a path.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the audit log cannot be written: {0}")]
pub struct Unwritable(Arc<str>);

impl Unwritable {
    fn closed() -> Self {
        Self("it is closed".into())
    }
}

type Receipt = oneshot::Sender<Result<(), Unwritable>>;

pub struct Log {
    folder: PathBuf,
    shared: Arc<Shared>,
    threads: Mutex<Option<Threads>>,
}

struct Threads {
    writer: JoinHandle<()>,
    keeper: Chore,
    echo: Option<Chore>,
}

struct Shared {
    queue: Mutex<Queue>,
    wake_writer: Condvar,
    /// Set while the queue has a fault or is over its bound, so that `ready` seldom takes the lock.
    held_up: AtomicBool,
    progress: Notify,
    durable: Mutex<Head>,
    wake_keeper: Bell,
    metrics: metrics::Metrics,
}

#[derive(Default)]
struct Queue {
    /// Lines without their place in the chain.
    bodies: Vec<u8>,
    receipts: Vec<Receipt>,
    fault: Option<Unwritable>,
    closing: bool,
}

impl Log {
    /// Makes `folder` if need be, and takes up the chain where it ends. A second writer is refused.
    pub fn open(folder: &Path, settings: &Settings) -> anyhow::Result<Self> {
        let (current, notice) = current::Current::resume(folder, Timestamp::now())
            .with_context(|| format!("cannot open the audit log in {}", folder.display()))?;
        let (wake_keeper, keeper_alarm) = chore::bell();
        let shared = Arc::new(Shared {
            queue: Mutex::default(),
            wake_writer: Condvar::new(),
            held_up: AtomicBool::new(false),
            progress: Notify::new(),
            durable: Mutex::new(current.durable()),
            wake_keeper,
            metrics: metrics::Metrics::new(current.durable())?,
        });
        if let Some(notice) = notice {
            shared.enqueue(&notice, None)?;
        }
        let echo = settings.stdout.then(|| echo::start(folder, current.durable())).transpose()?;
        let keeper = keeper::start(shared.clone(), folder, settings, keeper_alarm)?;
        let writer = writer::Writer::new(shared.clone(), current, settings.clone());
        let writer = std::thread::Builder::new().name("audit-writer".into()).spawn(|| writer.run())?;
        Ok(Self {
            folder: folder.to_owned(),
            shared,
            threads: Mutex::new(Some(Threads { writer, keeper, echo })),
        })
    }

    pub fn next_id(&self, now: Timestamp) -> Id {
        Id::new(now)
    }

    /// Queues a record, which is in the file within a twentieth of a second. Even on an error it is
    /// kept, and written when the log recovers; so a request that `ready` refused is not to be recorded.
    pub fn append(&self, record: &Record<'_>) -> Result<(), Unwritable> {
        self.shared.enqueue(record, None)
    }

    /// Queues a record at once, as `append` does. The future ends when it is on disk. A request's
    /// record is not kept if the log was already known to be unwritable.
    pub fn commit(&self, record: &Record<'_>) -> impl Future<Output = Result<(), Unwritable>> + use<> {
        let (receipt, written) = oneshot::channel();
        let queued = self.shared.enqueue(record, Some(receipt));
        async move {
            queued?;
            written.await.unwrap_or_else(|_| Err(Unwritable::closed()))
        }
    }

    /// Whether a new request may start. Waits while the writer is behind.
    pub async fn ready(&self) -> Result<(), Unwritable> {
        while self.shared.held_up.load(Ordering::Relaxed) {
            let progress = self.shared.progress.notified();
            self.health()?;
            if self.shared.held_up.load(Ordering::Relaxed) {
                progress.await;
            }
        }
        Ok(())
    }

    /// [`Log::ready`] without the wait, for a readiness probe.
    pub fn health(&self) -> Result<(), Unwritable> {
        self.shared.health()
    }

    /// The last record that is on disk.
    pub fn head(&self) -> Head {
        *self.shared.durable.lock()
    }

    pub fn register_metrics(&self, registry: &prometheus::Registry) -> prometheus::Result<()> {
        self.shared.metrics.register(registry)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Puts all that is queued on disk and gives up the folder. Blocks.
    pub fn close(&self) {
        let mut threads = self.threads.lock();
        let Some(Threads { writer, keeper, echo }) = threads.take() else { return };
        keeper.finish(Duration::MAX);
        self.shared.queue.lock().closing = true;
        self.shared.wake_writer.notify_one();
        let _ = writer.join();
        if let Some(echo) = echo {
            // Whoever reads standard output may have stopped.
            echo.finish(Duration::from_secs(2));
        }
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.close();
    }
}

impl Shared {
    fn health(&self) -> Result<(), Unwritable> {
        self.queue.lock().fault.clone().map_or(Ok(()), Err)
    }

    fn enqueue(&self, record: &Record<'_>, receipt: Option<Receipt>) -> Result<(), Unwritable> {
        let mut queue = self.queue.lock();
        if queue.closing {
            return Err(Unwritable::closed());
        }
        // That request gets a 503 and has no effect. Were it kept, any client could fill the memory.
        if let (Some(fault), Some(_), Kind::Request) = (&queue.fault, &receipt, record.kind) {
            return Err(fault.clone());
        }
        let before = queue.bodies.len();
        line::encode(record, &mut queue.bodies);
        queue.bodies.push(b'\n');
        if let Some(fault) = &queue.fault {
            return Err(fault.clone());
        }
        let after = queue.bodies.len();
        if after > MAX_BACKLOG {
            self.held_up.store(true, Ordering::Relaxed);
        }
        let wake = receipt.is_some() || before == 0 || (before < BATCH && after >= BATCH);
        queue.receipts.extend(receipt);
        drop(queue);
        if wake {
            self.wake_writer.notify_one();
        }
        Ok(())
    }

    /// Tells callers how the last attempt to write went.
    fn report(&self, fault: Option<Unwritable>) {
        let mut queue = self.queue.lock();
        if let Some(fault) = &fault {
            for receipt in queue.receipts.drain(..) {
                let _ = receipt.send(Err(fault.clone()));
            }
        }
        self.held_up.store(fault.is_some() || queue.bodies.len() > MAX_BACKLOG, Ordering::Relaxed);
        queue.fault = fault;
        drop(queue);
        self.progress.notify_waiters();
    }
}
