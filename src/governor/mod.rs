//! The running control plane. [`Control`] applies a change to the store, the log and the gate as one
//! step; [`Governor`] makes the changes that time and GitHub call for.

mod architect;
mod comments;
mod control;
mod entry;
mod error;
mod fleet;
mod history;
mod issues;
mod ledger;
pub mod logs;
mod merges;
mod metrics;
mod mirror;
mod notify;
mod passes;
mod pause;
mod per_config;
mod polling;
mod step;
mod task_ref;
mod tick;
mod watched;
pub mod web;
mod work;

pub use control::{Clock, Control, PAUSED_NOTICE, Summary};
pub use error::{Error, Result};
pub use issues::{GitHubIssue, Label, numbered};
pub use mirror::{Mirror, Passes};
pub use passes::Giving;
pub use per_config::PerConfig;
pub use step::Step;
pub use task_ref::TaskRef;
pub use tick::Governor;
pub use work::Offer;

/// The names that steps are recorded under.
pub mod actor {
    pub const GOVERNOR: &str = "governor";

    pub fn agent(name: &str) -> String {
        format!("agent:{name}")
    }

    pub fn github(login: &str) -> String {
        format!("github:{login}")
    }

    pub fn token(name: &str) -> String {
        format!("token:{name}")
    }
}
