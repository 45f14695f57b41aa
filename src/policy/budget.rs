//! How much an agent may ask for in a period.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Agent, Denial, Reason};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    /// To GitHub, writes included.
    pub requests: Option<u32>,
    pub writes: Option<u32>,
    #[serde(default = "an_hour")]
    pub period_s: std::num::NonZeroU32,
}

fn an_hour() -> std::num::NonZeroU32 {
    std::num::NonZeroU32::MIN.saturating_add(3599)
}

/// What one agent has used. As on GitHub, a period starts with its first request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Usage {
    pub requests: u32,
    pub writes: u32,
    pub resets_at: Option<Timestamp>,
}

impl Usage {
    /// As it stands at `now`. A period that a clock jump or a reload has left too long ends too.
    pub fn at(self, budget: &Budget, now: Timestamp) -> Self {
        let left = self.resets_at.map(|end| end.duration_since(now));
        if left.is_some_and(|left| left.is_positive() && left <= period(budget)) {
            self
        } else {
            Self::default()
        }
    }

    /// Counts one request, if the agent's share of its budget allows it.
    pub fn spend(
        &mut self,
        agent: &Agent,
        is_write: bool,
        replicas: u32,
        now: Timestamp,
    ) -> Result<(), Denial> {
        let Some(budget) = &agent.budget else { return Ok(()) };
        *self = self.at(budget, now);
        let resets_at = *self.resets_at.get_or_insert(now.checked_add(period(budget)).unwrap_or(now));
        for (what, used, limit) in [
            ("requests", self.requests, budget.requests),
            ("writes", self.writes, budget.writes.filter(|_| is_write)),
        ] {
            if let Some(limit) = limit.filter(|limit| used >= limit.div_ceil(replicas.max(1))) {
                let message = format!(
                    "rate limit exceeded: `agents.{}.budget` allows {limit} {what} in {} seconds; it starts again at {resets_at:.0}",
                    agent.name, budget.period_s
                );
                return Err(Denial {
                    retry_at: Some(resets_at),
                    ..Denial::new(Reason::RateLimited, message).by("budget")
                });
            }
        }
        self.requests = self.requests.saturating_add(1);
        self.writes = self.writes.saturating_add(is_write.into());
        Ok(())
    }
}

fn period(budget: &Budget) -> SignedDuration {
    SignedDuration::from_secs(budget.period_s.get().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_run_out_first_and_all_returns_with_the_next_period() {
        let agent = Agent {
            budget: Some(Budget { requests: Some(3), writes: Some(1), period_s: an_hour() }),
            ..Agent::default()
        };
        let mut usage = Usage::default();
        let mut spend = |is_write, second| {
            usage.spend(&agent, is_write, 1, Timestamp::from_second(second).unwrap()).is_ok()
        };
        let outcomes = [
            spend(true, 0),
            spend(true, 1),
            spend(false, 2),
            spend(false, 3),
            spend(false, 3599),
            spend(true, 3600),
        ];
        assert_eq!(outcomes, [true, false, true, true, false, true]);
    }
}
