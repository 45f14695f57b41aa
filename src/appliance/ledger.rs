//! The little that a request may need from the store, which the control plane owns.

use futures_util::future::BoxFuture;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub trait Ledger: Send + Sync {
    /// Spends one-time grants, all or none. False if another request has spent one already.
    fn spend_grants(&self, ids: Vec<String>) -> BoxFuture<'_, anyhow::Result<bool>>;

    /// Whether other processes may serve the same agents.
    fn has_replicas(&self) -> bool;

    /// Sends permits to the other replicas, without waiting.
    fn share(&self, permits: Vec<SharedPermit>);

    /// Waits a moment for one that has not arrived, so ask only before a denial.
    fn shared(&self, key: String) -> BoxFuture<'_, Option<SharedPermit>>;
}

/// A permit for a signed URL, in a form that only the proxy reads. It holds secrets.
#[derive(Clone, Serialize, Deserialize)]
pub struct SharedPermit {
    pub key: String,
    pub expires_at: Timestamp,
    pub document: String,
}
