//! The `limits` section: how much of the proxy agents may hold at once.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Limits {
    pub connections: usize,
    pub connections_per_agent: usize,
    /// Bodies that are held in memory to be judged or screened.
    pub buffered_mb: usize,
    pub buffered_mb_per_agent: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            connections: 65_536,
            connections_per_agent: 16_384,
            buffered_mb: 1024,
            buffered_mb_per_agent: 256,
        }
    }
}
