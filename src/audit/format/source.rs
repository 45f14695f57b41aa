//! An open segment, plain or compressed, with its index.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::archive;
use super::folder::Segment;
use super::index::{Index, KeyNumbers};

/// About how much text is compressed together, and so read to reach one record.
pub const BLOCK: usize = 256 << 10;

pub struct Source {
    pub segment: Segment,
    pub file: File,
    pub index: Index,
    /// What follows a plain segment's last newline.
    pub tail: Vec<u8>,
    numbers: KeyNumbers,
}

impl Source {
    /// Takes the archive if the segment was compressed since it was listed.
    pub fn open(folder: &Path, segment: &Segment) -> io::Result<Self> {
        let file = match File::open(segment.path(folder)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !segment.compressed => {
                return Self::open(folder, &segment.archived());
            }
            other => other?,
        };
        let index = if segment.compressed { archive::index(&file)? } else { Index::default() };
        let (tail, numbers) = Default::default();
        let mut source = Self { segment: segment.clone(), file, index, tail, numbers };
        source.catch_up()?;
        Ok(source)
    }

    /// Indexes the lines that were added since the last call.
    pub fn catch_up(&mut self) -> io::Result<()> {
        if !self.segment.compressed {
            self.tail = each_block(&self.file, self.index.stored_len(), |text| {
                self.index.add(text, text.len(), &mut self.numbers);
                Ok(())
            })?;
        }
        Ok(())
    }

    pub fn block(&self, number: usize) -> io::Result<Vec<u8>> {
        let end = self.index.blocks.get(number).ok_or_else(|| super::damaged("its index is wrong"))?.end;
        let stored = read_range(&self.file, self.index.start_of(number).0..end)?;
        if self.segment.compressed { archive::inflate(&stored) } else { Ok(stored) }
    }
}

pub fn read_range(file: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; range.end.saturating_sub(range.start) as usize];
    file.read_exact_at(&mut bytes, range.start)?;
    Ok(bytes)
}

/// Hands over runs of whole lines from `offset` on, and gives back what follows the last newline.
pub fn each_block(
    file: &File,
    mut offset: u64,
    mut take: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<Vec<u8>> {
    // A busy writer must not keep a reader here for ever.
    let end = file.metadata()?.len();
    let mut buffer = vec![0; BLOCK.min(end.saturating_sub(offset) as usize)];
    while offset < end {
        let wanted = buffer.len().min((end - offset) as usize);
        let read = file.read_at(buffer.split_at_mut(wanted).0, offset)?;
        let (text, _) = buffer.split_at(read);
        match memchr::memrchr(b'\n', text) {
            Some(last) => {
                take(text.split_at(last + 1).0)?;
                offset += last as u64 + 1;
            }
            None if read < wanted || offset + read as u64 == end => return Ok(text.to_vec()),
            None => buffer.resize(buffer.len() * 2, 0),
        }
    }
    Ok(Vec::new())
}
