//! Agents find, claim and finish tasks.

use std::sync::Arc;

use super::{Control, Error, Result, TaskRef, actor};
use crate::plans::{Act, Duty, Epic, EpicId, Refusal};
use crate::policy::{Agent, RepoName};
use crate::store::{Link, LiveTask, Place, Reader};

/// A task, under the shortest name that means only it to this agent.
pub struct Offer {
    pub name: TaskRef,
    pub live: LiveTask,
}

impl Control {
    /// Those of the oldest epic first. A paused agent is offered none.
    pub async fn ready(self: &Arc<Self>, agent: &Agent, after: Place, limit: u16) -> Result<Vec<Offer>> {
        if self.appliance.gate.load().is_paused(&agent.name) {
            return Ok(Vec::new());
        }
        self.expire_leases().await?;
        let mut read = self.store.read().await?;
        let repos = writable(&mut read, agent).await?;
        let tasks = read.ready(&repos, after, limit).await?;
        named(&mut read, tasks, &repos).await
    }

    pub async fn held_by(self: &Arc<Self>, agent: &Agent) -> Result<Vec<Offer>> {
        self.expire_leases().await?;
        let mut read = self.store.read().await?;
        let repos = writable(&mut read, agent).await?;
        let tasks = held_within_reach(&mut read, agent).await?;
        named(&mut read, tasks, &repos).await
    }

    /// A task out of the agent's reach is refused in the same words as one that does not exist.
    pub async fn claim(self: &Arc<Self>, agent: &Agent, name: &TaskRef) -> Result<Epic> {
        self.expire_leases().await?;
        let mut step = self.begin(&actor::agent(&agent.name)).await?;
        self.expect_running(&agent.name)?;
        let not_ready =
            || Refusal::Conflict(format!("task {name} is not ready for this agent; see /v1/ready"));
        let id = match name.epic {
            Some(id) => id,
            None => {
                let repos = writable(&mut step.change.read, agent).await?;
                let ready = only(name, step.change.read.ready_under(&name.task, &repos).await?)?;
                match ready {
                    Some(id) => id,
                    // An agent whose answer was lost must learn that its claim was not.
                    None => holding(&mut step.change.read, agent, name).await?.pop().ok_or_else(not_ready)?,
                }
            }
        };
        let claim = |epic: &mut Epic, act: Act<'_>| match agent.can_write(&epic.repo) {
            true => epic.claim(&name.task, &agent.name, act),
            false => Err(not_ready()),
        };
        let epic = step.change(id, claim).await.map_err(|error| match error {
            Error::Refused(Refusal::NotFound(_)) => not_ready().into(),
            other => other,
        })?;
        step.commit().await?;
        Ok(epic)
    }

    pub async fn release(self: &Arc<Self>, agent: &Agent, name: &TaskRef) -> Result<Epic> {
        self.change_held(agent, name, |epic, act| epic.release(&name.task, Some(&agent.name), act)).await
    }

    pub async fn renew(self: &Arc<Self>, agent: &Agent, name: &TaskRef) -> Result<Epic> {
        self.expect_running(&agent.name)?;
        self.change_held(agent, name, |epic, act| epic.renew(&name.task, &agent.name, act)).await
    }

    /// `pull` is a pull request's number, with its repository if the agent gave one.
    pub async fn done(
        self: &Arc<Self>,
        agent: &Agent,
        name: &TaskRef,
        pull: Option<(Option<RepoName>, u32)>,
    ) -> Result<Epic> {
        self.expect_running(&agent.name)?;
        let done = |epic: &mut Epic, act: Act<'_>| match pull {
            Some((Some(repo), _)) if repo != epic.repo => {
                Err(Refusal::Invalid(format!("the pull request has to be in {}, as the task is", epic.repo)))
            }
            pull => epic.done(&name.task, &agent.name, pull.map(|(_, number)| number), act),
        };
        self.change_held(agent, name, done).await
    }

    /// Any change to an epic ends its overdue leases, so an empty one does.
    pub(super) async fn expire_leases(self: &Arc<Self>) -> Result<()> {
        self.for_each_due(Duty::ExpireLease, self.now(), |_, _| ()).await.map(drop)
    }

    async fn change_held(
        self: &Arc<Self>,
        agent: &Agent,
        name: &TaskRef,
        apply: impl FnOnce(&mut Epic, Act<'_>) -> std::result::Result<(), Refusal>,
    ) -> Result<Epic> {
        let mut step = self.begin(&actor::agent(&agent.name)).await?;
        let id = only(name, holding(&mut step.change.read, agent, name).await?)?;
        let id = id.ok_or_else(|| Refusal::Conflict(format!("this agent does not hold task {name}")))?;
        let epic = step.change(id, apply).await?;
        step.commit().await?;
        Ok(epic)
    }
}

async fn writable(read: &mut Reader<impl Link>, agent: &Agent) -> Result<Vec<RepoName>> {
    Ok(read.repos().await?.into_iter().filter(|repo| agent.can_write(repo)).collect())
}

/// A reload, or a narrower credential of the same agent, may put a held task out of reach.
async fn held_within_reach(read: &mut Reader<impl Link>, agent: &Agent) -> Result<Vec<LiveTask>> {
    Ok(read.held_by(&agent.name).await?.into_iter().filter(|live| agent.can_write(&live.repo)).collect())
}

/// The epics in which the agent holds a task of this name.
async fn holding(read: &mut Reader<impl Link>, agent: &Agent, name: &TaskRef) -> Result<Vec<EpicId>> {
    let held = held_within_reach(read, agent).await?;
    let epics = held.iter().filter(|live| live.task.spec.id == name.task).map(|live| live.place.0);
    Ok(epics.filter(|id| name.epic.is_none_or(|named| named == *id)).collect())
}

async fn named(read: &mut Reader<impl Link>, tasks: Vec<LiveTask>, repos: &[RepoName]) -> Result<Vec<Offer>> {
    let shared = read.shared_ids(&tasks, repos).await?;
    let offer = |live: LiveTask| {
        let task = live.task.spec.id.clone();
        Offer { name: TaskRef { epic: shared.contains(task.as_str()).then_some(live.place.0), task }, live }
    };
    Ok(tasks.into_iter().map(offer).collect())
}

fn only(name: &TaskRef, epics: Vec<EpicId>) -> Result<Option<EpicId>> {
    if epics.len() > 1 {
        let names: Vec<_> = epics.iter().map(|epic| format!("{epic}~{}", name.task)).collect();
        let why = format!("several epics have a task {name}; name one, such as {}", names.join(" or "));
        return Err(Refusal::Conflict(why).into());
    }
    Ok(epics.first().copied())
}
