//! Grants and minted credentials: giving them, spending them and taking them back.

use std::sync::Arc;

use anyhow::Context;
use jiff::Timestamp;
use secrecy::SecretString;

use super::{Control, Mirror, Result, Step, actor};
use crate::appliance::fingerprint;
use crate::audit::{Record, Verdict};
use crate::plans::{Event, EventKind, Refusal, note, seconds_after};
use crate::policy::{Grant, Narrowing};
use crate::store::{CredentialTerms, GrantTerms, Pass, Terms};
use crate::text::clipped;

const DEFAULT_TTL_S: u32 = 3600;
const MAX_TTL_S: u32 = 7 * 86_400;
/// Of each kind. Every replica keeps them all in memory.
const MAX_PASSES: usize = 10_000;
const SWEPT_AT_ONCE: u16 = 200;

/// How a kind of pass shows in the history.
pub trait Told: Terms + Sized {
    const GIVEN: EventKind;
    const REVOKED: EventKind;
    const EXPIRED: EventKind;
    fn tell(pass: &Pass<Self>, event: Event) -> Event;
    fn summary(&self) -> String;
}

impl Told for GrantTerms {
    const GIVEN: EventKind = EventKind::Granted;
    const REVOKED: EventKind = EventKind::GrantRevoked;
    const EXPIRED: EventKind = EventKind::GrantExpired;

    fn tell(pass: &Pass<Self>, event: Event) -> Event {
        Event { grant: Some(pass.id.clone()), credential: pass.terms.credential.clone(), ..event }
    }

    fn summary(&self) -> String {
        format!("denial {}{}", self.denial, if self.once { ", once" } else { "" })
    }
}

impl Told for CredentialTerms {
    const GIVEN: EventKind = EventKind::Minted;
    const REVOKED: EventKind = EventKind::CredentialRevoked;
    const EXPIRED: EventKind = EventKind::CredentialExpired;

    fn tell(pass: &Pass<Self>, event: Event) -> Event {
        Event { credential: Some(pass.id.clone()), ..event }
    }

    fn summary(&self) -> String {
        self.narrowing.to_string()
    }
}

/// Who gives a pass, why, and for how long.
pub struct Giving<'a> {
    pub by: &'a str,
    pub reason: &'a str,
    pub ttl_s: Option<u32>,
}

impl Control {
    /// Lets the agent of a logged denial do what it was refused.
    pub async fn grant(
        self: &Arc<Self>,
        denial: &Record<'_>,
        once: bool,
        giving: Giving<'_>,
    ) -> Result<Pass<GrantTerms>> {
        check_grantable(denial)?;
        let mut step = self.begin(giving.by).await?;
        let agent = &*denial.agent;
        if !step.config.policy.agents.contains_key(agent) {
            return Err(
                Refusal::Conflict(format!("the configuration no longer has the agent {agent}")).into()
            );
        }
        let credential = Some(denial.credential.to_string()).filter(|id| !id.is_empty());
        let terms = GrantTerms { denial: denial.id, accesses: denial.accesses.to_vec(), credential, once };
        check_still_wanted(&self.mirror.lock(), agent, &terms, step.now)?;
        let others = self.mirror.lock().grants.count();
        let pass = step.give(agent, terms, others, &giving).await?;
        step.commit().await.map(|()| pass)
    }

    /// Gives the secret too, which cannot be had again.
    pub async fn mint_credential(
        self: &Arc<Self>,
        agent: &str,
        narrowing: Narrowing,
        giving: Giving<'_>,
    ) -> Result<(Pass<CredentialTerms>, SecretString)> {
        let mut step = self.begin(giving.by).await?;
        let configured = step.config.policy.agents.get(agent).ok_or_else(|| step.no_agent(agent))?;
        narrowing.check(configured).map_err(Refusal::Invalid)?;
        let secret = format!("rgm_{}", random_hex::<24>()?);
        let terms = CredentialTerms { fingerprint: fingerprint(&secret), narrowing };
        let others = self.mirror.lock().credentials.count();
        let pass = step.give(agent, terms, others, &giving).await?;
        step.commit().await.map(|()| (pass, secret.into()))
    }

    pub async fn revoke<T: Told>(self: &Arc<Self>, id: &str, by: &str) -> Result<Pass<T>> {
        let mut step = self.begin(by).await?;
        let pass = step.take_back(&id.trim().to_lowercase(), T::REVOKED).await?.ok_or_else(|| {
            Refusal::NotFound(format!("no {} {:?} is in force; it may have ended", T::KIND, clipped(id, 80)))
        })?;
        step.commit().await.map(|()| pass)
    }

