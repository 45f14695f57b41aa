//! A record as queries give it.

use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::audit::format::line;
use crate::audit::{Head, Kind, Record, Verdict};

/// It serialises as its line does, with a write's outcome filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub record: Record<'static>,
    pub head: Head,
    /// For going on from here. In a sound log it is the record's `seq`.
    pub cursor: u64,
}

impl Entry {
    pub(super) fn parse(line: &[u8], cursor: u64) -> Option<Self> {
        let record = serde_json::from_str(str::from_utf8(line).ok()?).ok()?;
        Some(Self { record, head: Head::of_line(line)?, cursor })
    }

    /// A write that is under way, or that was when the proxy died.
    pub fn awaits_outcome(&self) -> bool {
        let record = &self.record;
        record.kind == Kind::Request
            && record.verdict == Some(Verdict::Allow)
            && record.status.is_none()
            && record.duration.is_none()
    }

    /// The decision stands as it was made; the outcome adds how the request ended.
    pub(super) fn join(&mut self, outcome: Record<'static>) {
        let record = &mut self.record;
        record.status = outcome.status;
        record.duration = outcome.duration;
        record.bytes_in = outcome.bytes_in.or(record.bytes_in);
        record.bytes_out = outcome.bytes_out;
        record.screened = outcome.screened;
        record.github_request_id = outcome.github_request_id;
        record.created = outcome.created;
        if !outcome.message.is_empty() {
            record.message = outcome.message;
        }
    }

    pub fn to_json(&self) -> String {
        let mut json = Vec::with_capacity(768);
        line::encode(&self.record, &mut json);
        self.head.stamp(&mut json);
        String::from_utf8_lossy(&json).into_owned()
    }
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        RawValue::from_string(self.to_json()).map_err(S::Error::custom)?.serialize(serializer)
    }
}
