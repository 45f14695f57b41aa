//! When a thread that has run out of work should nap before it looks for more.
//!
//! A busy thread that is woken for every packet spends much of its time waking, and on cold caches.
//! After a nap it finds a batch. So it watches its load, and then tries a spell of naps, which ends as
//! soon as clients turn out to be waiting for it.

use std::time::{Duration, Instant};

const BUSY_PERCENT: u32 = 50;
/// A transfer counts as one request for every so many bytes.
const BYTES_PER_REQUEST: f32 = 262_144.0;
/// A nap is as long as this many requests take.
const REQUESTS_PER_NAP: u32 = 3;
/// A request that takes longer than this is a batch in itself.
const LONGEST_NAP: Duration = Duration::from_micros(600);
/// After work as long as this many naps, there is nothing to gain.
const FULL_BATCH: u32 = 5;
const SHORTEST_WATCH: Duration = Duration::from_millis(25);
const LONGEST_WATCH: Duration = Duration::from_secs(3);
/// More clients may have come since the watch, and only a new one shows what they would ask.
const LONGEST_SPELL: Duration = Duration::from_secs(2);
/// The share of the watched rate of requests that a spell must keep up.
const KEPT_RATE: f32 = 0.9;
/// By how many requests it may fall behind that.
const SLACK: f32 = 32.0;

pub struct Pace {
    woke: Instant,
    /// When this watch or spell began.
    began: Instant,
    /// Doubles whenever naps soon hold clients up, so that they are seldom tried on those clients.
    watch_length: Duration,
    phase: Phase,
}

enum Phase {
    /// No naps, to see the load as it is.
    Watch { worked: Duration, requests: f32 },
    /// `credit` gains one for each request, and loses `rate` each second.
    Spell { nap: Duration, rate: f32, credit: f32, charged: Instant },
}

const NEW_WATCH: Phase = Phase::Watch { worked: Duration::ZERO, requests: 0.0 };

impl Pace {
    pub fn new(now: Instant) -> Self {
        Self { woke: now, began: now, watch_length: SHORTEST_WATCH, phase: NEW_WATCH }
    }

    pub fn wake(&mut self, now: Instant) {
        self.woke = now;
    }

    pub fn count_request(&mut self) {
        self.count(1.0);
    }

    pub fn count_bytes(&mut self, bytes: usize) {
        self.count(bytes as f32 / BYTES_PER_REQUEST);
    }

    fn count(&mut self, requests: f32) {
        let (Phase::Watch { requests: sum, .. } | Phase::Spell { credit: sum, .. }) = &mut self.phase;
        *sum += requests;
    }

    /// Asked whenever the thread runs out of work.
    pub fn nap(&mut self, now: Instant) -> Option<Duration> {
        let (batch, lasted) = (now - self.woke, now - self.began);
        match &mut self.phase {
            Phase::Watch { worked, requests } => {
                *worked += batch;
                if lasted >= self.watch_length {
                    self.phase = spell(*worked, *requests, lasted, now).unwrap_or(NEW_WATCH);
                    self.began = now;
                }
            }
            Phase::Spell { nap, rate, credit, charged } => {
                *credit = SLACK.min(*credit - *rate * (now - *charged).as_secs_f32());
                *charged = now;
                if *credit >= 0.0 && lasted < LONGEST_SPELL {
                    return (batch < *nap * FULL_BATCH).then_some(*nap);
                }
                let failed_soon = lasted < LONGEST_SPELL.min(self.watch_length * 4);
                self.watch_length =
                    if failed_soon { LONGEST_WATCH.min(self.watch_length * 2) } else { SHORTEST_WATCH };
                (self.phase, self.began) = (NEW_WATCH, now);
            }
        }
        None
    }
}

