//! What the proxy asks of the control plane.

use std::sync::Weak;

use anyhow::Context;
use futures_util::future::BoxFuture;
use tokio::runtime::Handle;

use super::Control;
use crate::appliance::{Ledger, SharedPermit};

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
            control.attempt("grant", control.store.unless_given_up(control.spend_grants(&ids)).await.ok()?)
        });
        Box::pin(async { spent.await?.context("the grant could not be spent") })
    }

    fn has_replicas(&self) -> bool {
        self.control.upgrade().is_some_and(|control| control.member.is_some())
    }

    fn share(&self, permits: Vec<SharedPermit>) {
        if let Some(member) = self.control.upgrade().as_ref().and_then(|control| control.member.as_ref()) {
            member.permits.share(permits);
        }
    }

    fn shared(&self, key: String) -> BoxFuture<'_, Option<SharedPermit>> {
        Box::pin(async move { self.control.upgrade()?.member.as_ref()?.permits.find(&key).await })
    }
}
