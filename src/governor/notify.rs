//! Telling people, through a webhook, that a plan needs them. Delivery is at least once.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use super::{Control, Error, PerConfig, Result, actor, web};
use crate::config::Config;
use crate::plans::{EventKind, seconds_after};
use crate::store::{NOTIFY, StoredEvent};

const GIVE_UP_AFTER_S: u32 = 24 * 3600;

#[derive(Default)]
pub(super) struct Notifier(PerConfig<Option<Receiver>>);

struct Receiver {
    client: reqwest::Client,
    url: reqwest::Url,
    secret: Option<SecretString>,
}

impl Notifier {
    /// Fails on settings that could never deliver.
    pub fn check(&self, control: &Control) -> anyhow::Result<()> {
        self.0.get(control.appliance.config(), Receiver::new).map(drop)
    }

    pub async fn deliver(&self, control: &Arc<Control>, id: i64) -> Result<()> {
        let receiver = self.0.get(control.appliance.config(), Receiver::new)?;
        let event = control.store.read().await?.events(None, id - 1, 1).await?.pop();
        let mut outcome = Ok(());
        if let (Some(receiver), Some(stored)) = (&*receiver, event.filter(|stored| stored.id == id)) {
            outcome = receiver.send(&payload(control, &stored).await?).await;
            if outcome.is_err() && control.now() < seconds_after(stored.event.at, GIVE_UP_AFTER_S) {
                return outcome;
            }
        }
        let mut step = control.begin(actor::GOVERNOR).await?;
        step.change.schedule(NOTIFY, id, None).await?;
        step.commit().await.and(outcome)
    }
}

/// `text` is what chat services show. It holds nothing that a stranger wrote.
async fn payload(control: &Control, StoredEvent { id, event }: &StoredEvent) -> Result<Value> {
    let epic = control.epic(event.epic.unwrap_or_default()).await?;
    let what = match event.kind {
        EventKind::Escalated => "has stalled, and needs a person",
        EventKind::Stuck => "is stuck without an answer from the architect",
        _ => "awaits review",
    };
    let url = control.review_url(epic.id);
    Ok(json!({
        "text": format!("The plan for {}#{} {what}: {url}", epic.repo, epic.issue),
        "id": id, "kind": event.kind, "at": event.at, "detail": event.detail,
        "epic": epic.id, "revision": event.revision, "repo": epic.repo, "issue": epic.issue, "url": url,
    }))
}

impl Receiver {
    fn new(config: &Config) -> anyhow::Result<Option<Self>> {
        let Some(notify) = &config.settings.planning.notify else { return Ok(None) };
        let url = reqwest::Url::parse(config.secret(&notify.url)?.expose_secret()).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.context("planning.notify.url: that is not an http or https URL")?;
        let ca_file = config.settings.upstream.ca_file.as_ref().map(|file| config.path(file));
        let secret = notify.secret.as_ref().map(|secret| config.secret(secret)).transpose()?;
        Ok(Some(Self { client: web::client(&url, ca_file.as_deref())?, url, secret }))
    }

    async fn send(&self, payload: &Value) -> Result<()> {
        let body = payload.to_string();
        let mut request = self.client.post(self.url.clone()).header("content-type", "application/json");
        if let Some(secret) = &self.secret {
            request = request.header("x-repogate-signature-256", web::signature(secret, body.as_bytes()));
        }
        let answer = request.body(body).timeout(Duration::from_secs(10)).send().await;
        match answer.map_err(|error| anyhow::Error::from(error.without_url()))?.status() {
            status if status.is_success() => Ok(()),
            status => Err(Error::Answer(format!("the receiver answered {status}"))),
        }
    }
}
