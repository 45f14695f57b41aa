//! Why a request is refused.

use serde::{Deserialize, Serialize};
use strum::{EnumIter, EnumString, IntoStaticStr};

/// In order of precedence: where several apply, the first is given.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    EnumIter,
    EnumString,
    IntoStaticStr,
    strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Reason {
    Unauthenticated,
    HostNotAllowed,
    AddressNotAllowed,
    TooLarge,
    Malformed,
    RepoUnresolved,
    RepoNotAllowed,
    ModeTooLow,
    BranchProtected,
    PathProtected,
    LabelProtected,
    SecretInRequest,
    Paused,
    PlanNotApproved,
    RateLimited,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial {
    pub reason: Reason,
    /// What was asked, why not, and what would allow it. The agent sees this.
    pub message: String,
    /// The setting that decided, where one did.
    pub rule: Option<&'static str>,
    /// Which of the request's accesses was refused.
    pub access: Option<usize>,
    /// When a rate limit lifts.
    pub retry_at: Option<jiff::Timestamp>,
    /// It came before all look-ups were made or the commits inspected, so the request may have more accesses.
    pub cut_short: bool,
}

impl Denial {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), rule: None, access: None, retry_at: None, cut_short: false }
    }

    pub fn by(self, rule: &'static str) -> Self {
        Self { rule: Some(rule), ..self }
    }

    pub fn malformed(message: impl Into<String>) -> Self {
        Self::new(Reason::Malformed, message)
    }

    pub fn unresolved(message: impl Into<String>) -> Self {
        Self::new(Reason::RepoUnresolved, message)
    }

    pub fn too_large(what: &str, limit: usize) -> Self {
        Self::new(Reason::TooLarge, format!("{what} is over the limit of {limit}"))
    }
}
