//! The threads that serve the proxy port.

use std::cell::RefCell;
use std::time::Instant;

use tokio::runtime::{Builder, Runtime};

use super::pace::Pace;
use crate::upstream::take_bytes_read;

thread_local! {
    static PACE: RefCell<Pace> = RefCell::new(Pace::new(Instant::now()));
}

pub fn runtime() -> std::io::Result<Runtime> {
    // On one core, a scheduler that can hand work between threads only costs.
    let is_alone = std::thread::available_parallelism()?.get() == 1;
    if is_alone { Builder::new_current_thread() } else { Builder::new_multi_thread() }
        .thread_name("proxy")
        .enable_all()
        .on_thread_unpark(|| PACE.with_borrow_mut(|pace| pace.wake(Instant::now())))
        .on_thread_park(|| {
            PACE.with_borrow_mut(|pace| pace.count_bytes(take_bytes_read()));
            if let Some(nap) = PACE.with_borrow_mut(|pace| pace.nap(Instant::now())) {
                std::thread::sleep(nap);
            }
        })
        .build()
}

pub fn count_request() {
    PACE.with_borrow_mut(Pace::count_request);
}
