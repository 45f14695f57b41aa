//! How long ago the store was last heard from, and what the proxy may still trust.

use std::time::{Duration, Instant};

use super::{Member, TRUST};
use crate::governor::Control;
use crate::policy::Contact;

const GLANCE: Duration = Duration::from_millis(100);

impl Control {
    /// The snapshots hold all that was committed before `asked`.
    pub(in crate::governor) fn confirm(&self, asked: Instant) {
        if let Some(mut confirmed) = self.member.as_ref().map(|member| member.confirmed.lock()) {
            *confirmed = asked.max(*confirmed);
        }
    }

    /// Waits on nothing but the clock, so no fault of the store can hold it up.
    pub(super) async fn watch_contact(&self, member: &Member) {
        let mut reconnected = Instant::now();
        loop {
            let silence = member.confirmed.lock().elapsed();
            let limit = self.appliance.config().settings.store.max_offline_s.get();
            let contact = contact_after(silence + GLANCE, Duration::from_secs(limit.into()));
            let replicas = u32::try_from(member.peers.borrow().len() + 1).unwrap_or(u32::MAX);
            match self.publish_contact(contact, replicas) {
                Some(Contact::Fresh) => tracing::info!("the store answers again"),
                Some(Contact::Stale) => {
                    tracing::warn!("cut off from the store: denying writes, grants and minted logins")
                }
                Some(Contact::Lost) => {
                    tracing::error!("cut off from the store for {limit} s: denying everything")
                }
                None => {}
            }
            if silence > TRUST && reconnected.elapsed() > TRUST {
                self.attempt("store", self.store.reconnect().map_err(Into::into));
                reconnected = Instant::now();
            }
            tokio::time::sleep(GLANCE).await;
        }
    }
}

fn contact_after(silence: Duration, limit: Duration) -> Contact {
    if silence < TRUST {
        Contact::Fresh
    } else if silence < limit {
        Contact::Stale
    } else {
        Contact::Lost
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trust_ends_in_two_steps_and_a_short_limit_skips_the_first() {
        let after = |ms, limit| contact_after(Duration::from_millis(ms), Duration::from_secs(limit));
        let seen = [after(4999, 300), after(5000, 300), after(299_999, 300), after(300_000, 300)];
        assert_eq!(seen, [Contact::Fresh, Contact::Stale, Contact::Stale, Contact::Lost]);
        assert_eq!([after(4999, 1), after(5000, 1)], [Contact::Fresh, Contact::Lost]);
    }
}
