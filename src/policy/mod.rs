//! Who may do what. An agent, its accesses and a snapshot of the gate become a verdict. No I/O.

mod access;
mod action;
mod agent;
mod budget;
mod decide;
mod denial;
pub mod gate;
mod hosts;
mod levers;
mod patterns;
mod repo;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use access::{Access, Destination, OWN_SECRET, RefChange, Subject};
pub use action::{Action, ActionSet, Mode};
pub use agent::{Agent, Reach};
pub use budget::{Budget, Usage};
pub use decide::{Permit, decide};
pub use denial::{Denial, Reason};
pub use gate::Gate;
pub use hosts::{HostPattern, HostRule, address_is_allowed};
pub use levers::{Contact, Grant, Levers, Minted, Narrowing};
pub use patterns::{Pattern, Patterns};
pub use repo::{RepoName, RepoPattern};

/// The rules of one configuration. A reload makes a new one.
#[derive(Debug, Default)]
pub struct Policy {
    pub agents: BTreeMap<String, Arc<Agent>>,
    /// Beside each repository's default branch.
    pub protected_branches: Patterns,
    pub protected_paths: Patterns,
    pub protected_labels: Vec<String>,
}

impl Policy {
    /// A path with a closing slash stands for everything under it.
    pub fn protects_path(&self, path: &str) -> bool {
        if path.ends_with('/') {
            self.protected_paths.may_match_under(path)
        } else {
            self.protected_paths.matches(path)
        }
    }

    /// GitHub ignores letter case and surrounding space in a label's name.
    pub fn protects_label(&self, name: &str) -> bool {
        let name = name.trim().to_lowercase();
        self.protected_labels.iter().any(|label| label.trim().to_lowercase() == name)
    }
}
