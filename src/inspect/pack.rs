//! A push on disk: spooled, indexed by git, and scanned for secrets.

use std::fs::File;
use std::io::{BufRead, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use http_body_util::BodyExt;
use hyper::body::Body as _;
use tokio::io::AsyncWriteExt;

use super::Error;
use super::git::{self, Git};
use crate::policy::Denial;
use crate::resolve::SecretScanner;
use crate::resolve::push::{MAX_COMMAND_BYTES, Push};
use crate::upstream::{Body, ReadError};

/// GitHub's own limit.
const MAX_PUSH_BYTES: usize = 2 << 30;
const MAX_OBJECTS: usize = 2_000_000;
/// Of what git holds in memory whole. Above GitHub's own limit on a file.
pub const MAX_OBJECT_BYTES: usize = 128 << 20;
/// Up to here a push is kept in memory for forwarding, beside its file.
const SMALL_PUSH_BYTES: usize = 256 << 10;
/// A file in a smaller pack can be over [`MAX_OBJECT_BYTES`] only by inflating fourfold, and is refused at once.
const LARGE_PACK_BYTES: u64 = 32 << 20;
const SCAN_BYTES: u64 = 1 << 20;
/// Longer than any secret, so that none is missed between two pieces.
const SCAN_OVERLAP: usize = 8 << 10;

/// A push's body, exactly as the client sent it.
pub struct Spooled {
    file: PathBuf,
    /// The commands, the push options, and at least the pack's header.
    start: Vec<u8>,
    pack_offset: usize,
    pub length: u64,
}

/// An object of the pack that holds a secret.
pub struct Leak {
    pub object: String,
    pub object_type: String,
    pub secret: &'static str,
    pub is_own: bool,
}

impl Spooled {
    pub async fn receive(folder: &Path, push: &Push, body: &mut Body) -> Result<Self, Error> {
        let too_large = || Denial::too_large("the size of the push", MAX_PUSH_BYTES);
        if body.size_hint().lower() > MAX_PUSH_BYTES as u64 {
            return Err(too_large().into());
        }
        let is_enough = |start: &[u8]| {
            start.len() > SMALL_PUSH_BYTES
                && push.pack_offset(start).is_some_and(|offset| start.len() >= offset + 12)
        };
        let start = Vec::from(body.read_until(2 * MAX_COMMAND_BYTES, is_enough).await.map_err(Denial::from)?);
        let pack_offset = push
            .pack_offset(&start)
            .ok_or_else(|| Denial::malformed("the push's options are not git's packets"))?;
        let count = start
            .get(pack_offset + 8..pack_offset + 12)
            .and_then(|bytes| bytes.try_into().ok())
            .map_or(0, u32::from_be_bytes);
        if count as usize > MAX_OBJECTS {
            return Err(Denial::too_large("the number of objects in the push", MAX_OBJECTS).into());
        }
        let mut spooled = Self { file: folder.join("push"), length: start.len() as u64, start, pack_offset };
        std::fs::write(&spooled.file, &spooled.start)?;
        if !body.is_end_stream() {
            let mut file = tokio::io::BufWriter::with_capacity(
                1 << 20,
                tokio::fs::OpenOptions::new().append(true).open(&spooled.file).await?,
            );
            while let Some(frame) = body.frame().await {
                let data = frame
                    .map_err(|error| Denial::from(ReadError::Broken(error)))?
                    .into_data()
                    .unwrap_or_default();
                spooled.length += data.len() as u64;
                if spooled.length > MAX_PUSH_BYTES as u64 {
                    return Err(too_large().into());
                }
                file.write_all(&data).await?;
            }
            file.flush().await?;
        }
        Ok(spooled)
    }

    /// The open file lives on after its folder is removed.
    pub fn body(&self) -> Result<Body, Error> {
        if self.start.len() as u64 == self.length {
            return Ok(bytes::Bytes::from(self.start.clone()).into());
        }
        let chunks = tokio_util::io::ReaderStream::with_capacity(
            tokio::fs::File::from_std(File::open(&self.file)?),
            256 << 10,
        );
        Ok(Body::boxed(http_body_util::StreamBody::new(futures_util::TryStreamExt::map_ok(
            chunks,
            hyper::body::Frame::data,
        ))))
    }

    /// The commands and push options.
    pub(super) fn preamble(&self) -> &[u8] {
        self.start.get(..self.pack_offset).unwrap_or_default()
    }

    /// Inflating has a budget of time that grows with the pack, so a bomb is stopped early.
    fn cpu_seconds(&self) -> u64 {
        2 + self.length / (4 << 20)
    }

    pub(super) fn index(&self, git: Git<'_>) -> Result<(), Error> {
        let mut pack = File::open(&self.file)?;
        pack.seek(SeekFrom::Start(self.pack_offset as u64))?;
        let threshold = if self.length < LARGE_PACK_BYTES {
            "core.bigFileThreshold=1024g"
        } else {
            "core.bigFileThreshold=32m"
        };
        let mut command = git.command(&["-c", threshold, "index-pack", "--stdin", "--fix-thin"]);
        command.stdin(pack).env("GIT_ALLOC_LIMIT", (MAX_OBJECT_BYTES + 1).to_string());
        git::stream(command, self.cpu_seconds(), |stdout| {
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
    pub(super) fn leaks(&self, git: Git<'_>, scanner: &SecretScanner) -> Result<Vec<Leak>, Error> {
        let max_inflated = (512 << 20) + 100 * self.length;
        let mut command = Git { relay: None, ..git }.command(&[
            "cat-file",
            "--batch",
            "--batch-all-objects",
            "--unordered",
            "--buffer",
        ]);
        command.env_remove("GIT_ALTERNATE_OBJECT_DIRECTORIES");
        git::stream(command, 4 * self.cpu_seconds(), |objects| {
            let (mut leaks, mut inflated, mut header) = (Vec::new(), 0_u64, String::new());
            while objects.read_line(&mut header)? > 0 {
                let [object, object_type, size] = header.split_whitespace().collect::<Vec<_>>()[..] else {
                    return Err(Error::Git(format!("an object is unreadable: {header}")));
                };
                let size: u64 = size.parse().map_err(|_| Error::Git("an object has no size".into()))?;
                inflated = inflated.saturating_add(size);
                if inflated > max_inflated {
                    return Err(
                        Denial::too_large("the inflated size of this pack", max_inflated as usize).into()
                    );
                }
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
