//! LFS batch answers, which say where each object is stored.

use http::Method;
use serde_json::Value;

use super::{Screened, Unfit};

/// One transfer that the answer offers.
#[derive(Debug)]
pub struct LfsLink {
    pub method: Method,
    pub url: String,
    /// What the answer told the client to send.
    pub headers: Vec<(String, String)>,
    pub seconds: Option<u64>,
}

/// Gives the links, and keeps their `Authorization` from the client: the proxy sends it instead.
pub fn lfs_batch(body: &[u8]) -> Result<(Screened, Vec<LfsLink>), Unfit> {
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
        let seconds = action.get("expires_in").and_then(Value::as_u64).filter(|seconds| *seconds > 0);
        links.extend(action.get("href").and_then(Value::as_str).map(|url| LfsLink {
            method,
            url: url.to_owned(),
            headers,
            seconds,
        }));
    }
    Ok((Screened { body: Some(answer.to_string().into_bytes()), removed: 0 }, links))
}
