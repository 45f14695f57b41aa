//! Getting plans from the architect, built in or an agent.

use std::sync::Arc;
use std::time::Duration;

use super::{Control, Result, actor};
use crate::config::control::BUILTIN;
use crate::plans::{Act, Duty, Epic, EpicId, Refusal, TaskSpec, builtin};
use crate::policy::Agent;

const KICKS_PER_ANSWER: u16 = 20;

impl Control {
    /// Acts on every request that is due. While the architect is paused they wait, and no kick counts.
    pub(super) async fn ask_architect(self: &Arc<Self>) -> Result<()> {
        if self.is_architect_paused() || self.head.borrow().tally.queued == 0 {
            return Ok(());
        }
        let config = self.appliance.config();
        let skills = (config.settings.planning.architect == BUILTIN).then(|| self.skills()).transpose()?;
        let ask = |epic: &mut Epic, act: Act<'_>| {
            if epic.due_request(act.now).is_none() || self.is_architect_paused() {
                return;
            }
            if let Some(skills) = &skills {
                let plan = builtin::plan(epic, skills, &act.rules.classifier);
                if let Err(refusal) = epic.answer(plan, Act { by: BUILTIN, ..act }) {
                    epic.give_up(format!("the built-in architect's plan was refused: {refusal}"), act);
                }
            } else if let Some(obstacle) = config.architect_obstacle(&epic.repo) {
                epic.give_up(obstacle, act);
            } else {
                epic.kick(act);
            }
        };
        self.for_each_due(Duty::AskArchitect, self.now(), ask).await.map(drop)
    }

    /// The epics that the architect has been kicked for since it last asked. Waits up to `patience` for one.
    pub async fn kicks(self: &Arc<Self>, agent: &Agent, patience: Duration) -> Result<Vec<Epic>> {
        let (mut changes, deadline) = (self.changes(), tokio::time::Instant::now() + patience);
        loop {
            self.expect_architect(agent)?;
            let kicked = self.take_kicks(agent).await?;
            if !kicked.is_empty() {
                return Ok(kicked);
            }
            let changed = tokio::time::timeout_at(deadline, changes.changed());
            if !matches!(self.appliance.shutdown.run_until_cancelled(changed).await, Some(Ok(_))) {
                return Ok(kicked);
            }
        }
    }

    pub async fn submit_plan(
        self: &Arc<Self>,
        agent: &Agent,
        id: EpicId,
        revision: Option<u32>,
        plan: Vec<TaskSpec>,
    ) -> Result<Epic> {
        self.expect_architect(agent)?;
        self.expect_running(&agent.name)?;
        let answer = |epic: &mut Epic, act: Act<'_>| {
            if !agent.can_read(&epic.repo) {
                return Err(Refusal::NotFound(format!("there is no epic {id}")));
            }
            epic.expect_revision(revision)?;
            epic.answer(plan, act)
        };
        self.change(id, &actor::agent(&agent.name), answer).await
    }

    async fn take_kicks(self: &Arc<Self>, agent: &Agent) -> Result<Vec<Epic>> {
        let mut kicked = Vec::new();
        let waiting =
            self.store.read().await?.due(Duty::DeliverKick.into(), self.now(), KICKS_PER_ANSWER).await?;
        if waiting.is_empty() {
            return Ok(kicked);
        }
        let mut step = self.begin(&actor::agent(&agent.name)).await?;
        for id in waiting.into_iter().filter(|_| !self.is_architect_paused()) {
            let mut was_waiting = false;
            let take = |epic: &mut Epic, _: Act<'_>| {
                was_waiting = epic.take_kick();
                Ok(())
            };
            let epic = step.change(id, take).await?;
            if was_waiting
                && step.config.architect_obstacle(&epic.repo).is_none()
                && agent.can_read(&epic.repo)
            {
                kicked.push(epic);
            }
        }
        step.commit().await?;
        Ok(kicked)
    }

    fn expect_architect(&self, agent: &Agent) -> Result<()> {
        if self.appliance.config().settings.planning.architect != agent.name {
            return Err(Refusal::Forbidden("only the agent in `planning.architect` plans".into()).into());
        }
        Ok(())
    }
}
