//! A fake GitHub on loopback, and a harness that runs the real binary in front of it.
//!
//! ```ignore
//! let rig = Rig::start(env!("CARGO_BIN_EXE_repogate"), json!({"protected_branches": ["release/*"]}));
//! rig.agent("read").get("api.github.com/repos/acme/secrets").assert_denied("repo-not-allowed");
//! assert!(rig.github.forwarded().is_empty());
//! ```
//!
//! Every call blocks, and panics when the harness itself cannot go on.

#![allow(dead_code, unused_imports, reason = "each program that includes this uses a part of it")]
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "a broken harness should stop the test"
)]

mod agent;
pub mod github;
mod message;
mod process;
mod rig;
mod sandbox;
mod server;
pub mod tls;
mod wait;

pub use agent::{Agent, Connection, Http, TlsStream, basic, read_head};
pub use github::FakeGitHub;
pub use github::world::{DESIGN, LIBRARY, Repo, SECRETS, WIDGETS, WIDGETS_PRIVATE};
pub use message::{Reply, Request, gzip};
pub use process::{Process, Signal};
pub use rig::{MODES, Rig, Setup, secret_of};
pub use sandbox::{Ran, Sandbox};
pub use server::Server;
pub use wait::{PATIENCE, eventually, run};
