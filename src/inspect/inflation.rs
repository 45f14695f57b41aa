//! Adds up the sizes that a pack's objects state, so that a bomb is refused before git hashes any of it.
//! git holds each object to its stated size. gitoxide reads the headers.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use flate2::{Decompress, FlushDecompress, Status};
use gix_pack::data::entry::Header;
use gix_pack::data::{Entry, header};

use super::Error;
use crate::policy::Denial;

const MAX_OBJECTS: u32 = 2_000_000;
/// Of what git holds in memory whole. Above GitHub's own limit on a file.
pub const MAX_OBJECT_BYTES: usize = 128 << 20;
/// From here on a pack may hold larger files, which git streams. An Enterprise Server can allow them.
const LARGE_PACK_BYTES: u64 = 32 << 20;
const BUFFER_BYTES: usize = 32 << 10;
/// Two sizes of at most ten bytes each.
const DELTA_HEAD_BYTES: usize = 20;
const ID_BYTES: usize = 20;

/// The size of all objects, inflated and with their deltas applied. `length` is the push's own.
pub fn measure(pack: impl Read, length: u64) -> Result<u64, Error> {
    let mut walk = Walk {
        pack: BufReader::with_capacity(BUFFER_BYTES, pack),
        zlib: Decompress::new(true),
        buffer: vec![0; BUFFER_BYTES],
        length,
        total: 0,
    };
    walk.objects().map(|()| walk.total).map_err(|stop| match stop {
        Stop::Over(what, limit) => Denial::too_large(what, limit).into(),
        Stop::Unreadable(error) if error.raw_os_error().is_some() => error.into(),
        Stop::Unreadable(_) => Denial::malformed("the pack is damaged or cut short").into(),
    })
}

enum Stop {
    Over(&'static str, usize),
    Unreadable(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Unreadable(error)
    }
}

struct Walk<R> {
    pack: R,
    zlib: Decompress,
    buffer: Vec<u8>,
    length: u64,
    total: u64,
}

impl<R: BufRead> Walk<R> {
    fn objects(&mut self) -> Result<(), Stop> {
        match header::decode(&bytes(&mut self.pack)?).map_err(|_| damaged())?.1 {
            count @ ..=MAX_OBJECTS => (0..count).try_for_each(|_| self.object()),
            _ => Err(Stop::Over("the number of objects in the push", MAX_OBJECTS as usize)),
        }
    }

    fn object(&mut self) -> Result<(), Stop> {
        let Entry { header, decompressed_size: size, .. } = Entry::from_read(&mut self.pack, 0, ID_BYTES)?;
        self.count(size, header == Header::Blob && self.length >= LARGE_PACK_BYTES)?;
        let mut head = &self.inflate(size)?[..];
        if !header.is_delta() {
            return Ok(());
        }
        let (_of_base, of_result) = (number(&mut head)?, number(&mut head)?);
        self.count(of_result, false)
    }

    fn count(&mut self, size: u64, is_streamed: bool) -> Result<(), Stop> {
        let most = (512 << 20) + 100 * self.length;
        self.total = self.total.saturating_add(size);
        if size > MAX_OBJECT_BYTES as u64 && !is_streamed {
            return Err(Stop::Over("the size of an inflated object", MAX_OBJECT_BYTES));
        }
        if self.total > most {
            return Err(Stop::Over("the inflated size of this pack", most as usize));
        }
        Ok(())
    }

