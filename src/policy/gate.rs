//! The control plane's say in a verdict: who is paused, and who holds which task.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Access, Agent, Denial, Reason};

/// An immutable snapshot. The control plane publishes a new one before it acknowledges a change.
#[derive(Clone, Debug, Default)]
pub struct Gate {}

/// The task that a write is made under.
#[derive(Debug)]
pub struct Claim {
    pub epic: String,
    pub task: String,
}

impl Claim {
    /// Notes activity, which renews the lease.
    pub fn touch(&self, _now: Timestamp) {}
}

impl Gate {
    /// Judges one write that the agent's own rights allow.
    pub fn admit(
        &self,
        agent: &Agent,
        access: &Access,
        _now: Timestamp,
    ) -> Result<Option<Arc<Claim>>, Denial> {
        if agent.require_plan {
            let message = format!("{access} needs a claimed task of an approved plan");
            return Err(Denial::new(Reason::PlanNotApproved, message).by("require_plan"));
        }
        Ok(None)
    }
}
