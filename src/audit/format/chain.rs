//! The hash chain: each line ends in its number, and a digest of itself and the digest before.

use std::fmt;
use std::str::FromStr;

use aws_lc_rs::digest::{SHA256, digest};
use serde::Serialize;

const SEQ: &[u8] = b",\"seq\":";
const CHAIN: &[u8] = b",\"chain\":\"";
const CLOSE: &[u8] = b"\"}";
type Digits = [u8; 32];

/// A place in the chain, written `SEQ:CHAIN`. Kept elsewhere, it vouches for every record up to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "String")]
pub struct Head {
    pub seq: u64,
    chain: Digits,
}

impl Head {
    pub const START: Self = Self { seq: 0, chain: [b'0'; 32] };

    /// Writes `body`, a line without its ending, as the next record, and moves on to it.
    pub(in crate::audit) fn seal(&mut self, body: &[u8], out: &mut Vec<u8>, scratch: &mut Vec<u8>) {
        self.seq = self.seq.saturating_add(1);
        let start = out.len();
        out.extend_from_slice(body);
        self.number(out);
        self.chain = self.link(out.get(start..).unwrap_or_default(), scratch);
        self.close(out);
        out.push(b'\n');
    }

    /// Gives `body` the ending of the line at this place.
    pub(in crate::audit) fn stamp(&self, body: &mut Vec<u8>) {
        self.number(body);
        self.close(body);
    }

    fn number(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(SEQ);
        out.extend_from_slice(itoa::Buffer::new().format(self.seq).as_bytes());
    }

    fn close(&self, out: &mut Vec<u8>) {
        for part in [CHAIN, &self.chain, CLOSE] {
            out.extend_from_slice(part);
        }
    }

    pub(in crate::audit) fn renumbered(self, seq: u64) -> Self {
        Self { seq, ..self }
    }

    /// Whether `line` would come straight after this place, were its number put right.
    pub(in crate::audit) fn is_followed_by_misnumbered(&self, line: &[u8]) -> bool {
        let (Some(claimed), Some(end)) = (Self::of_line(line), memchr::memmem::rfind(line, SEQ)) else {
            return false;
        };
        let mut mended = line.split_at(end).0.to_vec();
        claimed.renumbered(self.seq.saturating_add(1)).stamp(&mut mended);
        self.is_followed_by(&mended, &mut Vec::new())
    }

    /// Whether what follows the last newline is no line cut short, but a whole one that lost its newline.
    pub(in crate::audit) fn is_followed_by_unended(&self, tail: &[u8]) -> bool {
        tail.split_last().is_some_and(|(_, line)| self.is_followed_by(line, &mut Vec::new()))
    }

    /// The place that a line claims for itself.
    pub(in crate::audit) fn of_line(line: &[u8]) -> Option<Self> {
        let (covered, chain) = split(line)?;
        let (_, number) = covered.split_at(memchr::memrchr(b':', covered)? + 1);
        Some(Self { seq: str::from_utf8(number).ok()?.parse().ok()?, chain: *chain })
    }

    /// Whether `line` is, byte for byte, one that was written straight after this place.
    pub(in crate::audit) fn is_followed_by(&self, line: &[u8], scratch: &mut Vec<u8>) -> bool {
        split(line).is_some_and(|(covered, chain)| self.link(covered, scratch) == *chain)
    }

    /// Copying into `scratch` for one call is cheaper than a digest context, which allocates.
    fn link(&self, covered: &[u8], scratch: &mut Vec<u8>) -> Digits {
        scratch.clear();
        scratch.extend_from_slice(&self.chain);
        scratch.extend_from_slice(covered);
        super::hex_digits(digest(&SHA256, scratch).as_ref())
    }
}

fn split(line: &[u8]) -> Option<(&[u8], &Digits)> {
    let (rest, chain) = line.strip_suffix(CLOSE)?.split_last_chunk()?;
    Some((rest.strip_suffix(CHAIN)?, chain))
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.seq, self.chain.escape_ascii())
    }
}

impl From<Head> for String {
    fn from(head: Head) -> Self {
        head.to_string()
    }
}

impl FromStr for Head {
    type Err = String;
    fn from_str(typed: &str) -> Result<Self, String> {
        let read = || {
            let (seq, chain) = typed.trim().split_once(':')?;
            let chain: [u8; 16] = hex::FromHex::from_hex(chain).ok()?;
            Some(Self {
                seq: seq.parse().ok().filter(|seq| *seq < 1 << 62)?,
                chain: super::hex_digits(&chain),
            })
        };
        read().ok_or_else(|| format!("{typed:?} is not a head: a record's number, a colon and 32 hex digits"))
    }
}

crate::text::deserialize_by_parsing!(Head);

impl Default for Head {
    fn default() -> Self {
        Self::START
    }
}
