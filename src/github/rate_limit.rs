//! Keeps our own calls back while GitHub has told us to wait.

use bytes::Bytes;
use http::Response;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde_json::Value;

use super::Error;

/// For a refusal that names no time. It doubles with each such refusal in a row, as GitHub asks.
const FIRST_WAIT_SECONDS: i64 = 60;
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(1);
const MAX_REFUSAL_BYTES: usize = 4096;

#[derive(Default)]
pub struct RateLimit(Mutex<State>);

#[derive(Default)]
struct State {
    until: Option<Timestamp>,
    last_guess_seconds: i64,
}

impl RateLimit {
    pub fn check(&self, now: Timestamp) -> Result<(), Error> {
        self.0.lock().check(now)
    }

    /// Fails if the answer is itself a refusal.
    pub fn observe(&self, response: &Response<Bytes>, now: Timestamp) -> Result<(), Error> {
        let number = |name| response.headers().get(name)?.to_str().ok()?.parse::<i64>().ok();
        let reset = number("x-ratelimit-reset")
            .filter(|_| number("x-ratelimit-remaining") == Some(0))
            .map(|reset| reset.saturating_sub(now.as_second()));
        let told = number("retry-after").or(reset);
        let body = || {
            let short = Some(response.body()).filter(|body| body.len() <= MAX_REFUSAL_BYTES);
            short.and_then(|body| serde_json::from_slice::<Value>(body).ok()).unwrap_or_default()
        };
        let is_refusal = match response.status().as_u16() {
            429 => true,
            403 => told.is_some() || tells_of_a_limit(&body()),
            // GraphQL refuses this way.
            200 => body().get("errors").and_then(Value::as_array).into_iter().flatten().any(tells_of_a_limit),
            _ => false,
        };
        let mut state = self.0.lock();
        match told {
            Some(seconds) if is_refusal || reset.is_some() => state.wait(seconds, now),
            // Calls that were already under way do not count as further refusals.
            _ if state.check(now).is_err() => {}
            None if is_refusal => {
                let seconds =
                    (2 * state.last_guess_seconds).clamp(FIRST_WAIT_SECONDS, LONGEST_WAIT.as_secs());
                state.last_guess_seconds = seconds;
                state.wait(seconds, now);
            }
            _ => state.last_guess_seconds = 0,
        }
        if is_refusal { state.check(now) } else { Ok(()) }
    }
}

impl State {
    fn check(&self, now: Timestamp) -> Result<(), Error> {
        let waiting = self.until.filter(|until| now < *until && until.duration_since(now) <= LONGEST_WAIT);
        waiting.map_or(Ok(()), |until| Err(Error::RateLimited { until }))
    }

    fn wait(&mut self, seconds: i64, now: Timestamp) {
        self.until = now.checked_add(SignedDuration::from_secs(seconds.max(1)).min(LONGEST_WAIT)).ok();
    }
}

/// The message of an error in one field can quote an agent's text, and so does not count.
fn tells_of_a_limit(error: &Value) -> bool {
    let text = |key| error.get(key).and_then(Value::as_str).unwrap_or_default();
    text("type").starts_with("RATE_LIMIT")
        || error.get("path").is_none() && text("message").contains("rate limit")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn answer(error: Value) -> Response<Bytes> {
        Response::new(json!({"errors": [error]}).to_string().into())
    }

    #[test]
    fn the_last_good_answer_passes_and_the_next_call_waits() {
        let limit = RateLimit::default();
        let last = Response::builder().header("x-ratelimit-remaining", 0).header("x-ratelimit-reset", 100);
        assert!(limit.observe(&last.body(Bytes::new()).unwrap(), at(10)).is_ok());
        assert!(limit.check(at(99)).is_err() && limit.check(at(100)).is_ok());
    }

    #[test]
    fn a_secondary_limit_with_status_200_doubles_the_wait_until_a_call_passes() {
        let limit = RateLimit::default();
        let refusal = answer(json!({"message": "You have exceeded a secondary rate limit."}));
        let waits_until = |second| match limit.observe(&refusal, at(second)) {
            Err(Error::RateLimited { until }) => until.as_second(),
            other => panic!("{other:?}"),
        };
        assert_eq!([0, 1, 60, 180].map(waits_until), [60, 60, 180, 420]);
        let quoting =
            answer(json!({"type": "NOT_FOUND", "path": ["nodes", 0], "message": "no 'rate limit'"}));
        assert!(limit.observe(&quoting, at(420)).is_ok());
        assert_eq!(waits_until(421), 481);
    }
}
