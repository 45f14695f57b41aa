//! Keeps our own calls back while GitHub has told us to wait.

use bytes::Bytes;
use http::Response;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use super::Error;

const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(1);

#[derive(Default)]
pub struct RateLimit {
    until: Mutex<Option<Timestamp>>,
}

impl RateLimit {
    pub fn check(&self, now: Timestamp) -> Result<(), Error> {
        let waiting =
            self.until.lock().filter(|until| now < *until && until.duration_since(now) <= LONGEST_WAIT);
        waiting.map_or(Ok(()), |until| Err(Error::RateLimited { until }))
    }

    /// Fails if the answer is itself a refusal. GraphQL refuses with status 200.
    pub fn observe(&self, response: &Response<Bytes>, now: Timestamp) -> Result<(), Error> {
        let number = |name| response.headers().get(name)?.to_str().ok()?.parse::<i64>().ok();
        let says = |words: &str| {
            response.body().len() < 4096 && memchr::memmem::find(response.body(), words.as_bytes()).is_some()
        };
        let reset = number("x-ratelimit-reset")
            .filter(|_| number("x-ratelimit-remaining") == Some(0))
            .map(|reset| reset.saturating_sub(now.as_second()));
        let told = number("retry-after").or(reset);
        let is_refusal = match response.status().as_u16() {
            429 => true,
            403 => told.is_some() || says("rate limit"),
            _ => says("\"type\":\"RATE_LIMIT") || says("\"type\": \"RATE_LIMIT"),
        };
        if is_refusal || reset.is_some() {
            let wait = SignedDuration::from_secs(told.unwrap_or(60).max(1)).min(LONGEST_WAIT);
            *self.until.lock() = now.checked_add(wait).ok();
        }
        if is_refusal { self.check(now) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_good_answer_passes_and_the_next_call_waits() {
        let (limit, at) = (RateLimit::default(), |second| Timestamp::from_second(second).unwrap());
        let last = Response::builder().header("x-ratelimit-remaining", 0).header("x-ratelimit-reset", 100);
        assert!(limit.observe(&last.body(Bytes::new()).unwrap(), at(10)).is_ok());
        assert!(limit.check(at(99)).is_err() && limit.check(at(100)).is_ok());
    }
}
