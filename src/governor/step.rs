//! The one way that state changes: in a transaction, then logged, committed and published, in that order.

use std::sync::Arc;
use std::time::Instant;

use futures_util::future::try_join_all;
use jiff::Timestamp;
use serde_json::json;
use tokio::sync::OwnedMutexGuard;

use super::control::no_epic;
use super::mirror::News;
use super::{Control, Result, actor};
use crate::audit::Record;
use crate::config::Config;
use crate::plans::{Act, Epic, EpicId, Event, EventKind, Refusal, Rules, seconds_after};
use crate::store::{Change, Head, NOTIFY, StoredEvent};

/// Dropped without a commit, it changes nothing.
pub struct Step {
    pub change: Change,
    pub config: Arc<Config>,
    pub now: Timestamp,
    control: Arc<Control>,
    by: String,
    rules: Rules,
    events: Vec<StoredEvent>,
    shown: OwnedMutexGuard<Option<i64>>,
}

impl Control {
    pub async fn begin(self: &Arc<Self>, by: &str) -> Result<Step> {
        let mut shown = self.shown.clone().lock_owned().await;
        let asked = Instant::now();
        let mut change = self.store.begin().await?;
        let before = Head { version: change.head().version - 1, ..change.head() };
        self.show(&mut change.read, before, &mut shown).await?;
        self.confirm(asked);
        let config = self.appliance.config();
        Ok(Step {
            change,
            rules: config.rules(),
            config,
            now: self.now(),
            control: self.clone(),
            by: by.to_owned(),
            events: Vec::new(),
            shown,
        })
    }

    /// Takes some of what is due, and puts it off by `retry_s`. Whoever then does the work needs no
    /// lock: another process will not take it too, and a failure or a crash is retried.
    pub(super) async fn take_due(self: &Arc<Self>, duty: &str, retry_s: u32, limit: u16) -> Result<Vec<i64>> {
        if self.store.read().await?.due(duty, self.now(), 1).await?.is_empty() {
            return Ok(Vec::new());
        }
        let mut step = self.begin(actor::GOVERNOR).await?;
        let subjects = step.change.read.due(duty, step.now, limit).await?;
        for subject in &subjects {
            step.change.schedule(duty, *subject, Some(seconds_after(step.now, retry_s))).await?;
        }
        step.commit().await?;
        Ok(subjects)
    }
}

impl Step {
    pub fn act(&self) -> Act<'_> {
        Act { by: &self.by, now: self.now, rules: &self.rules }
    }

    /// The epic's leases are first brought up to the present, with the activity that the proxy has seen.
    pub async fn change(
        &mut self,
        id: EpicId,
        apply: impl FnOnce(&mut Epic, Act<'_>) -> std::result::Result<(), Refusal>,
    ) -> Result<Epic> {
        let before = self.change.read.epic(id).await?.ok_or_else(|| no_epic(id))?;
        let mut epic = before.clone();
        let (gate, name) = (self.control.appliance.gate.load_full(), id.to_string());
        for task in &before.tasks {
            let held = task
                .lease
                .as_ref()
                .and_then(|lease| gate.claim(&name, task.spec.id.as_str(), &epic.repo, lease));
            if let Some(claim) = held {
                epic.extend_lease(&task.spec.id, claim.expires_at());
            }
        }
        epic.expire_leases(Act { by: actor::GOVERNOR, ..self.act() });
        apply(&mut epic, self.act())?;
        self.save(Some(&before), epic).await
    }

    pub async fn save(&mut self, before: Option<&Epic>, mut epic: Epic) -> Result<Epic> {
        for event in epic.take_events() {
            self.record(event).await?;
        }
        if before != Some(&epic) {
            self.change.save(before, &epic).await?;
        }
        Ok(epic)
    }

    pub async fn record(&mut self, event: Event) -> Result<()> {
        let stored = self.change.append(event).await?;
        if stored.event.kind.notifies() && self.config.settings.planning.notify.is_some() {
            self.change.schedule(NOTIFY, stored.id, Some(self.now)).await?;
        }
        self.events.push(stored);
        Ok(())
    }

    /// Runs to its end even if the caller goes away, so that no commit is left without its gate.
    pub async fn commit(self) -> Result<()> {
        if !self.change.has_written() {
            return Ok(());
        }
        let (control, head) = (self.control.clone(), self.change.head());
        let changes_verdicts = !self.change.touched().is_nothing();
        let finished = tokio::spawn(async move {
            control.store.unless_given_up(self.finish()).await??;
            if changes_verdicts {
                control.spread(head.version).await;
            }
            Ok(())
        });
        finished.await.map_err(anyhow::Error::from)?
    }

    /// The log comes first: it may then tell of a change that failed, but never misses one that happened.
    async fn finish(self) -> Result<()> {
        let Self { mut change, config, control, events, mut shown, now, .. } = self;
        let (head, touched) = (change.head(), change.touched().clone());
        let news = News::read(&mut change.read, touched, now).await?;
        let log = &control.appliance.audit;
        log.ready().await?;
        let logged: Vec<_> = events.iter().map(|stored| log.commit(&log_record(stored, &config))).collect();
        try_join_all(logged).await?;
        // Should the commit's outcome be unknown, the next tick reads the gate afresh.
        *shown = None;
        change.commit().await?;
        control.publish(news);
        *shown = Some(head.version);
        control.head.send_replace(head);
        for stored in &events {
            control.metrics.events.with_label_values(&[<&str>::from(stored.event.kind)]).inc();
        }
        if events.iter().any(|stored| !matches!(stored.event.kind, EventKind::Claimed | EventKind::Released))
        {
            control.wake.iter().for_each(tokio::sync::Notify::notify_one);
        }
        Ok(())
    }
}

fn log_record<'a>(StoredEvent { id, event }: &'a StoredEvent, config: &'a Config) -> Record<'a> {
    let agent = event.agent.as_deref().unwrap_or_default();
    let mut detail = json!({"event": id, "revision": event.revision, "note": event.detail});
    if let Some(fields) = detail.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    Record {
        agent: agent.into(),
        epic: event.epic.map(|id| id.to_string()).unwrap_or_default().into(),
        task: event.task.as_ref().map_or("", |task| task.as_str()).into(),
        grant: event.grant.as_deref().unwrap_or_default().into(),
        credential: event.credential.as_deref().unwrap_or_default().into(),
        policy: config.version.as_str().into(),
        detail: Some(detail),
        ..Record::admin(event.at, &event.by, event.kind.into(), event.repo.as_deref().unwrap_or(agent))
    }
}
