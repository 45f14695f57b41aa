//! The other replicas, as they announce themselves.

use std::time::{Duration, Instant};

use super::{BEAT, Member, TRUST};
use crate::governor::{Control, Result};
use crate::store::{Fleet, Notice, Replica};

/// How long a change waits for a replica that has stopped answering.
const SPREAD: Duration = Duration::from_millis(500);

impl Control {
    /// This one first.
    pub fn replicas(&self) -> Vec<Replica> {
        let peers = self.member.as_ref().map(|member| member.peers.borrow().clone()).unwrap_or_default();
        [self.itself()].into_iter().chain(peers.into_values().map(|(replica, _)| replica)).collect()
    }

    fn itself(&self) -> Replica {
        Replica {
            name: self.member.as_ref().map_or("single", |member| &member.name).to_owned(),
            version: self.head.borrow().version,
            policy: self.appliance.config().version.clone(),
            leads: self.leads(),
        }
    }

    /// Waits for the others to enforce this version, so that the caller's next request can go to any.
    pub(in crate::governor) async fn spread(&self, version: i64) {
        let Some(mut peers) = self.member.as_ref().map(|member| member.peers.subscribe()) else { return };
        let everywhere = peers.wait_for(|peers| peers.values().all(|(peer, _)| peer.version >= version));
        let _ = tokio::time::timeout(SPREAD, everywhere).await;
    }

    pub(super) async fn announce(&self, member: &Member, fleet: Fleet) -> Result<()> {
        let mut changes = self.changes();
        loop {
            let has_left = member.has_left.lock().await;
            if *has_left {
                return Ok(());
            }
            fleet.tell(&Notice::Here(self.itself())).await?;
            drop(has_left);
            tokio::select! {
                _ = changes.changed() => {}
                () = member.met_newcomer.notified() => {}
                () = tokio::time::sleep(BEAT) => {}
            }
        }
    }
}

impl Member {
    /// Others are forgotten only here, while notices arrive: being cut off must not enlarge budgets.
    pub(super) fn hear(&self, replica: Replica) {
        self.peers.send_modify(|peers| {
            peers.retain(|_, (_, heard)| heard.elapsed() < TRUST);
            if replica.name != self.name
                && peers.insert(replica.name.clone(), (replica, Instant::now())).is_none()
            {
                self.met_newcomer.notify_one();
            }
        });
    }
}
