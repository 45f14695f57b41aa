//! LFS batch answers, which say where each object is stored.

use http::Method;
use jiff::Timestamp;
use serde_json::Value;

use super::{Screened, Unfit};

const LONGEST_LIFE_S: i64 = 3600;

/// One transfer that the answer offers.
#[derive(Debug)]
pub struct LfsLink {
    pub method: Method,
    pub url: String,
    /// What the answer told the client to send.
    pub headers: Vec<(String, String)>,
    pub seconds: u64,
}

/// Gives the links, and keeps their `Authorization` from the client: the proxy sends it instead.
pub fn lfs_batch(body: &[u8], now: Timestamp) -> Result<(Screened, Vec<LfsLink>), Unfit> {
    let mut answer: Value = serde_json::from_slice(body).map_err(|_| Unfit::Garbled)?;
    let mut links = Vec::new();
    let objects = answer.get_mut("objects").and_then(Value::as_array_mut).into_iter().flatten();
    for (name, action) in objects.filter_map(|object| object.get_mut("actions")?.as_object_mut()).flatten() {
        let mut headers = Vec::new();
        for (header, value) in action.get_mut("header").and_then(Value::as_object_mut).into_iter().flatten() {
            headers.extend(value.as_str().map(|text| (header.clone(), text.to_owned())));
            if header.eq_ignore_ascii_case("authorization") {
                *value = "RemoteAuth held-by-repogate".into();
            }
        }
        let method = match name.as_str() {
            "download" => Method::GET,
            "upload" => Method::PUT,
            "verify" => Method::POST,
            _ => continue,
        };
        let stated = stated_life(action, now);
        let seconds = stated.unwrap_or(LONGEST_LIFE_S).clamp(0, LONGEST_LIFE_S).unsigned_abs();
        // git-lfs asks anew only for a link that it believes expired.
        if let Some(action) =
            action.as_object_mut().filter(|_| stated.is_none_or(|life| life > LONGEST_LIFE_S))
        {
            action.insert("expires_in".into(), seconds.into());
        }
        links.extend(action.get("href").and_then(Value::as_str).map(|url| LfsLink {
            method,
            url: url.to_owned(),
            headers,
            seconds,
        }));
    }
    Ok((Screened { body: Some(answer.to_string().into_bytes()), removed: 0 }, links))
}

/// As git-lfs reads it: `expires_in` counts first, unless it is zero.
fn stated_life(action: &Value, now: Timestamp) -> Option<i64> {
    action.get("expires_in").and_then(Value::as_i64).filter(|seconds| *seconds != 0).or_else(|| {
        let end: Timestamp = action.get("expires_at")?.as_str()?.parse().ok()?;
        // Servers in Go write the year 1 for no time.
        (end > Timestamp::UNIX_EPOCH).then(|| end.as_second() - now.as_second())
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_link_is_open_for_as_long_as_the_client_believes() {
        for (mut action, seconds, told) in [
            (json!({"expires_in": 900, "expires_at": "2030-01-01T00:01:00Z"}), 900, json!(900)),
            (json!({"expires_in": 0, "expires_at": "2030-01-01T00:01:00Z"}), 60, json!(0)),
            (json!({"expires_in": -5}), 0, json!(-5)),
            (json!({"expires_in": 21_600}), 3600, json!(3600)),
            (json!({"expires_at": "2030-01-02T00:00:00Z"}), 3600, json!(3600)),
            (json!({"expires_at": "0001-01-01T00:00:00Z"}), 3600, json!(3600)),
            (json!({}), 3600, json!(3600)),
        ] {
            action["href"] = "https://storage.test/a".into();
            let batch = json!({"objects": [{"actions": {"download": action}}]}).to_string();
            let (screened, links) =
                lfs_batch(batch.as_bytes(), "2030-01-01T00:00:00Z".parse().unwrap()).unwrap();
            let answer: Value = serde_json::from_slice(&screened.body.unwrap()).unwrap();
            let shown = &answer["objects"][0]["actions"]["download"]["expires_in"];
            assert_eq!((links[0].seconds, shown), (seconds, &told), "{batch}");
        }
    }
}
