//! A request becomes accesses, or facts to look up first. No I/O.

mod site;

pub use site::{GitHubHost, Site};
