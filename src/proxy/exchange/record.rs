//! What the log and the metrics say of an exchange.

use std::borrow::Cow;
use std::sync::atomic::Ordering;

use super::{Exchange, Stage, Stop};
use crate::audit::{Kind, Record, Verdict};
use crate::policy::{Denial, Subject};

impl Exchange {
    /// The accesses quote the request, and go to the log once they have been judged.
    pub fn blank_out_secrets(&mut self) {
        for access in &mut self.accesses {
            let quoted = match &mut access.subject {
                Some(Subject::Ref(change)) => [Some(&mut change.name), change.source.as_mut()],
                Some(Subject::Path(text) | Subject::Label(text) | Subject::Secret(text)) => {
                    [Some(text), None]
                }
                Some(Subject::Host(host)) => [host.path.as_mut(), None],
                None => [None, None],
            };
            for text in quoted.into_iter().chain([access.target.as_mut()]).flatten() {
                if let Cow::Owned(blanked) = self.live.scanner.blank_out(text) {
                    *text = blanked;
                }
            }
        }
    }

    fn agent_name(&self) -> &str {
        // An unknown name is left out: it may be a secret typed in the wrong place.
        let is_known = |name: &&str| self.is_identified || self.live.config.policy.agents.contains_key(*name);
        self.session.login.as_ref().map(|login| login.name.as_str()).filter(is_known).unwrap_or_default()
    }

    fn verdict(&self) -> (Verdict, Option<&Denial>) {
        match (&self.stop, self.stage) {
            (Some(Stop::Denied(denial)), _) => (Verdict::Deny, Some(denial)),
            (Some(Stop::Fault(_)), _) | (None, Stage::Judging) => (Verdict::Error, None),
            (None, _) => (Verdict::Allow, None),
        }
    }

    pub(super) fn decision(&self) -> Record<'_> {
        let (verdict, denial) = self.verdict();
        let (epic, task) = self.task.as_ref().map_or(("", ""), |(epic, task)| (epic, task));
        Record {
            time: self.time,
            id: self.id,
            agent: self.agent_name().into(),
            client: Some(self.session.client),
            method: self.method.as_str().into(),
            host: self.session.target.as_ref().map_or("", |target| &target.host).into(),
            path: self.live.scanner.blank_out(self.uri.path()),
            operation: self.operation.as_str().into(),
            accesses: self.accesses.as_slice().into(),
            verdict: Some(verdict),
            reason: denial.map(|denial| denial.reason),
            rule: denial.and_then(|denial| denial.rule).unwrap_or_default().into(),
            denied_access: denial.and_then(|denial| denial.access),
            // The requests within a refused CONNECT are never seen.
            cut_short: denial.is_some_and(|denial| denial.cut_short || self.method == http::Method::CONNECT),
            policy: self.live.config.version.as_str().into(),
            detail: self.detail.clone(),
            epic: epic.into(),
            credential: self.credential.as_deref().unwrap_or_default().into(),
            grant: self.grant.as_str().into(),
            task: task.into(),
            ..Record::default()
        }
    }

    pub(super) fn last_record(&self) -> Record<'_> {
        let base = match self.stage {
            Stage::Committed => Record {
                kind: Kind::Outcome,
                time: self.time,
                id: self.id,
                agent: self.agent_name().into(),
                ..Record::default()
            },
            _ => self.decision(),
        };
        Record {
            message: self.stop.as_ref().map_or("", Stop::message).into(),
            status: self.status.map(|status| status.as_u16()),
            bytes_in: Some(self.total_in()),
            bytes_out: Some(self.bytes_out),
            duration: Some(self.started.elapsed()),
            github_request_id: self
                .github_request_id
                .as_ref()
                .and_then(|id| id.to_str().ok())
                .unwrap_or_default()
                .into(),
            created: self.created.as_str().into(),
            screened: self.screened,
            ..base
        }
    }

    fn total_in(&self) -> u64 {
        self.bytes_in + self.streamed_in.as_ref().map_or(0, |counter| counter.load(Ordering::Relaxed))
    }

    pub(super) fn count(&mut self) {
        let (metrics, (verdict, denial)) = (&self.appliance().metrics, self.verdict());
        metrics
            .requests
            .with_label_values(&[
                self.agent_name(),
                verdict.into(),
                denial.map_or("", |denial| denial.reason.into()),
            ])
            .inc();
        metrics.duration.observe(self.started.elapsed().as_secs_f64());
        metrics.bytes_in.inc_by(self.total_in());
        metrics.bytes_out.inc_by(self.bytes_out);
        metrics.screened.inc_by(self.screened);
        self.stage = Stage::Recorded;
    }
}
