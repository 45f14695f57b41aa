//! The audit log: hash-chained JSON lines, and answers from them. `docs/audit.md` has the format.

mod format;
mod id;
mod record;
mod settings;
mod write;

pub use format::Head;
pub use id::Id;
pub use record::{Kind, Record, Verdict};
pub use settings::Settings;
pub use write::{Log, Unwritable};
