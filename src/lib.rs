//! repogate confines AI agents to the GitHub repositories that they were given.
//!
//! `docs/architecture.md` has the map of these modules.

pub mod admin;
pub mod appliance;
pub mod audit;
pub mod cli;
pub mod config;
pub mod explain;
pub mod github;
pub mod governor;
pub mod inspect;
pub mod planner;
pub mod plans;
pub mod policy;
pub mod proxy;
pub mod resolve;
pub mod screen;
pub mod store;
pub mod text;
pub mod upstream;
