//! A pack, indexed by git and scanned for secrets.

use std::io::{BufRead, Read};
use std::sync::Arc;

use super::git::{self, Budget, Git};
use super::inflation::{self, MAX_OBJECT_BYTES};
use super::{Error, Spooled};
use crate::policy::Denial;
use crate::resolve::SecretScanner;

const SCAN_BYTES: u64 = 1 << 20;
/// Longer than any secret, so that none is missed between two pieces.
const SCAN_OVERLAP: usize = 8 << 10;

/// One that is within the limits on its size.
pub struct Pack {
    pub push: Arc<Spooled>,
    /// For git to index it. Chains of deltas can cost more than their sizes tell.
    cpu_seconds: u64,
}

/// An object of the pack that holds a secret.
pub struct Leak {
    pub object: String,
    pub object_type: String,
    pub secret: &'static str,
    pub is_own: bool,
}

impl Pack {
    pub fn measure(push: Arc<Spooled>) -> Result<Self, Error> {
        let inflated = inflation::measure(push.pack()?, push.length)?;
        Ok(Self { cpu_seconds: 2 + push.length / (4 << 20) + inflated / (32 << 20), push })
    }

    pub fn index(&self, git: Git<'_>) -> Result<(), Error> {
        let mut command = git.command(&["index-pack", "--stdin", "--fix-thin"]);
        command.stdin(self.push.pack()?).env("GIT_ALLOC_LIMIT", (MAX_OBJECT_BYTES + 1).to_string());
        git::stream(command, Budget::of(self.cpu_seconds), |stdout| {
            Ok(std::io::copy(stdout, &mut std::io::sink()).map(drop)?)
        })
        .map_err(|error| match error {
            Error::Git(cause) if git.relay.is_some() => {
                Denial::malformed(format!("git cannot read the pack: {cause}")).into()
            }
            other => other,
        })
    }

    /// Reads every object that was sent, reachable or not: GitHub would keep them all.
    pub fn leaks(&self, git: Git<'_>, scanner: &SecretScanner) -> Result<Vec<Leak>, Error> {
        let mut command = Git { relay: None, ..git }.command(&[
            "cat-file",
            "--batch",
            "--batch-all-objects",
            "--unordered",
            "--buffer",
        ]);
        command.env_remove("GIT_ALTERNATE_OBJECT_DIRECTORIES");
        git::stream(command, Budget::of(4 * self.cpu_seconds), |objects| {
            let (mut leaks, mut header) = (Vec::new(), String::new());
            while objects.read_line(&mut header)? > 0 {
                let [object, object_type, size] = header.split_whitespace().collect::<Vec<_>>()[..] else {
                    return Err(Error::Git(format!("an object is unreadable: {header}")));
                };
                let size: u64 = size.parse().map_err(|_| Error::Git("an object has no size".into()))?;
                // With its closing newline. A tree is scanned too, for the names in it.
                if let Some((secret, is_own)) = scan(objects.take(size + 1), scanner)? {
                    leaks.push(Leak {
                        object: object.into(),
                        object_type: object_type.into(),
                        secret,
                        is_own,
                    });
                }
                header.clear();
            }
            Ok(leaks)
        })
    }
}

/// Reads to the end. The proxy's own secrets count first, since no path exempts them.
fn scan(mut content: impl Read, scanner: &SecretScanner) -> std::io::Result<Option<(&'static str, bool)>> {
    let (mut piece, mut own, mut shape) = (Vec::new(), None, None);
    while content.by_ref().take(SCAN_BYTES).read_to_end(&mut piece)? > 0 {
        own = own.or_else(|| scanner.find_own(&piece));
        shape = shape.or_else(|| scanner.find_shape(&piece));
        piece.drain(..piece.len().saturating_sub(SCAN_OVERLAP));
    }
    Ok(own.map(|secret| (secret, true)).or(shape.map(|secret| (secret, false))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_across_two_pieces_is_found() {
        let text = format!("{} ghp_{}", "x".repeat(SCAN_BYTES as usize - 10), "a".repeat(36));
        assert_eq!(
            scan(text.as_bytes(), &SecretScanner::default()).unwrap(),
            Some(("a GitHub token", false))
        );
    }
}
