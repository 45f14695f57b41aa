//! A closed segment: a zstd frame for each block, then one skippable frame, which `zstd -d` passes
//! over. That holds the compressed index, the trailer, the trailer's length, and the file's SHA-256.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use aws_lc_rs::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};

use super::damaged;
use super::folder::{self, Segment};
use super::index::{Index, KeyNumbers, Outline};
use super::source::{BLOCK, each_block, read_range};

/// Compression is the largest share of a record's CPU. Faster levels save little of it, and take far more room.
const LEVEL: i32 = 1;
/// A table that fits the first-level cache finds as much in lines so alike.
const HASH_LOG: u32 = 12;
const SKIPPABLE: [u8; 4] = 0x184d_2a50_u32.to_le_bytes();
const FRAME_HEADER: u64 = 8;
const DIGEST: u64 = 32;
const UNFINISHED: &str = "compressing.tmp";

#[derive(Serialize, Deserialize)]
struct Trailer {
    v: u32,
    index_len: u64,
    #[serde(flatten)]
    outline: Outline,
}

/// Replaces a plain segment by its archive, which keeps every byte, even of a line that is no record.
pub fn compress(folder: &Path, segment: &Segment) -> io::Result<Outline> {
    let unfinished = folder.join(UNFINISHED);
    let outline = write(&File::open(segment.path(folder))?, &unfinished).inspect_err(|_| {
        let _ = fs::remove_file(&unfinished);
    })?;
    fs::rename(&unfinished, segment.archived().path(folder))?;
    folder::sync(folder)?;
    fs::remove_file(segment.path(folder))?;
    Ok(outline)
}

fn write(plain: &File, path: &Path) -> io::Result<Outline> {
    let file = folder::open_to_write(path)?;
    file.set_len(0)?;
    let mut out = BufWriter::with_capacity(BLOCK, &file);
    let mut digest = Context::new(&SHA256);
    let mut put = |bytes: &[u8]| {
        digest.update(bytes);
        out.write_all(bytes)
    };
    let mut compressor = zstd::bulk::Compressor::new(LEVEL)?;
    compressor.include_checksum(true)?;
    compressor.set_parameter(zstd::zstd_safe::CParameter::HashLog(HASH_LOG))?;
    let (mut index, mut numbers) = (Index::default(), KeyNumbers::default());
    let mut put_block = |text: &[u8]| {
        let frame = compressor.compress(text)?;
        index.add(text, frame.len(), &mut numbers);
        put(&frame)
    };
    let tail = each_block(plain, 0, &mut put_block)?;
    if !tail.is_empty() {
        put_block(&tail)?;
    }

    let packed = compressor.compress(&index.encode()?)?;
    let trailer =
        serde_json::to_vec(&Trailer { v: 1, index_len: packed.len() as u64, outline: index.outline })?;
    let length = |len: usize| u32::try_from(len).map(u32::to_le_bytes).map_err(io::Error::other);
    let frame_len = length(packed.len() + trailer.len() + 4 + DIGEST as usize)?;
    [&SKIPPABLE[..], &frame_len, &packed, &trailer, &length(trailer.len())?].into_iter().try_for_each(put)?;
    out.write_all(digest.finish().as_ref())?;
    out.flush()?;
    file.sync_data()?;
    Ok(index.outline)
}

/// The trailer, and where it starts.
fn trailer(file: &File) -> io::Result<(Trailer, u64)> {
    let missing = || damaged("it does not end in an index");
    let end = file.metadata()?.len().checked_sub(DIGEST + 4).ok_or_else(missing)?;
    let mut len = [0; 4];
    file.read_exact_at(&mut len, end)?;
    let start = end.checked_sub(u32::from_le_bytes(len).into()).ok_or_else(missing)?;
    let trailer = serde_json::from_slice::<Trailer>(&read_range(file, start..end)?).map_err(|_| missing())?;
    if trailer.v != 1 {
        return Err(damaged("its index is of a later release"));
    }
    Ok((trailer, start))
}

pub fn outline(file: &File) -> io::Result<Outline> {
    Ok(trailer(file)?.0.outline)
}

pub fn index(file: &File) -> io::Result<Index> {
    let (trailer, end) = trailer(file)?;
    let start = end.saturating_sub(trailer.index_len);
    Index::decode(trailer.outline, &inflate(&read_range(file, start..end)?)?)
        .filter(|index| start.checked_sub(FRAME_HEADER) == Some(index.stored_len()))
        .ok_or_else(|| damaged("its index cannot be read"))
}

pub fn inflate(frame: &[u8]) -> io::Result<Vec<u8>> {
    let len = zstd::zstd_safe::get_frame_content_size(frame).ok().flatten().filter(|len| *len < 1 << 30);
    len.and_then(|len| zstd::bulk::decompress(frame, len as usize).ok())
        .ok_or_else(|| damaged("a part of it cannot be decompressed"))
}

/// Some bits of a frame's header can change without changing its text; this notices those too.
pub fn matches_digest(file: &File) -> io::Result<bool> {
    let end = file.metadata()?.len().saturating_sub(DIGEST);
    let mut digest = Context::new(&SHA256);
    for start in (0..end).step_by(BLOCK) {
        digest.update(&read_range(file, start..end.min(start + BLOCK as u64))?);
    }
    Ok(digest.finish().as_ref() == read_range(file, end..end + DIGEST)?)
}