    /// All or none. False if one is gone, as when another request has spent it.
    pub(super) async fn spend_grants(self: &Arc<Self>, ids: &[String]) -> Result<bool> {
        let mut step = self.begin(actor::GOVERNOR).await?;
        for id in ids {
            if step.take_back::<GrantTerms>(id, EventKind::GrantSpent).await?.is_none() {
                return Ok(false);
            }
        }
        step.commit().await.map(|()| true)
    }

    /// Only tidies up and tells: the proxy goes by each pass's own end.
    pub(super) async fn sweep<T: Told>(self: &Arc<Self>) -> Result<()> {
        let expired = self.store.read().await?.expired::<T>(self.now(), SWEPT_AT_ONCE).await?;
        if expired.is_empty() {
            return Ok(());
        }
        let mut step = self.begin(actor::GOVERNOR).await?;
        for pass in expired {
            step.take_back::<T>(&pass.id, T::EXPIRED).await?;
        }
        step.commit().await
    }
}

impl Step {
    async fn give<T: Told>(
        &mut self,
        agent: &str,
        terms: T,
        others: usize,
        giving: &Giving<'_>,
    ) -> Result<Pass<T>> {
        if others >= MAX_PASSES {
            let message = format!("{MAX_PASSES} {}s are in force, which is the limit; revoke some", T::KIND);
            return Err(Refusal::Conflict(message).into());
        }
        let pass = Pass {
            id: format!("{}-{}", T::KIND, random_hex::<6>()?),
            agent: agent.to_owned(),
            expires_at: end(self.now, giving.ttl_s)?,
            given: self.act().signed(note("reason", giving.reason)?),
            terms,
        };
        self.change.give(&pass).await?;
        let told = format!("{}, until {:.0}: {}", pass.terms.summary(), pass.expires_at, pass.given.reason);
        let mut event = self.event_about(&pass, T::GIVEN);
        event.saying(told.strip_suffix(": ").unwrap_or(&told));
        self.record(event).await.map(|()| pass)
    }

    async fn take_back<T: Told>(&mut self, id: &str, why: EventKind) -> Result<Option<Pass<T>>> {
        let pass = self.change.take_back(id).await?;
        if let Some(pass) = &pass {
            self.record(self.event_about(pass, why)).await?;
        }
        Ok(pass)
    }

    fn event_about<T: Told>(&self, pass: &Pass<T>, kind: EventKind) -> Event {
        T::tell(pass, Event { agent: Some(pass.agent.clone()), ..Event::new(kind, self.act()) })
    }
}

fn check_grantable(record: &Record<'_>) -> std::result::Result<(), Refusal> {
    let why = match (record.verdict, record.reason) {
        (Some(Verdict::Deny), Some(reason)) if !Grant::can_lift(reason) => {
            format!("was denied as {reason}, which no grant lifts")
        }
        (Some(Verdict::Deny), Some(_)) if record.denied_access.is_some() => return Ok(()),
        (Some(Verdict::Deny), _) => {
            "was not denied for one of its accesses, so there is nothing to grant".into()
        }
        _ => "is not a denial".into(),
    };
    Err(Refusal::Invalid(format!("{0} {why}; see `repogate explain {0}`", record.id)))
}

fn check_still_wanted(mirror: &Mirror, agent: &str, terms: &GrantTerms, now: Timestamp) -> Result<()> {
    let ended = terms.credential.as_ref().filter(|id| mirror.credentials.get(id, now).is_none());
    // A repeated click or call must not turn once into twice.
    let earlier = mirror.grants.of(agent, now).find(|pass| pass.terms.denial == terms.denial);
    let why = match (ended, earlier) {
        (Some(id), _) => format!("the credential {id}, which was denied, has ended"),
        (_, Some(Pass { id, .. })) => {
            format!("{id} already grants this denial; revoke it to grant on other terms")
        }
        (None, None) => return Ok(()),
    };
    Err(Refusal::Conflict(why).into())
}

fn end(now: Timestamp, ttl_s: Option<u32>) -> std::result::Result<Timestamp, Refusal> {
    match ttl_s.unwrap_or(DEFAULT_TTL_S) {
        ttl_s @ 1..=MAX_TTL_S => Ok(seconds_after(now, ttl_s)),
        _ => Err(Refusal::Invalid(format!("`ttl_s` is 1 to {MAX_TTL_S} seconds, which is 7 days"))),
    }
}

pub(super) fn random_hex<const BYTES: usize>() -> anyhow::Result<String> {
    let mut bytes = [0; BYTES];
    aws_lc_rs::rand::fill(&mut bytes).context("the system gave no random bytes")?;
    Ok(hex::encode(bytes))
}
