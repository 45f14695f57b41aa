//! The little that a request may need from the store, which the control plane owns.

use futures_util::future::BoxFuture;

pub trait Ledger: Send + Sync {
    /// Spends one-time grants, all or none. False if another request has spent one already.
    fn spend_grants(&self, ids: Vec<String>) -> BoxFuture<'_, anyhow::Result<bool>>;
}
