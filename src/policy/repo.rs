//! Repository names. GitHub ignores their letter case, so they are kept in lower case.

use std::fmt;
use std::str::FromStr;

use compact_str::CompactString;
use serde::Serialize;

use super::Pattern;

/// `owner/name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct RepoName(CompactString);

impl RepoName {
    /// For names on the wire: exactly what GitHub could have issued, or nothing.
    pub fn new(owner: &str, name: &str) -> Option<Self> {
        let is_part = |part: &str| {
            (1..=100).contains(&part.len()) && !matches!(part, "." | "..") && part.bytes().all(is_name_byte)
        };
        let mut full = CompactString::new(owner);
        full.push('/');
        full.push_str(name);
        full.make_ascii_lowercase();
        // GitHub may read `x.git` as `x`, which a pattern such as `*t` could not foresee.
        (is_part(owner) && is_part(name) && !full.ends_with(".git")).then_some(Self(full))
    }

    /// [`RepoName::new`] for `owner/name` in one piece.
    pub fn exact(full: &str) -> Option<Self> {
        full.split_once('/').and_then(|(owner, name)| Self::new(owner, name))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn owner(&self) -> &str {
        self.0.split_once('/').unwrap_or_default().0
    }

    pub fn name(&self) -> &str {
        self.0.split_once('/').unwrap_or_default().1
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.')
}

/// People paste URLs and remotes where a name is wanted.
fn bare_name(typed: &str) -> String {
    let typed = typed.trim().to_lowercase();
    let path = match (typed.split_once("://"), typed.split_once(':')) {
        (Some((_, rest)), _) => page(rest),
        (None, Some((_, path))) => path,
        (None, None) if typed.trim_start_matches("www.").starts_with("github.com/") => page(&typed),
        (None, None) => &typed,
    };
    let path = path.trim_matches('/');
    path.strip_suffix(".git").unwrap_or(path).to_owned()
}

/// What follows the host, without the `?tab=` or `#readme` that a browser adds.
fn page(url: &str) -> &str {
    url.split_once('/').and_then(|(_, path)| path.split(['?', '#']).next()).unwrap_or_default()
}

/// For names that people type: in any case, with `.git`, or as a URL.
impl FromStr for RepoName {
    type Err = String;
    fn from_str(typed: &str) -> Result<Self, String> {
        Self::exact(&bare_name(typed))
            .ok_or_else(|| format!("{typed:?} is not a repository: write OWNER/NAME"))
    }
}

impl fmt::Display for RepoName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// `owner/name`, with `*` for any run of characters within either part.
#[derive(Clone, Debug, Serialize)]
pub struct RepoPattern(pub Pattern);

impl FromStr for RepoPattern {
    type Err = String;
    fn from_str(typed: &str) -> Result<Self, String> {
        let bare = bare_name(typed);
        match RepoName::exact(&bare.replace('*', "x")) {
            Some(_) => bare.parse().map(Self),
            None => Err(format!(
                "{typed:?} is not a repository: write OWNER/NAME, or OWNER/* for all of an owner's"
            )),
        }
    }
}

crate::text::deserialize_by_parsing!(RepoName, RepoPattern);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_work_as_people_type_them() {
        for typed in [
            " Acme/Widgets ",
            "acme/widgets.git",
            "github.com/acme/widgets",
            "https://github.com/acme/widgets/",
            "https://github.com/acme/widgets?tab=readme-ov-file#usage",
            "www.github.com/acme/widgets#readme",
            "git@github.com:acme/widgets.git",
            "ssh://git@ghe.example.com/acme/widgets.git",
        ] {
            assert_eq!(typed.parse::<RepoName>().unwrap().as_str(), "acme/widgets", "{typed}");
        }
    }

    #[test]
    fn wire_names_are_strict() {
        for full in ["acme", "acme/", "acme/..", "acme/a/b", "acme/a b", "acme/x.GIT", "acme/wıdgets"] {
            assert_eq!(RepoName::exact(full), None, "{full}");
        }
    }
}
