//! Pauses and quarantines. Nothing else in the program lifts one.

use std::sync::Arc;

use super::{Control, Error, Result, Step};
use crate::config::control::BUILTIN;
use crate::plans::{Event, EventKind, Phase, Refusal, note};
use crate::store::Hold;
use crate::text::{clipped, nearest};

impl Control {
    pub async fn hold(self: &Arc<Self>, hold: Hold<'_>, reason: &str, by: &str) -> Result<()> {
        let mut step = self.begin(by).await?;
        step.check_agent(hold)?;
        let pause = step.act().signed(note("reason", reason)?);
        if !step.change.set_pause(hold, Some(&pause)).await? {
            return Ok(());
        }
        step.tell_of(hold, true, pause.reason).await?;
        step.commit().await
    }

    /// A resumed architect is asked afresh for everything that is queued or stuck.
    pub async fn lift(self: &Arc<Self>, hold: Hold<'_>, reason: &str, by: &str) -> Result<()> {
        let mut step = self.begin(by).await?;
        // A pause outlives its agent's entry in the configuration, and can still be lifted.
        let is_nameable = !matches!(hold, Hold::Agent(name) | Hold::Quarantine(name) if name.contains('\0'));
        if !is_nameable || !step.change.set_pause(hold, None).await? {
            return step.check_agent(hold);
        }
        step.tell_of(hold, false, note("reason", reason)?).await?;
        if matches!(hold, Hold::Agent(agent) | Hold::Quarantine(agent) if agent == step.config.settings.planning.architect)
        {
            for phase in [Phase::Queued, Phase::Stuck] {
                for id in step.change.read.epic_ids(phase).await? {
                    step.change(id, |epic, act| {
                        epic.requeue(act);
                        Ok(())
                    })
                    .await?;
                }
            }
        }
        step.commit().await
    }

    pub(super) fn expect_running(&self, agent: &str) -> Result<()> {
        if self.appliance.gate.load().is_paused(agent) {
            return Err(
                Refusal::Forbidden("this agent is paused; an operator has to resume it".into()).into()
            );
        }
        Ok(())
    }
}

impl Step {
    pub(super) fn no_agent(&self, agent: &str) -> Error {
        let (typed, known) = (clipped(agent, 80), self.config.policy.agents.keys().map(String::as_str));
        let mend = nearest(typed, known.chain([BUILTIN]).filter(|name| *name != agent));
        let mend = mend.map(|name| format!("; did you mean {name}?")).unwrap_or_default();
        Refusal::NotFound(format!("there is no agent {typed:?}{mend}")).into()
    }

    fn check_agent(&self, hold: Hold<'_>) -> Result<()> {
        match hold {
            Hold::Agent(BUILTIN) | Hold::AllWrites | Hold::Repo(_) => Ok(()),
            Hold::Agent(name) | Hold::Quarantine(name) if self.config.policy.agents.contains_key(name) => {
                Ok(())
            }
            Hold::Agent(name) | Hold::Quarantine(name) => Err(self.no_agent(name)),
        }
    }

    async fn tell_of(&mut self, hold: Hold<'_>, is_held: bool, reason: String) -> Result<()> {
        use EventKind::*;
        let ((held, lifted), agent, repo) = match hold {
            Hold::AllWrites => ((WritesPaused, WritesResumed), None, None),
            Hold::Repo(repo) => ((WritesPaused, WritesResumed), None, Some(repo.to_string())),
            Hold::Agent(name) => ((Paused, Resumed), Some(name.to_owned()), None),
            Hold::Quarantine(name) => ((Quarantined, Unquarantined), Some(name.to_owned()), None),
        };
        let mut event = Event { agent, repo, ..Event::new(if is_held { held } else { lifted }, self.act()) };
        event.saying(reason);
        self.record(event).await
    }
}
