//! Takes out of an answer whatever the agent may not read. No I/O.
//!
//! Answers are edited, never printed again, so what stays is GitHub's own bytes.

mod graphql;
mod lfs;
mod rest;
mod sieve;

pub use graphql::graphql;
pub use lfs::{LfsLink, lfs_batch};
pub use rest::{identity, rest};

#[derive(Debug, Default, PartialEq)]
pub struct Screened {
    /// The new body, if anything changed.
    pub body: Option<Vec<u8>>,
    /// How many objects were taken out.
    pub removed: u64,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unfit {
    #[error("GitHub's answer is not the JSON that it should be, so it could not be screened")]
    Garbled,
    #[error("the answer as a whole belongs to a repository outside this agent's scope")]
    Foreign,
}

/// The URL, or else the id, of what a write's answer is about.
pub fn created(body: &[u8]) -> Option<String> {
    let mut level = vec![serde_json::from_slice::<serde_json::Value>(body).ok()?];
    while !level.is_empty() {
        let named = |key| level.iter().find_map(|value| value.get(key)?.as_str());
        if let Some(found) = ["html_url", "url", "id", "oid"].into_iter().find_map(named) {
            return found.split('?').next().map(String::from);
        }
        let fields = |value| {
            if let serde_json::Value::Object(fields) = value { Some(fields.into_values()) } else { None }
        };
        level = level.into_iter().filter_map(fields).flatten().collect();
    }
    None
}
