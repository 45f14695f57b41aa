//! What a question asks for. The one type reads both command-line flags and a query string.

use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer};
use strum::IntoEnumIterator;

use crate::audit::{Id, Kind, Period, Verdict};
use crate::policy::{Pattern, Reason, RepoPattern};
use crate::text::unknown_name;

/// A record matches when it passes every filter that is set.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, clap::Args)]
#[serde(deny_unknown_fields, default)]
#[command(next_help_heading = "Filters (a list with commas matches any of its items)")]
pub struct Filter {
    /// From this time on: 90m, 7d, 2026-03-01 or 2026-03-01T12:00:00+01:00 (UTC without an offset)
    #[arg(long, value_name = "TIME")]
    pub since: Option<Moment>,
    /// Before this time
    #[arg(long, value_name = "TIME")]
    pub until: Option<Moment>,
    /// The id that a denial showed
    #[arg(long)]
    pub id: Option<Id>,
    /// Agents' names
    #[arg(long)]
    pub agent: Option<AnyOf<String>>,
    /// Repositories: acme/widgets, acme/*
    #[arg(long)]
    pub repo: Option<AnyOf<Repos>>,
    /// Branches, tags or full refs: main, agent/**, refs/tags/v1
    #[arg(long = "ref", value_name = "REF")]
    #[serde(rename = "ref")]
    pub reference: Option<AnyOf<Pattern>>,
    /// Commits that a ref moved from or to, or that a push brought, in full or by four digits or more
    #[arg(long)]
    pub commit: Option<AnyOf<String>>,
    /// Agents' or operators' actions: pr.merge, ref.*
    #[arg(long)]
    pub action: Option<AnyOf<String>>,
    /// allow, deny, error
    #[arg(long)]
    pub verdict: Option<AnyOf<Verdict>>,
    /// Reasons for denial: repo-not-allowed, mode-too-low
    #[arg(long)]
    pub reason: Option<AnyOf<Reason>>,
    /// request, admin, system; outcome lines are shown apart only if named here
    #[arg(long)]
    pub kind: Option<AnyOf<Kind>>,
    /// Hosts' names
    #[arg(long)]
    pub host: Option<AnyOf<String>>,
    /// Epics' ids
    #[arg(long)]
    pub epic: Option<AnyOf<String>>,
    /// Tasks' ids
    #[arg(long)]
    pub task: Option<AnyOf<String>>,
    /// Minted credentials' ids
    #[arg(long)]
    pub credential: Option<AnyOf<String>>,
    /// Grants' ids
    #[arg(long)]
    pub grant: Option<AnyOf<String>>,
}

/// A checked [`RepoPattern`].
#[derive(Clone, Debug, PartialEq)]
pub struct Repos(pub Pattern);

/// Alternatives, written with commas between them.
#[derive(Clone, Debug, PartialEq)]
pub struct AnyOf<T>(pub Vec<T>);

impl<T> From<T> for AnyOf<T> {
    fn from(only: T) -> Self {
        Self(vec![only])
    }
}

/// What a list of alternatives can hold.
pub trait Item: Sized {
    fn read(typed: &str) -> Result<Self, String>;
}

impl<T: Item> FromStr for AnyOf<T> {
    type Err = String;
    fn from_str(typed: &str) -> Result<Self, String> {
        let items = typed.split(',').map(str::trim).filter(|item| !item.is_empty());
        let items: Vec<T> = items.map(T::read).collect::<Result<_, _>>()?;
        if items.is_empty() {
            return Err("a filter cannot be empty: leave it out to match everything".into());
        }
        Ok(Self(items))
    }
}

impl<'de, T: Item> Deserialize<'de> for AnyOf<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

macro_rules! items {
    ($($type:ty => $read:expr,)*) => {$(
        impl Item for $type {
            fn read(typed: &str) -> Result<Self, String> {
                $read(typed)
            }
        }
    )*};
}

items! {
    String => |typed: &str| Ok(typed.to_owned()),
    Pattern => str::parse,
    Repos => |typed: &str| typed.parse().map(|RepoPattern(pattern)| Repos(pattern)),
    Kind => |typed| named("kind", typed),
    Reason => |typed| named("reason", typed),
    Verdict => |typed| named("verdict", typed),
}

fn named<T: IntoEnumIterator + Into<&'static str> + Copy>(kind: &str, typed: &str) -> Result<T, String> {
    let name = typed.to_lowercase().replace('_', "-");
    T::iter()
        .find(|item| (*item).into() == name)
        .ok_or_else(|| unknown_name(kind, typed, T::iter().map(Into::into)))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    At(Timestamp),
    Ago(Period),
}

impl Moment {
    pub fn at(self, now: Timestamp) -> Timestamp {
        match self {
            Self::At(time) => time,
            Self::Ago(Period(length)) => now.checked_sub(length).unwrap_or(Timestamp::MIN),
        }
    }
}

impl FromStr for Moment {
    type Err = String;
    fn from_str(typed: &str) -> Result<Self, String> {
        let text = typed.trim();
        let in_utc = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
        let ago = || text.strip_suffix("ago").unwrap_or(text).parse().ok().map(Self::Ago);
        text.parse().ok().or_else(in_utc).map(Self::At).or_else(ago).ok_or_else(|| {
            format!("{typed:?} is not a time: write it like 90m, 7d, 2026-03-01 or 2026-03-01T12:00:00Z")
        })
    }
}

crate::text::deserialize_by_parsing!(Moment);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_read_as_people_write_them() {
        let now: Timestamp = "2026-03-02T00:00:00Z".parse().unwrap();
        for typed in
            ["1d", " 24H ", "1 day ago", "2026-03-01", "2026-03-01 00:00", "2026-03-01T01:00:00+01:00"]
        {
            assert_eq!(
                typed.parse::<Moment>().unwrap().at(now).to_string(),
                "2026-03-01T00:00:00Z",
                "{typed}"
            );
        }
        assert!("01/03/2026".parse::<Moment>().unwrap_err().contains("2026-03-01"));
    }

    #[test]
    fn lists_forgive_case_and_space_but_not_mistakes() {
        assert_eq!(" Deny, ERROR,".parse(), Ok(AnyOf(vec![Verdict::Deny, Verdict::Error])));
        assert_eq!("mode_too_low".parse(), Ok(AnyOf::from(Reason::ModeTooLow)));
        assert!("allowed".parse::<AnyOf<Verdict>>().unwrap_err().contains("did you mean `allow`"));
        assert!(" , ".parse::<AnyOf<String>>().is_err());
    }
}
