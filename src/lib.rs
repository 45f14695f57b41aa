//! repogate confines AI agents to the GitHub repositories that they were given.
//!
//! `docs/architecture.md` has the map of these modules.

pub mod cli;
pub mod planner;
pub mod text;
