//! What the proxy asks of the control plane.

use std::sync::Weak;

use anyhow::Context;
use futures_util::future::BoxFuture;
use tokio::runtime::Handle;

use super::Control;
use crate::appliance::Ledger;

pub struct StoreLedger {
    /// The control plane owns the appliance, which owns this.
    pub control: Weak<Control>,
    /// The store's connections belong to the control plane's runtime.
    pub runtime: Handle,
}

impl Ledger for StoreLedger {
    fn spend_grants(&self, ids: Vec<String>) -> BoxFuture<'_, anyhow::Result<bool>> {
        let control = self.control.upgrade();
        let spent = self.runtime.spawn(async move {
            let control = control?;
            control.attempt("grant", control.spend_grants(&ids).await)
        });
        Box::pin(async { spent.await?.context("the grant could not be spent") })
    }
}
