//! The `audit:` section of the configuration.

use std::str::FromStr;

use jiff::{SignedDuration, Span, SpanRelativeTo};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Settings {
    /// The current file is closed and compressed at this size, or at this age.
    pub rotate_size: Size,
    pub rotate_age: Period,
    /// The oldest files are deleted while the log is larger than this, or they are older than this.
    #[serde(deserialize_with = "roomy")]
    pub max_size: Size,
    pub max_age: Period,
    /// Copy every line to standard output too.
    pub stdout: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            rotate_size: Size(64 << 20),
            rotate_age: Period(SignedDuration::from_hours(24)),
            max_size: Size(10 << 30),
            max_age: Period(SignedDuration::from_hours(400 * 24)),
            stdout: false,
        }
    }
}

impl Settings {
    /// Retention deletes whole files, so tight limits make files smaller than asked.
    pub(super) fn file_is_full(&self, len: u64, age: SignedDuration) -> bool {
        len >= self.rotate_size.0.min(self.max_size.0 / 4)
            || (len > 0 && age >= self.rotate_age.0.min(self.max_age.0 / 4))
    }
}

/// In less room, the records that account for deleted files would themselves force deletions without end.
fn roomy<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Size, D::Error> {
    let size = Size::deserialize(deserializer)?;
    if size.0 < 1_000_000 {
        return Err(serde::de::Error::custom("`max_size` must be 1MB or more"));
    }
    Ok(size)
}

/// Bytes, written with a unit: `64MB`, `1.5 GiB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "String")]
pub struct Size(pub u64);

impl FromStr for Size {
    type Err = String;
    fn from_str(typed: &str) -> Result<Self, String> {
        let text = typed.trim().to_ascii_lowercase();
        let (number, unit) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(0));
        let scale = ["k", "m", "g", "t"].iter().zip(1..).find_map(|(prefix, power)| {
            match unit.strip_prefix(prefix)? {
                "" | "b" => Some(1000f64.powi(power)),
                "i" | "ib" => Some(1024f64.powi(power)),
                _ => None,
            }
        });
        match (number.trim().parse::<f64>(), scale.or((unit == "b").then_some(1.0))) {
            (Ok(number), Some(scale)) if number * scale >= 1000.0 => Ok(Self((number * scale) as u64)),
            _ => Err(format!("{typed:?} is not a size of 1KB or more: write it like 64MB or 10GiB")),
        }
    }
}

impl From<Size> for String {
    fn from(Size(bytes): Size) -> Self {
        let unit = [(30, "GiB"), (20, "MiB")].into_iter().find(|(shift, _)| bytes.trailing_zeros() >= *shift);
        let (shift, unit) = unit.unwrap_or((0, "B"));
        format!("{}{unit}", bytes >> shift)
    }
}

/// A length of time above zero: `90s`, `12h`, `30d`, `2 weeks`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "String")]
pub struct Period(pub SignedDuration);

impl FromStr for Period {
    type Err = String;
    fn from_str(typed: &str) -> Result<Self, String> {
        let span = typed.trim().to_ascii_lowercase().parse::<Span>();
        match span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours())) {
            Ok(length) if length.is_positive() => Ok(Self(length)),
            _ => Err(format!("{typed:?} is not a length of time: write it like 15m, 12h or 30d")),
        }
    }
}

impl From<Period> for String {
    fn from(Period(length): Period) -> Self {
        format!("{length:#}")
    }
}

crate::text::deserialize_by_parsing!(Size, Period);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_and_periods_read_as_people_write_them() {
        for (typed, bytes) in [("64MB", 64_000_000), (" 1.5 gib ", 3 << 29), ("2Ki", 2048), ("4096B", 4096)] {
            assert_eq!(typed.parse(), Ok(Size(bytes)), "{typed}");
        }
        for typed in ["", "100", "0MB", "-1GB", "5 parsecs", "GB"] {
            assert!(typed.parse::<Size>().is_err(), "{typed}");
        }
        assert_eq!(" 2 Weeks".parse(), Ok(Period(SignedDuration::from_hours(336))));
        for typed in ["30", "0s", "-1h", "soon"] {
            assert!(typed.parse::<Period>().is_err(), "{typed}");
        }
    }

    #[test]
    fn a_log_needs_room_to_account_for_itself() {
        assert!(serde_yaml::from_str::<Settings>("max_size: 9KB").unwrap_err().to_string().contains("1MB"));
    }

    #[test]
    fn printed_settings_read_back() {
        let printed = serde_yaml::to_string(&Settings::default()).unwrap();
        assert_eq!(serde_yaml::from_str::<Settings>(&printed).unwrap(), Settings::default());
    }
}
