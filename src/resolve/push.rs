//! The commands at the start of a push, and git's way of refusing them. See gitprotocol-pack(5).

use crate::policy::{Denial, RefChange};
use crate::text::{clipped, printable};

pub const MAX_COMMAND_BYTES: usize = 2 << 20;
const MAX_REFS: usize = 10_000;
const FLUSH: &[u8] = b"0000";
/// The smaller of the two side-band limits, less the length and the band.
const MAX_BAND_BYTES: usize = 995;

#[derive(Clone, Debug, Default)]
pub struct Push {
    /// `old` is absent for a creation, and `new` for a deletion.
    pub changes: Vec<RefChange>,
    capabilities: Vec<String>,
}

/// Moves `offset` past each whole packet, and tells whether it has passed the flush that ends the commands.
pub fn skip_commands(received: &[u8], offset: &mut usize) -> Result<bool, Denial> {
    while let Some(packet) = packet(received.get(*offset..).unwrap_or_default())? {
        *offset += packet.len();
        if packet == FLUSH {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The first packet with its length, if all of it is there.
fn packet(bytes: &[u8]) -> Result<Option<&[u8]>, Denial> {
    let Some(digits) = bytes.get(..4) else { return Ok(None) };
    let mut length = [0; 2];
    match hex::decode_to_slice(digits, &mut length).map(|()| u16::from_be_bytes(length)) {
        Ok(0) => Ok(Some(digits)),
        Ok(length @ 5..=65520) => Ok(bytes.get(..length.into())),
        _ => Err(Denial::malformed("the push is not made of git's packets")),
    }
}

/// Adds `no-thin` to the capabilities that a server offers. A thin pack leans on file contents that
/// the proxy would first have to fetch.
pub fn forbid_thin_packs(advertisement: &[u8]) -> Option<Vec<u8>> {
    let mut offset = 0;
    loop {
        let (before, rest) = advertisement.split_at_checked(offset)?;
        let packet = packet(rest).ok()??;
        if packet.contains(&0) {
            let line = [packet.get(4..)?.trim_ascii_end(), b" no-thin\n"].concat();
            return Some([before, &framed(b"", &line), rest.get(packet.len()..)?].concat());
        }
        offset += packet.len();
    }
}

impl Push {
    /// Where the pack starts in the body: after the commands, and the push options if there are any.
    pub fn pack_offset(&self, start: &[u8]) -> Option<usize> {
        let mut offset = 0;
        let sections =
            1 + usize::from(self.capabilities.iter().any(|capability| capability == "push-options"));
        (0..sections).all(|_| skip_commands(start, &mut offset) == Ok(true)).then_some(offset)
    }

    /// Stricter than git's server, which would also take commands from odd places.
    pub fn parse(mut bytes: &[u8]) -> Result<Self, Denial> {
        let mut push = Self::default();
        loop {
            let packet =
                packet(bytes)?.ok_or_else(|| Denial::malformed("the push ends inside its commands"))?;
            bytes = bytes.get(packet.len()..).unwrap_or_default();
            match packet.get(4..) {
                Some([]) | None => return Ok(push),
                Some(line) => push
                    .add(str::from_utf8(line).map_err(|_| Denial::malformed("a ref's name is not UTF-8"))?)?,
            }
        }
    }

    fn add(&mut self, line: &str) -> Result<(), Denial> {
        let mut line = line.strip_suffix('\n').unwrap_or(line);
        if self.changes.is_empty() {
            if line.strip_prefix("shallow ").is_some_and(is_object_id) {
                return Ok(());
            }
            if let Some((command, capabilities)) = line.split_once('\0') {
                self.capabilities = capabilities.split_whitespace().map(String::from).collect();
                line = command;
            }
        }
        if line == "push-cert" {
            return Err(Denial::malformed("signed pushes are not supported; push without --signed"));
        }
        if self.changes.len() == MAX_REFS {
            return Err(Denial::too_large("the number of refs in one push", MAX_REFS));
        }
        let mut words = line.splitn(3, ' ');
        match (words.next(), words.next(), words.next()) {
            (Some(old), Some(new), Some(name))
                if is_object_id(old) && is_object_id(new) && old.len() == new.len() =>
            {
                self.changes.push(RefChange {
                    name: name.to_owned(),
                    old: commit(old),
                    new: commit(new),
                    may_force: commit(old).is_some() && commit(new).is_some(),
                    ..RefChange::default()
                });
                Ok(())
            }
            _ => Err(Denial::malformed("a command of the push is not `OLD NEW REF`")),
        }
    }

    /// The report that makes git print `why` beside each ref. Nothing, if the client reads no report.
    pub fn refusal(&self, why: impl Fn(&RefChange) -> String) -> Option<Vec<u8>> {
        let offers = |prefix| self.capabilities.iter().any(|capability| capability.starts_with(prefix));
        let mut report = framed(b"", b"unpack ok\n");
        for change in &self.changes {
            let line =
                format!("ng {} {}\n", clipped(&change.name, 1024), clipped(&printable(&why(change)), 2048));
            report.extend(framed(b"", line.as_bytes()));
        }
        report.extend(FLUSH);
        if offers("side-band") {
            report = report.chunks(MAX_BAND_BYTES).flat_map(|chunk| framed(b"\x01", chunk)).collect();
            report.extend(FLUSH);
        }
        offers("report-status").then_some(report)
    }
}

fn framed(band: &[u8], data: &[u8]) -> Vec<u8> {
    [format!("{:04x}", 4 + band.len() + data.len()).as_bytes(), band, data].concat()
}

pub fn is_object_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Nothing for the id of zeros, which stands for no commit, or for text that is no id.
pub(super) fn commit(id: &str) -> Option<String> {
    (is_object_id(id) && id.bytes().any(|digit| digit != b'0')).then(|| id.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn body(lines: &[String]) -> Vec<u8> {
        [lines.iter().flat_map(|line| framed(b"", line.as_bytes())).collect(), FLUSH.to_vec()].concat()
    }

    fn command(name: &str) -> String {
        format!("{} {} {name}", "0".repeat(40), "a".repeat(40))
    }

    #[test]
    fn every_ref_is_read_and_refused() {
        let lines = [
            format!("shallow {}", "b".repeat(40)),
            command("refs/heads/a\0 report-status"),
            command("refs/heads/b\n"),
        ];
        let push = Push::parse(&body(&lines)).unwrap();
        assert_eq!(
            push.changes.iter().map(|c| (&*c.name, c.old.is_some())).collect::<Vec<_>>(),
            [("refs/heads/a", false), ("refs/heads/b", false)]
        );
        let report = push.refusal(|_| "no".into()).unwrap();
        assert_eq!(report, b"000eunpack ok\n0017ng refs/heads/a no\n0017ng refs/heads/b no\n0000");
    }

    #[test]
    fn the_end_of_the_commands_is_found_across_chunks() {
        let (bytes, mut offset) = (body(&[command("refs/heads/a")]), 0);
        assert_eq!(skip_commands(&bytes[..bytes.len() - 1], &mut offset), Ok(false));
        assert_eq!((skip_commands(&bytes, &mut offset), offset), (Ok(true), bytes.len()));
    }

    #[test]
    fn commands_in_odd_places_are_refused() {
        assert!(Push::parse(&body(&["push-cert\0 x".into(), command("refs/heads/main")])).is_err());
        assert!(
            Push::parse(&body(&[command("refs/heads/a"), format!("shallow {}", "b".repeat(40))])).is_err()
        );
        assert!(Push::parse(b"0001").is_err() && Push::parse(b"+004").is_err());
    }
}
