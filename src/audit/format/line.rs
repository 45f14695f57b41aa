//! A record as one line of JSON. Every line starts alike, so that it can be indexed without parsing:
//! version, time and id at fixed places, then the facets, which end with `actions`.

use std::io::Write;
use std::net::SocketAddr;
use std::sync::LazyLock;

use jiff::fmt::temporal::DateTimePrinter;
use memchr::memmem::Finder;
use serde::Serialize;
use smallvec::SmallVec;

use crate::audit::{Id, Record};
use crate::text::clipped;

const OPENING: &[u8] = b"{\"v\":1,\"time\":\"";
const ID: &[u8] = b"\",\"id\":\"";
/// Agents choose much of a record's text, and must not choose how fast the disk fills.
const MAX_TEXT: usize = 2048;

/// Appends the line, short of the ending that the chain gives it.
pub fn encode(record: &Record<'_>, out: &mut Vec<u8>) {
    const PRINTER: DateTimePrinter = DateTimePrinter::new().precision(Some(3));
    out.extend_from_slice(OPENING);
    let _ = PRINTER.print_timestamp(&record.time, &mut *out);
    out.extend_from_slice(ID);
    out.extend_from_slice(&record.id.digits());
    out.push(b'"');

    let mut line = Fields(out);
    line.text("kind", record.kind.into());
    line.text("verdict", record.verdict.map_or("", Into::into));
    line.text("reason", record.reason.map_or("", Into::into));
    line.text("agent", &record.agent);
    line.text("action", &record.action);
    line.names("repos", record.accesses.iter().filter_map(|access| Some(access.repo.as_ref()?.as_str())));
    line.names("actions", record.accesses.iter().map(|access| access.action.name()));

    line.address("client", record.client);
    line.text("method", &record.method);
    line.text("host", &record.host);
    line.text("path", without_query(&record.path));
    line.text("operation", &record.operation);
    line.json("accesses", Some(&record.accesses).filter(|accesses| !accesses.is_empty()));
    line.json("denied_access", record.denied_access);
    line.json("cut_short", record.cut_short.then_some(true));
    line.text("rule", &record.rule);
    line.text("message", &record.message);
    line.text("policy", &record.policy);
    line.text("credential", &record.credential);
    line.text("grant", &record.grant);
    line.text("epic", &record.epic);
    line.text("task", &record.task);
    line.json("status", record.status);
    line.json("bytes_in", record.bytes_in);
    line.json("bytes_out", record.bytes_out);
    line.json("duration_us", record.duration.map(|took| u64::try_from(took.as_micros()).unwrap_or(u64::MAX)));
    line.text("github_request_id", &record.github_request_id);
    line.text("created", without_query(&record.created));
    line.json("screened", Some(record.screened).filter(|count| *count > 0));
    line.text("actor", &record.actor);
    line.text("target", &record.target);
    line.json("detail", record.detail.as_ref());
}

/// The start of a line.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    pub time: &'a [u8; 24],
    pub id_millisecond: i64,
    /// The members from `kind` to `actions`, without braces.
    pub facets: &'a [u8],
}

impl<'a> Start<'a> {
    pub fn of(line: &'a [u8]) -> Option<Self> {
        // Quotes within text are escaped, so only the key itself can match.
        static LAST_FACET: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(b"\"actions\":["));
        let (time, rest) = line.strip_prefix(OPENING)?.split_first_chunk()?;
        let (id, rest) = rest.strip_prefix(ID)?.split_first_chunk::<{ Id::DIGITS }>()?;
        let rest = rest.strip_prefix(b"\",")?;
        let last = LAST_FACET.find(rest)?;
        let end = last + memchr::memchr(b']', rest.get(last..)?)?;
        let id_millisecond = i64::from_str_radix(str::from_utf8(id.get(..12)?).ok()?, 16).ok()?;
        Some(Self { time, id_millisecond, facets: rest.get(..=end)? })
    }

    pub fn is_outcome(&self) -> bool {
        self.facets.starts_with(b"\"kind\":\"outcome\"")
    }
}

fn without_query(url: &str) -> &str {
    url.split_once('?').map_or(url, |(path, _)| path)
}

/// Writing to memory cannot fail, so results are dropped.
struct Fields<'a>(&'a mut Vec<u8>);

impl Fields<'_> {
    #[inline(always)]
    fn key(&mut self, key: &str) {
        self.0.extend_from_slice(b",\"");
        self.0.extend_from_slice(key.as_bytes());
        self.0.extend_from_slice(b"\":");
    }

    #[inline(always)]
    fn text(&mut self, key: &str, text: &str) {
        if !text.is_empty() {
            self.key(key);
            self.string(clipped(text, MAX_TEXT));
        }
    }

    fn string(&mut self, text: &str) {
        // Without an early exit this compiles to vector instructions.
        if text.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\')) {
            let _ = serde_json::to_writer(&mut *self.0, text);
        } else {
            self.0.push(b'"');
            self.0.extend_from_slice(text.as_bytes());
            self.0.push(b'"');
        }
    }

    #[inline(always)]
    fn json(&mut self, key: &str, value: Option<impl Serialize>) {
        if let Some(value) = value {
            self.key(key);
            let _ = serde_json::to_writer(&mut *self.0, &value);
        }
    }

    fn names<'n>(&mut self, key: &str, names: impl Iterator<Item = &'n str>) {
        let mut names: SmallVec<[&str; 8]> = names.collect();
        names.sort_unstable();
        names.dedup();
        self.key(key);
        self.0.push(b'[');
        for (number, name) in names.iter().enumerate() {
            if number > 0 {
                self.0.push(b',');
            }
            self.string(name);
        }
        self.0.push(b']');
    }

    fn address(&mut self, key: &str, address: Option<SocketAddr>) {
        let Some(address) = address else { return };
        self.key(key);
        if let SocketAddr::V4(address) = address {
            // `Display` would take a third of the time of the whole line.
            let [a, b, c, d] = address.ip().octets().map(u16::from);
            for (lead, number) in [(b'"', a), (b'.', b), (b'.', c), (b'.', d), (b':', address.port())] {
                self.0.push(lead);
                self.0.extend(itoa::Buffer::new().format(number).bytes());
            }
            self.0.push(b'"');
        } else {
            let _ = write!(self.0, "\"{address}\"");
        }
    }
}

/// The lines of `text` that have their newline, without it.
pub fn whole_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', text)
        .filter_map(move |end| text.get(std::mem::replace(&mut start, end + 1)..end))
}
