//! This process's copy of the store's claims, pauses and passes, and the proxy's snapshots of it.

mod news;
mod passes;

use std::sync::Arc;

pub(super) use self::news::News;
use self::news::Update;
pub use self::passes::Passes;
use super::{Control, Result};
use crate::policy::{Contact, Gate, Grant, Levers, Minted, RepoName};
use crate::store::{CredentialTerms, GrantTerms, Pass, Pauses};

#[derive(Default)]
pub struct Mirror {
    pub grants: Passes<GrantTerms>,
    pub credentials: Passes<CredentialTerms>,
    levers: Levers,
}

impl Control {
    /// Looks at the passes as the store has them now.
    pub async fn with_passes<T>(&self, look: impl FnOnce(&Mirror) -> T) -> Result<T> {
        self.catch_up().await?;
        Ok(look(&self.mirror.lock()))
    }

    pub(super) fn publish(&self, News { is_whole, pauses, epics, claims, grants, credentials }: News) {
        if pauses.is_some() || !grants.is_empty() || !credentials.is_empty() {
            let mut mirror = self.mirror.lock();
            if is_whole {
                mirror.clear();
            }
            pauses.iter().for_each(|pauses| mirror.set_pauses(pauses));
            grants.into_iter().for_each(|update| mirror.set_grant(update));
            credentials.into_iter().for_each(|update| mirror.set_credential(update));
            self.publish_levers(&mirror.levers);
        }
        if pauses.is_some() || !epics.is_empty() {
            let mut gate = Gate::clone(&self.appliance.gate.load());
            pauses.into_iter().for_each(|pauses| gate.set_paused(pauses.agents.into_keys()));
            gate.replace_claims(|claim| is_whole || epics.contains(&claim.epic), claims);
            self.appliance.gate.store(Arc::new(gate));
        }
    }

    /// Gives the contact if that has changed.
    pub(super) fn publish_contact(&self, contact: Contact, replicas: u32) -> Option<Contact> {
        let levers = &mut self.mirror.lock().levers;
        let before = (levers.contact, levers.replicas);
        if before != (contact, replicas) {
            (levers.contact, levers.replicas) = (contact, replicas);
            self.publish_levers(levers);
        }
        (before.0 != contact).then_some(contact)
    }

    fn publish_levers(&self, levers: &Levers) {
        let mut levers = levers.clone();
        if levers.contact == Contact::Lost {
            // Which closes their streams.
            levers.quarantined.extend(self.appliance.config().policy.agents.keys().cloned());
        }
        self.appliance.set_levers(levers);
    }
}

impl Mirror {
    fn clear(&mut self) {
        let Levers { contact, replicas, .. } = self.levers;
        *self = Self { levers: Levers { contact, replicas, ..Levers::default() }, ..Self::default() };
    }

    fn set_pauses(&mut self, pauses: &Pauses) {
        self.levers.all_paused = pauses.all.is_some();
        self.levers.paused_repos = pauses.repos.keys().filter_map(|name| RepoName::exact(name)).collect();
        self.levers.quarantined = pauses.quarantined.keys().cloned().collect();
    }

    fn set_grant(&mut self, (id, pass): Update<GrantTerms>) {
        if let Some(held) = self.grants.remove(&id).and_then(|old| self.levers.grants.get_mut(&old.agent)) {
            held.retain(|grant| grant.id != id);
        }
        let Some(pass) = pass else { return };
        let Pass { agent, expires_at, terms: GrantTerms { accesses, credential, once, .. }, .. } =
            pass.clone();
        let grant = Grant { id, accesses, credential, once, expires_at };
        self.levers.grants.entry(agent).or_default().push(Arc::new(grant));
        self.grants.insert(pass);
    }

    fn set_credential(&mut self, (id, pass): Update<CredentialTerms>) {
        if let Some(old) = self.credentials.remove(&id) {
            self.levers.minted.remove(&old.terms.fingerprint);
        }
        let Some(pass) = pass else { return };
        let minted = Minted::new(id, pass.agent.clone(), pass.terms.narrowing.clone(), pass.expires_at);
        self.levers.minted.insert(pass.terms.fingerprint, Arc::new(minted));
        self.credentials.insert(pass);
    }
}
