//! What one line of the log says.

use std::borrow::Cow;
use std::net::SocketAddr;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};
use strum::{EnumIter, IntoStaticStr};

use super::Id;
use crate::policy::{Access, Reason};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, EnumIter, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    /// A decision. For a write it is on disk before forwarding, and so has no `status`.
    #[default]
    Request,
    /// How the request with the same id ended. Queries show the two as one.
    Outcome,
    /// What an operator or the control plane did.
    Admin,
    /// What the log did to itself: retention, and recovery from a crash.
    System,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumIter, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Allow,
    Deny,
    /// A fault of ours or GitHub's kept the request from being judged or served.
    Error,
}

/// Empty text and `None` are left out of the line. Overlong text is clipped; accesses never are.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Record<'a> {
    pub kind: Kind,
    /// When the request arrived. Kept to the millisecond.
    pub time: Timestamp,
    pub id: Id,
    pub agent: Cow<'a, str>,
    pub client: Option<SocketAddr>,
    pub method: Cow<'a, str>,
    pub host: Cow<'a, str>,
    /// Anything from a `?` on is left out, since a query string may be signed.
    pub path: Cow<'a, str>,
    /// The GraphQL operation.
    pub operation: Cow<'a, str>,
    pub accesses: Cow<'a, [Access]>,
    pub verdict: Option<Verdict>,
    pub reason: Option<Reason>,
    pub message: Cow<'a, str>,
    /// The setting that decided.
    pub rule: Cow<'a, str>,
    /// Which of `accesses` was refused.
    pub denied_access: Option<usize>,
    /// It was denied before all of its accesses were known.
    pub cut_short: bool,
    pub status: Option<u16>,
    /// Of the request's body.
    pub bytes_in: Option<u64>,
    /// Of the answer's body.
    pub bytes_out: Option<u64>,
    #[serde(rename = "duration_us", deserialize_with = "microseconds")]
    pub duration: Option<Duration>,
    pub github_request_id: Cow<'a, str>,
    /// The version of the policy that decided.
    pub policy: Cow<'a, str>,
    /// The id of the minted credential; never its secret.
    pub credential: Cow<'a, str>,
    pub grant: Cow<'a, str>,
    pub epic: Cow<'a, str>,
    pub task: Cow<'a, str>,
    /// What a write created: its URL or id.
    pub created: Cow<'a, str>,
    /// How many objects were taken out of the answer.
    pub screened: u64,
    /// Who took an admin action.
    pub actor: Cow<'a, str>,
    /// An admin or system action, such as `epic.approve`.
    pub action: Cow<'a, str>,
    pub target: Cow<'a, str>,
    pub detail: Option<serde_json::Value>,
}

fn microseconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    Ok(Option::deserialize(deserializer)?.map(Duration::from_micros))
}

impl<'a> Record<'a> {
    /// An admin action, with a new id.
    pub fn admin(now: Timestamp, actor: &'a str, action: &'a str, target: &'a str) -> Self {
        Self {
            kind: Kind::Admin,
            time: now,
            id: Id::new(now),
            actor: actor.into(),
            action: action.into(),
            target: target.into(),
            ..Self::default()
        }
    }

    pub(super) fn system(
        now: Timestamp,
        action: &'a str,
        target: &'a str,
        detail: serde_json::Value,
    ) -> Self {
        Self { kind: Kind::System, detail: Some(detail), ..Self::admin(now, "", action, target) }
    }
}