/// What follows a watch, if naps are worth trying.
fn spell(worked: Duration, requests: f32, lasted: Duration, now: Instant) -> Option<Phase> {
    let cost = worked.checked_div(requests as u32)?;
    (worked * 100 >= lasted * BUSY_PERCENT && cost <= LONGEST_NAP).then(|| Phase::Spell {
        nap: LONGEST_NAP.min(cost * REQUESTS_PER_NAP),
        rate: KEPT_RATE * requests / lasted.as_secs_f32(),
        credit: SLACK,
        charged: now,
    })
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    const MICROSECOND: Duration = Duration::from_micros(1);

    /// A thread on a simulated clock.
    struct Thread {
        pace: Pace,
        now: Instant,
    }

    #[derive(Debug, Default)]
    struct Outcome {
        requests: u32,
        wakes: u32,
        naps: u32,
        longest_nap: Duration,
    }

    impl Thread {
        fn new() -> Self {
            let now = Instant::now();
            Self { pace: Pace::new(now), now }
        }

        /// Ten seconds of clients that each ask again `pause` microseconds after an answer, which takes `cost`.
        fn serve(&mut self, clients: u32, pause: u32, cost: u32) -> Outcome {
            let (pause, cost) = (MICROSECOND * pause, MICROSECOND * cost);
            let mut due: VecDeque<_> =
                (0..clients).map(|n| self.now + (pause + cost) * n / clients).collect();
            let (end, mut outcome) = (self.now + Duration::from_secs(10), Outcome::default());
            while self.now < end {
                self.now = self.now.max(due[0]);
                self.pace.wake(self.now);
                outcome.wakes += 1;
                while due[0] <= self.now && self.now < end {
                    self.pace.count_request();
                    outcome.requests += 1;
                    self.now += cost;
                    due.pop_front();
                    due.push_back(self.now + pause);
                }
                if let Some(nap) = self.pace.nap(self.now) {
                    self.now += nap;
                    outcome.naps += 1;
                    outcome.longest_nap = outcome.longest_nap.max(nap);
                }
            }
            outcome
        }
    }

    #[test]
    fn a_light_load_is_served_at_once() {
        assert_eq!(Thread::new().serve(45, 4_950, 50).naps, 0);
    }

    #[test]
    fn many_clients_are_served_in_batches_and_nearly_as_fast() {
        let outcome = Thread::new().serve(120, 9_950, 50);
        assert_eq!(outcome.longest_nap, MICROSECOND * 150);
        assert!(outcome.requests > 3 * outcome.wakes, "{outcome:?}");
        assert!(outcome.requests > 120_000 * 98 / 100, "{outcome:?}");
    }

    #[test]
    fn few_clients_who_would_wait_for_a_nap_seldom_meet_one() {
        let outcome = Thread::new().serve(1, 30, 50);
        assert!(outcome.requests > 125_000 * 99 / 100, "{outcome:?}");
    }

    #[test]
    fn batching_comes_back_when_many_clients_follow_few() {
        let mut thread = Thread::new();
        thread.serve(1, 30, 50);
        let outcome = thread.serve(120, 9_950, 50);
        assert!(outcome.requests > 2 * outcome.wakes, "{outcome:?}");
    }

    #[test]
    fn naps_end_when_the_load_falls() {
        let mut thread = Thread::new();
        thread.serve(120, 9_950, 50);
        assert!(thread.serve(1, 9_950, 50).naps <= 1);
    }

    #[test]
    fn costly_requests_get_a_bounded_nap_or_none() {
        assert_eq!(Thread::new().serve(150, 99_600, 400).longest_nap, LONGEST_NAP);
        assert_eq!(Thread::new().serve(100, 99_300, 700).naps, 0);
    }

    #[test]
    fn no_nap_follows_a_full_batch() {
        let mut thread = Thread::new();
        thread.serve(120, 9_950, 50);
        let mut nap_after = |requests| {
            thread.pace.wake(thread.now);
            (0..requests).for_each(|_| thread.pace.count_request());
            thread.now += MICROSECOND * 50 * requests;
            thread.pace.nap(thread.now).is_some()
        };
        assert_eq!([nap_after(14), nap_after(15), nap_after(14)], [true, false, true]);
    }

    #[test]
    fn a_transfer_is_paced_by_its_bytes_and_other_work_not_at_all() {
        let first_nap = |bytes| {
            let Thread { mut pace, mut now } = Thread::new();
            (0..10_000).find_map(|_| {
                pace.wake(now);
                pace.count_bytes(bytes);
                now += MICROSECOND * 25;
                pace.nap(now)
            })
        };
        assert_eq!([first_nap(64 << 10), first_nap(0)], [Some(MICROSECOND * 300), None]);
    }
}
