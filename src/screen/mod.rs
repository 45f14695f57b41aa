//! Takes out of an answer whatever the agent may not read. No I/O.
//!
//! Answers are edited, never printed again, so what stays is GitHub's own bytes.

mod graphql;
mod lfs;
mod rest;
mod sieve;

use std::collections::BTreeMap;

use serde_json::value::RawValue;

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
    // GraphQL has it under the data, the mutation, an edge and its node.
    const MAX_DEPTH: usize = 6;
    let mut texts = vec![str::from_utf8(body).ok()?];
    for _ in 0..MAX_DEPTH {
        let level: Vec<BTreeMap<&str, &RawValue>> =
            texts.iter().filter_map(|text| serde_json::from_str(text).ok()).collect();
        let named =
            |key| level.iter().find_map(|object| serde_json::from_str::<String>(object.get(key)?.get()).ok());
        if let Some(found) = ["html_url", "url", "id", "oid"].into_iter().find_map(named) {
            return found.split('?').next().map(String::from);
        }
        texts = level
            .iter()
            .flat_map(BTreeMap::values)
            .map(|value| value.get())
            .filter(|text| text.starts_with('{'))
            .collect();
    }
    None
}
