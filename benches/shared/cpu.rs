//! A running process's CPU time, to the nanosecond, and the middle of its samples.

use anyhow::{Result, ensure};

pub fn cpu_seconds(process: u32) -> Result<f64> {
    let mut nanoseconds = 0.0;
    for thread in std::fs::read_dir(format!("/proc/{process}/task"))? {
        // A thread that has just ended has no file.
        let counters = std::fs::read_to_string(thread?.path().join("schedstat")).unwrap_or_default();
        nanoseconds += counters.split_whitespace().next().map_or(Ok(0.0), str::parse)?;
    }
    ensure!(nanoseconds > 0.0, "this kernel keeps no scheduler statistics");
    Ok(nanoseconds / 1e9)
}

pub fn median(samples: impl Iterator<Item = f64>) -> f64 {
    let mut sorted: Vec<_> = samples.collect();
    sorted.sort_by(f64::total_cmp);
    sorted.get(sorted.len() / 2).copied().unwrap_or(f64::NAN)
}
