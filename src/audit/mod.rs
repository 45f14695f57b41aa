//! The audit log: hash-chained JSON lines, and answers from them. `docs/audit.md` has the format.

mod export;
mod format;
mod id;
mod read;
mod record;
mod retention;
mod settings;
mod verify;
mod write;

pub use export::{Exporter, Format};
pub use format::Head;
pub use id::Id;
pub use read::{AnyOf, Counts, Entry, Filter, Follow, Moment, Order, Page, Reader, Summary, Tally};
pub use record::{Kind, Record, Verdict};
pub use settings::{Period, Settings, Size};
pub use verify::{Break, Checks, Fault, Verified, noted_head, verify};
pub use write::{Log, Unwritable};
