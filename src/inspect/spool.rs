//! A push on disk, to be judged and then forwarded.

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::path::{Path, PathBuf};

use http_body_util::BodyExt;
use hyper::body::Body as _;
use tokio::io::AsyncWriteExt;

use super::Error;
use crate::policy::Denial;
use crate::resolve::push::{MAX_COMMAND_BYTES, Push};
use crate::upstream::{Body, ReadError};

/// GitHub's own limit.
const MAX_PUSH_BYTES: usize = 2 << 30;
/// Up to here a push is kept in memory for forwarding, beside its file.
const SMALL_PUSH_BYTES: usize = 256 << 10;

/// A push's body, exactly as the client sent it.
pub struct Spooled {
    file: PathBuf,
    /// At least the commands and the push options.
    start: Vec<u8>,
    pack_offset: usize,
    pub length: u64,
}

impl Spooled {
    pub async fn receive(folder: &Path, push: &Push, body: &mut Body) -> Result<Self, Error> {
        let too_large = || Denial::too_large("the size of the push", MAX_PUSH_BYTES);
        if body.size_hint().lower() > MAX_PUSH_BYTES as u64 {
            return Err(too_large().into());
        }
        let is_enough = |start: &[u8]| start.len() > SMALL_PUSH_BYTES && push.pack_offset(start).is_some();
        let start = Vec::from(body.read_until(2 * MAX_COMMAND_BYTES, is_enough).await.map_err(Denial::from)?);
        let pack_offset = push
            .pack_offset(&start)
            .ok_or_else(|| Denial::malformed("the push's options are not git's packets"))?;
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

    pub(super) fn pack(&self) -> std::io::Result<File> {
        let mut pack = File::open(&self.file)?;
        pack.seek(SeekFrom::Start(self.pack_offset as u64))?;
        Ok(pack)
    }
}
