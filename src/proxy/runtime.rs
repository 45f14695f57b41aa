//! The threads that serve the proxy port.
//!
//! A nearly busy thread that is woken for every packet spends much of its time waking, and on cold
//! caches. So it naps before it looks for more, and then serves a batch.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Runtime};

const NAP: Duration = Duration::from_micros(100);
/// After this much work at a stretch, there is nothing to gain.
const FULL_BATCH: Duration = Duration::from_micros(500);
const WINDOW: Duration = Duration::from_millis(10);
const BUSY_PERCENT: u32 = 60;

thread_local! {
    static PACE: RefCell<Pace> = RefCell::new(Pace::new(Instant::now()));
}

pub fn runtime() -> std::io::Result<Runtime> {
    // On one core, a scheduler that can hand work between threads only costs.
    let is_alone = std::thread::available_parallelism()?.get() == 1;
    if is_alone { Builder::new_current_thread() } else { Builder::new_multi_thread() }
        .thread_name("proxy")
        .enable_all()
        .on_thread_unpark(|| PACE.with_borrow_mut(|pace| pace.woke = Instant::now()))
        .on_thread_park(|| {
            if PACE.with_borrow_mut(|pace| pace.should_nap(Instant::now())) {
                std::thread::sleep(NAP);
            }
        })
        .build()
}

struct Pace {
    woke: Instant,
    window_began: Instant,
    worked: Duration,
    is_napping: bool,
    /// How many windows pass without naps after the next one in which they leave the thread short of work.
    /// If that keeps happening, its few clients are only waiting for it.
    back_off: u8,
    windows_to_wait: u8,
}

impl Pace {
    fn new(now: Instant) -> Self {
        Self {
            woke: now,
            window_began: now,
            worked: Duration::ZERO,
            is_napping: false,
            back_off: 0,
            windows_to_wait: 0,
        }
    }

    /// Asked whenever the thread runs out of work.
    fn should_nap(&mut self, now: Instant) -> bool {
        let (batch, window) = (now - self.woke, now - self.window_began);
        self.worked += batch;
        if window >= WINDOW {
            let is_busy = self.worked * 100 >= window * BUSY_PERCENT;
            let (back_off, windows_to_wait) = match (self.is_napping, is_busy) {
                (true, true) => (0, 0),
                (true, false) => (self.back_off.saturating_mul(2).max(1), self.back_off),
                (false, _) => (self.back_off, self.windows_to_wait.saturating_sub(1)),
            };
            let is_napping = is_busy && windows_to_wait == 0;
            *self = Self { is_napping, back_off, windows_to_wait, ..Self::new(now) };
        }
        self.is_napping && batch < FULL_BATCH
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In how many of 100,000 turns it naps. Each is a wait, by whether it napped, and then work, in microseconds.
    fn naps(wait: impl Fn(bool) -> u64, work: u64) -> usize {
        let (mut now, mut napped) = (Instant::now(), false);
        let mut pace = Pace::new(now);
        let turn = |_: &_| {
            pace.woke = now + Duration::from_micros(wait(napped));
            now = pace.woke + Duration::from_micros(work);
            napped = pace.should_nap(now);
            napped
        };
        (0..100_000).filter(turn).count()
    }

    #[test]
    fn only_a_busy_thread_with_small_batches_naps() {
        assert_eq!(naps(|_| 50, 200), 99_961);
        assert_eq!(naps(|_| 200, 200), 0);
        assert_eq!(naps(|_| 1, 500), 0);
    }

    #[test]
    fn naps_that_starve_it_are_seldom_repeated() {
        assert!((1..500).contains(&naps(|napped| if napped { 400 } else { 10 }, 200)));
    }
}
