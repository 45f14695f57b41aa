//! Policy work: why a verdict fell, what a new policy would change, and tests of a policy. No I/O.
//!
//! No rule lives here. Requests go through [`crate::resolve::Call`], verdicts come from
//! [`crate::policy::decide`], and a proposed change is tried on a copy of the settings.

mod change;
mod explanation;
mod judge;
mod logged;
mod mend;
mod replay;
mod request;
mod steps;
mod suite;
mod trial;
mod world;

pub use change::{Change, Edit};
pub use explanation::{Explanation, Logged, explain_record, explain_request};
pub use judge::{Circumstances, Ruling};
pub use logged::Doubt;
pub use mend::Mend;
pub use replay::{Group, Likeness, Replay, Shift};
pub use request::Request;
pub use steps::{Stage, Step};
pub use suite::{CaseResult, Suite};
pub use world::World;
