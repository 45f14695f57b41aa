//! The id that ties a denial, as the agent saw it, to its record.

use std::cell::RefCell;
use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Serialize, Serializer};

/// 48 bits of Unix milliseconds, so that it is found fast, then 64 random bits. A counter would tell
/// one agent how busy the others are.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id([u8; 14]);

impl Id {
    pub(super) const DIGITS: usize = 28;

    pub fn new(now: Timestamp) -> Self {
        let bits = u128::from(now.as_millisecond().max(0).unsigned_abs()) << 64 | u128::from(random());
        let [_, _, bytes @ ..] = bits.to_be_bytes();
        Self(bytes)
    }

    pub(super) fn millisecond(self) -> i64 {
        self.0.iter().take(6).fold(0, |time, byte| time << 8 | i64::from(*byte))
    }

    pub(super) fn digits(self) -> [u8; Self::DIGITS] {
        super::format::hex_digits(&self.0)
    }
}

/// A call to the generator costs as much as a whole record, so each thread draws many numbers at once.
fn random() -> u64 {
    thread_local!(static DRAWN: RefCell<([[u8; 8]; 512], usize)> = const { RefCell::new(([[0; 8]; 512], 0)) });
    DRAWN.with_borrow_mut(|(numbers, left)| {
        if *left == 0 {
            // AWS-LC aborts rather than return without random bytes.
            let _ = aws_lc_rs::rand::fill(numbers.as_flattened_mut());
            *left = numbers.len();
        }
        *left -= 1;
        numbers.get(*left).copied().map_or(0, u64::from_le_bytes)
    })
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(str::from_utf8(&self.digits()).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl FromStr for Id {
    type Err = String;
    fn from_str(typed: &str) -> Result<Self, String> {
        hex::FromHex::from_hex(typed.trim())
            .map(Self)
            .map_err(|_| format!("{typed:?} is not a record's id, which has {} hex digits", Self::DIGITS))
    }
}

crate::text::deserialize_by_parsing!(Id);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_of_one_instant_differ_in_no_order() {
        let mut ids: Vec<_> = (0..2000).map(|_| Id::new(Timestamp::UNIX_EPOCH)).collect();
        assert!(!ids.is_sorted());
        ids.sort();
        ids.dedup();
        assert_eq!(ids.len(), 2000);
    }

    #[test]
    fn an_id_starts_with_its_time_and_reads_back_as_pasted() {
        let id = Id::new(Timestamp::from_millisecond(0x01a2_b3c4_d5e6).unwrap());
        assert!(id.to_string().starts_with("01a2b3c4d5e6"));
        assert_eq!(format!(" {id}\r\n").to_uppercase().parse(), Ok(id));
        assert!("01a2".parse::<Id>().unwrap_err().contains("28 hex digits"));
    }
}