    /// Nothing else tells where an object ends. Gives its first bytes.
    fn inflate(&mut self, size: u64) -> io::Result<Vec<u8>> {
        let mut head = Vec::new();
        self.zlib.reset(true);
        loop {
            let (read, written) = (self.zlib.total_in(), self.zlib.total_out());
            let status =
                self.zlib.decompress(self.pack.fill_buf()?, &mut self.buffer, FlushDecompress::None)?;
            let (read, written) = (self.zlib.total_in() - read, self.zlib.total_out() - written);
            self.pack.consume(read as usize);
            head.extend(self.buffer.iter().take((written as usize).min(DELTA_HEAD_BYTES - head.len())));
            match status {
                _ if self.zlib.total_out() > size => return Err(damaged()),
                Status::StreamEnd => return Ok(head),
                _ if read + written == 0 => return Err(damaged()),
                _ => {}
            }
        }
    }
}

/// A size at the start of a delta: seven bits to a byte, lowest first, for as long as the eighth is set.
fn number(from: &mut impl Read) -> io::Result<u64> {
    let mut number = 0;
    for shift in (0..63).step_by(7) {
        let [byte] = bytes(from)?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Ok(number);
        }
    }
    Err(damaged())
}

fn bytes<const COUNT: usize>(from: &mut impl Read) -> io::Result<[u8; COUNT]> {
    let mut bytes = [0; COUNT];
    from.read_exact(&mut bytes).map(|()| bytes)
}

fn damaged() -> io::Error {
    ErrorKind::InvalidData.into()
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn object(head: &[u8], content: &[u8]) -> Vec<u8> {
        let mut object = flate2::write::ZlibEncoder::new(head.to_vec(), flate2::Compression::fast());
        object.write_all(content).unwrap();
        object.finish().unwrap()
    }

    fn pack(objects: &[Vec<u8>]) -> Vec<u8> {
        [b"PACK\0\0\0\x02", &(objects.len() as u32).to_be_bytes()[..], &objects.concat()].concat()
    }

    /// A blob of 2^16 bytes, and a delta of each kind and 4 bytes that makes 300.
    fn sample() -> Vec<u8> {
        let (delta, by_id) = (b"\x05\xac\x02\x00", [&[0x74][..], &[0xff; 20]].concat());
        pack(&[object(b"\xb0\x80\x20", &[7; 1 << 16]), object(b"\x64\x81\x00", delta), object(&by_id, delta)])
    }

    fn refusal(pack: &[u8], length: u64) -> String {
        measure(pack, length).unwrap_err().to_string()
    }

    #[test]
    fn whole_objects_and_deltas_count() {
        assert_eq!(measure(&*sample(), 0).unwrap(), (1 << 16) + 2 * 304);
    }

    #[test]
    fn deltas_are_refused_by_what_they_would_make() {
        let of_64_mib = object(b"\x65\x01", b"\x05\x80\x80\x80\x20");
        assert!(measure(&*pack(&vec![of_64_mib.clone(); 7]), 0).is_ok());
        assert!(refusal(&pack(&vec![of_64_mib; 8]), 0).contains("inflated size of this pack"));
        let of_256_mib = object(b"\x66\x01", b"\x05\x80\x80\x80\x80\x01");
        assert!(refusal(&pack(&[of_256_mib]), LARGE_PACK_BYTES).contains("an inflated object"));
    }

    #[test]
    fn only_a_large_pack_may_hold_a_huge_file() {
        let huge = pack(&[object(b"\xb0\x80\x80\x80\x08", b"")]);
        assert!(refusal(&huge, LARGE_PACK_BYTES - 1).contains("an inflated object"));
        assert_eq!(measure(&*huge, LARGE_PACK_BYTES).unwrap(), 256 << 20);
    }

    #[test]
    fn an_object_cannot_understate_its_size() {
        assert!(refusal(&pack(&[object(b"\x31", b"ab")]), 0).contains("damaged"));
    }

    #[test]
    fn damage_is_the_clients_fault_and_never_a_hang_or_a_panic() {
        let (whole, mut random) = (sample(), fastrand::Rng::with_seed(1));
        for end in 0..whole.len() {
            assert!(refusal(&whole[..end], 0).contains("cut short"), "{end}");
        }
        for _ in 0..2000 {
            let mut damaged = whole.clone();
            let (start, byte) = (random.usize(..whole.len()), random.u8(..));
            damaged.iter_mut().skip(start).take(random.usize(1..12)).for_each(|it| *it = byte);
            assert!(matches!(measure(&*damaged, 0), Ok(_) | Err(Error::Denied(_))));
        }
    }
}
