//! Pausing and resuming agents. Nothing else in the program resumes one.

use std::sync::Arc;

use super::{Control, Result};
use crate::config::control::BUILTIN;
use crate::plans::{Event, EventKind, Phase, Refusal, note};
use crate::text::{clipped, nearest};

impl Control {
    pub async fn pause(self: &Arc<Self>, agent: &str, reason: &str, by: &str) -> Result<()> {
        self.set_pause(agent, Some(note("reason", reason)?), by).await
    }

    /// A resumed architect is asked afresh for everything that is queued or stuck.
    pub async fn resume(self: &Arc<Self>, agent: &str, by: &str) -> Result<()> {
        self.set_pause(agent, None, by).await
    }

    async fn set_pause(self: &Arc<Self>, agent: &str, reason: Option<String>, by: &str) -> Result<()> {
        let mut step = self.begin(by).await?;
        // A pause outlives its agent's entry in the configuration, and can still be lifted.
        let known = || step.config.policy.agents.keys().map(String::as_str).chain([BUILTIN]);
        if !known().any(|name| name == agent) && !self.appliance.gate.load().is_paused(agent) {
            let typed = clipped(agent, 80);
            let mend =
                nearest(typed, known()).map(|name| format!("; did you mean {name}?")).unwrap_or_default();
            return Err(Refusal::NotFound(format!("there is no agent {typed:?}{mend}")).into());
        }
        let pause = reason.as_ref().map(|reason| step.act().signed(reason));
        if !step.change.set_pause(agent, pause.as_ref()).await? {
            return Ok(());
        }
        let kind = if pause.is_some() { EventKind::Paused } else { EventKind::Resumed };
        let mut event = Event { agent: Some(agent.to_owned()), ..Event::new(kind, step.act()) };
        event.saying(reason.unwrap_or_default());
        step.record(event).await?;
        let paused = step.change.read.paused_agents().await?;
        step.gate_mut().set_paused(paused.into_keys());
        if pause.is_none() && agent == step.config.settings.planning.architect {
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
