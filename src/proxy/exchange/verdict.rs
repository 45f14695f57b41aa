//! Who is asking, and whether they may.

use jiff::Timestamp;

use super::{Exchange, Stage, Stop};
use crate::appliance::Identity;
use crate::policy::{self, Access, Action, Agent, Denial, Permit, Reason};

impl Exchange {
    /// Checks the connection's login again, so that reloads and levers reach open connections.
    pub fn identify(&mut self) -> Result<Identity, Denial> {
        self.identify_at(self.time)
    }

    fn identify_at(&mut self, now: Timestamp) -> Result<Identity, Denial> {
        let levers = self.appliance().levers();
        let identity = self.session.login.as_ref().and_then(|login| self.live.identify(login, &levers, now));
        let identity = identity.ok_or_else(|| {
            let message = "no agent has that name and secret, or the secret has expired; set HTTPS_PROXY=http://AGENT:SECRET@HOST:PORT";
            Denial::new(Reason::Unauthenticated, message).by("secret")
        })?;
        self.is_identified = true;
        self.credential.clone_from(&identity.agent.credential);
        levers.check_quarantine(&identity.agent)?;
        self.session.place.as_ref().map_err(Denial::clone)?;
        Ok(identity)
    }

    /// The same, under the newest configuration. A client can be as slow as it likes, and must not outwait a change.
    pub fn identify_again(&mut self) -> Result<Identity, Denial> {
        self.live = self.appliance().live.load_full();
        self.identify_at(Timestamp::now())
    }

    /// Judges against the gate and the levers as they are now.
    pub fn decide(&self, agent: &Agent, accesses: &[Access]) -> Result<Permit, Denial> {
        let appliance = self.appliance();
        policy::decide(
            &self.live.config.policy,
            agent,
            accesses,
            &appliance.gate.load(),
            &appliance.levers(),
            Timestamp::now(),
        )
    }

    /// Decides, pays what the request costs, and has a write on disk before it can be forwarded.
    pub async fn permit(&mut self, agent: &Agent) -> Result<Permit, Stop> {
        let permit = self.decide(agent, &self.accesses)?;
        if self.accesses.iter().any(|access| !matches!(access.action, Action::HostRequest | Action::AgentApi))
        {
            self.appliance().spend_budget(agent, self.is_write(), self.time)?;
        }
        if !permit.grants().is_empty() {
            Box::pin(self.use_grants(&permit)).await?;
        }
        self.stage = Stage::Allowed;
        self.blank_out_secrets();
        if let Some(claim) = permit.claim() {
            claim.touch(Timestamp::now());
            self.task = Some((claim.epic.to_string(), claim.task.to_string()));
        }
        if self.is_write() || !permit.grants().is_empty() {
            self.stage = Stage::Committed;
            let written = self.appliance().audit.commit(&self.decision());
            written.await?;
        }
        Ok(permit)
    }

    async fn use_grants(&mut self, permit: &Permit) -> Result<(), Stop> {
        let once: Vec<_> =
            permit.grants().iter().filter(|grant| grant.once).map(|grant| grant.id.clone()).collect();
        if !once.is_empty() {
            let ledger = self.appliance().ledger.get().cloned();
            let unavailable =
                || Stop::unavailable("the store could not record the use of a one-time grant", None);
            if !ledger.ok_or_else(unavailable)?.spend_grants(once).await.map_err(|_| unavailable())? {
                return Err(Denial::new(
                    Reason::ModeTooLow,
                    "the one-time grant for this has just been used",
                )
                .by("grant")
                .into());
            }
        }
        self.grant = permit.grants().iter().map(|grant| grant.id.as_str()).collect::<Vec<_>>().join(",");
        Ok(())
    }
}
