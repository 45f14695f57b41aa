//! The history is kept for as long as the audit log, which has the same events.

use std::sync::Arc;

use super::{Control, Result, actor};
use crate::audit::Moment;

const PRUNED_AT_ONCE: u16 = 1000;

impl Control {
    /// Gives whether none that is too old is left.
    pub(super) async fn prune_history(self: &Arc<Self>) -> Result<bool> {
        let horizon = Moment::Ago(self.appliance.config().settings.audit.max_age).at(self.now());
        let oldest = self.store.read().await?.events(None, 0, PRUNED_AT_ONCE).await?;
        let too_old: Vec<_> = oldest.iter().take_while(|stored| stored.event.at < horizon).collect();
        if let Some(last) = too_old.last() {
            let mut step = self.begin(actor::GOVERNOR).await?;
            step.change.forget_events(last.id).await?;
            step.commit().await?;
        }
        Ok(too_old.len() < PRUNED_AT_ONCE.into())
    }
}
