//! A thread that does one job now and then, and once more at the end.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

/// Has the job done early.
#[derive(Clone)]
pub(super) struct Bell(SyncSender<()>);
pub(super) struct Alarm(Bell, Receiver<()>);

pub(super) fn bell() -> (Bell, Alarm) {
    let (sender, receiver) = mpsc::sync_channel(1);
    (Bell(sender.clone()), Alarm(Bell(sender), receiver))
}

impl Bell {
    pub fn ring(&self) {
        let _ = self.0.try_send(());
    }
}

pub(super) struct Chore {
    bell: Bell,
    stopping: Arc<AtomicBool>,
    ended: Receiver<()>,
}

impl Chore {
    pub fn start(
        name: &str,
        every: Duration,
        Alarm(bell, rung): Alarm,
        mut job: impl FnMut() + Send + 'static,
    ) -> io::Result<Self> {
        let stopping = Arc::new(AtomicBool::new(false));
        let (end, ended) = mpsc::channel();
        let chore = Self { bell, stopping: stopping.clone(), ended };
        std::thread::Builder::new().name(name.into()).spawn(move || {
            while !stopping.load(Ordering::SeqCst) {
                job();
                let _ = rung.recv_timeout(every);
            }
            job();
            let _ = end.send(());
        })?;
        Ok(chore)
    }

    pub fn finish(self, patience: Duration) {
        self.stop();
        let _ = self.ended.recv_timeout(patience);
    }

    fn stop(&self) {
        self.stopping.store(true, Ordering::SeqCst);
        self.bell.ring();
    }
}

impl Drop for Chore {
    fn drop(&mut self) {
        self.stop();
    }
}
