//! Signed-URL permits, pushed to every replica, so that no request has to ask the database for one.

use std::time::Duration;

use jiff::Timestamp;
use quick_cache::sync::Cache;
use tokio::sync::{Mutex, Notify, mpsc};

use crate::appliance::SharedPermit;
use crate::governor::Result;
use crate::store::Fleet;

const MAX_KEPT: usize = 50_000;
const MAX_UNSENT: usize = 1024;
/// A client can follow a redirect faster than its permit travels.
const TRAVEL: Duration = Duration::from_millis(500);

pub struct Permits {
    outbox: mpsc::Sender<Vec<SharedPermit>>,
    unsent: Mutex<mpsc::Receiver<Vec<SharedPermit>>>,
    known: Cache<String, SharedPermit>,
    arrived: Notify,
}

impl Default for Permits {
    fn default() -> Self {
        let (outbox, unsent) = mpsc::channel(MAX_UNSENT);
        Self { outbox, unsent: unsent.into(), known: Cache::new(MAX_KEPT), arrived: Notify::new() }
    }
}

impl Permits {
    /// One that is dropped still holds on the replica that gave it.
    pub fn share(&self, permits: Vec<SharedPermit>) {
        let _ = self.outbox.try_send(permits);
    }

    pub async fn find(&self, key: &str) -> Option<SharedPermit> {
        let arrival = async {
            loop {
                let arrived = self.arrived.notified();
                match self.known.get(key).filter(|permit| Timestamp::now() < permit.expires_at) {
                    Some(permit) => return permit,
                    None => arrived.await,
                }
            }
        };
        tokio::time::timeout(TRAVEL, arrival).await.ok()
    }

    pub(super) async fn send(&self, fleet: Fleet) -> Result<()> {
        let (mut unsent, mut batch) = (self.unsent.lock().await, Vec::new());
        while unsent.recv_many(&mut batch, 64).await > 0 {
            fleet.add_permits(&std::mem::take(&mut batch).concat()).await?;
        }
        Ok(())
    }

    pub(super) async fn receive(&self, fleet: &Fleet, id: Option<i64>) -> Result<()> {
        for permit in fleet.permits::<Vec<SharedPermit>>(id).await?.into_iter().rev().flatten() {
            let latest = self.known.get(&permit.key).map_or_else(Timestamp::now, |known| known.expires_at);
            if permit.expires_at > latest {
                self.known.insert(permit.key.clone(), permit);
            }
        }
        self.arrived.notify_waiters();
        Ok(())
    }
}
