//! What is on disk. Every later release must read what this one writes.

pub(super) mod archive;
mod chain;
pub(super) mod folder;
pub(super) mod index;
pub(super) mod line;
pub(super) mod source;

pub use chain::Head;

pub(super) fn damaged(how: &str) -> std::io::Error {
    std::io::Error::new(std::io::ErrorKind::InvalidData, how)
}

/// The `hex` crate is several times slower, and this runs twice for each request.
pub(super) fn hex_digits<const DIGITS: usize>(bytes: &[u8]) -> [u8; DIGITS] {
    let digit = |nibble: u8| nibble + if nibble < 10 { b'0' } else { b'a' - 10 };
    let mut digits = [0; DIGITS];
    for (pair, byte) in digits.as_chunks_mut().0.iter_mut().zip(bytes) {
        *pair = [digit(byte >> 4), digit(byte & 15)];
    }
    digits
}
