//! The store's pauses and passes, as the snapshot that the proxy reads.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Control, Result};
use crate::policy::{Contact, Grant, Levers, Minted, RepoName};
use crate::store::{CredentialTerms, GrantTerms, Link, Pass, Reader};

impl Control {
    pub(super) fn publish_stored(&self, stored: Levers) {
        let mut levers = self.levers.lock();
        *levers = Levers { contact: levers.contact, replicas: levers.replicas, ..stored };
        self.publish(&levers);
    }

    /// Gives the contact if that has changed.
    pub(super) fn publish_contact(&self, contact: Contact, replicas: u32) -> Option<Contact> {
        let mut levers = self.levers.lock();
        let before = (levers.contact, levers.replicas);
        if before != (contact, replicas) {
            (levers.contact, levers.replicas) = (contact, replicas);
            self.publish(&levers);
        }
        (before.0 != contact).then_some(contact)
    }

    fn publish(&self, levers: &Levers) {
        let mut levers = levers.clone();
        if levers.contact == Contact::Lost {
            // Which closes their streams.
            levers.quarantined.extend(self.appliance.config().policy.agents.keys().cloned());
        }
        self.appliance.set_levers(levers);
    }
}

/// Credentials that `before` has too are shared with it, and so keep their compiled rights.
pub async fn read(read: &mut Reader<impl Link>, before: &Levers, now: Timestamp) -> Result<Levers> {
    let pauses = read.pauses().await?;
    let mut levers = Levers {
        all_paused: pauses.all.is_some(),
        paused_repos: pauses.repos.keys().filter_map(|name| RepoName::exact(name)).collect(),
        quarantined: pauses.quarantined.into_keys().collect(),
        ..Levers::default()
    };
    for Pass { id, agent, expires_at, terms, .. } in read.passes(now).await? {
        let GrantTerms { accesses, credential, once, .. } = terms;
        let grant = Grant { id, accesses, credential, once, expires_at };
        levers.grants.entry(agent).or_default().push(Arc::new(grant));
    }
    for Pass { id, agent, expires_at, terms, .. } in read.passes(now).await? {
        let CredentialTerms { fingerprint, narrowing } = terms;
        let known = before.minted.get(&fingerprint).cloned();
        let minted = known.unwrap_or_else(|| Arc::new(Minted::new(id, agent, narrowing, expires_at)));
        levers.minted.insert(fingerprint, minted);
    }
    Ok(levers)
}
