//! Globs for repositories, branches and paths: `*` stays within one segment, `**` crosses them.

use std::str::FromStr;
use std::sync::OnceLock;

use foldhash::HashSet;
use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Serialize;

const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];

/// One glob whose syntax has been checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Pattern(String);

impl Pattern {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn is_literal(&self) -> bool {
        !self.0.contains(WILDCARDS)
    }

    fn glob(&self) -> Result<Glob, globset::Error> {
        GlobBuilder::new(&self.0).literal_separator(true).empty_alternates(true).build()
    }
}

impl FromStr for Pattern {
    type Err = String;

    /// A pattern that could never match would protect nothing, so the usual other spellings are mended.
    fn from_str(typed: &str) -> Result<Self, String> {
        let text = typed.trim();
        let text = ["refs/heads/", "./", "/"].iter().find_map(|lead| text.strip_prefix(lead)).unwrap_or(text);
        let pattern = Self(if text.ends_with('/') { format!("{text}**") } else { text.to_owned() });
        if text.is_empty() {
            return Err("a pattern cannot be empty: write \"**\" for everything".into());
        }
        if text.starts_with('!') {
            return Err(format!("{typed:?}: patterns cannot be negated; list what is meant"));
        }
        if !pattern.is_literal() {
            pattern.glob().map_err(|error| error.to_string())?;
        }
        Ok(pattern)
    }
}

crate::text::deserialize_by_parsing!(Pattern);

impl From<&super::RepoName> for Pattern {
    fn from(repo: &super::RepoName) -> Self {
        Self(repo.to_string())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Patterns {
    listed: Vec<Pattern>,
    literals: HashSet<String>,
    globs: Vec<Pattern>,
    /// Compiled on first use, so that a policy with thousands of agents starts at once.
    compiled: OnceLock<Option<GlobSet>>,
    ignore_case: bool,
}

impl Patterns {
    /// A list that grants something. Should it fail to compile, it grants nothing.
    pub fn granting(patterns: impl IntoIterator<Item = Pattern>) -> Self {
        let listed: Vec<_> = patterns.into_iter().collect();
        let (literals, globs): (Vec<_>, Vec<_>) = listed.iter().cloned().partition(Pattern::is_literal);
        Self { listed, literals: literals.into_iter().map(|p| p.0).collect(), globs, ..Self::default() }
    }

    /// A list that protects something: compiled now, and blind to letter case, as some checkouts are.
    pub fn protecting(patterns: impl IntoIterator<Item = Pattern>) -> Result<Self, String> {
        let lowered = patterns.into_iter().map(|pattern| Pattern(pattern.0.to_lowercase()));
        let set = Self { ignore_case: true, ..Self::granting(lowered) };
        set.compiled().ok_or("too many patterns to compile")?;
        Ok(set)
    }

    pub fn listed(&self) -> &[Pattern] {
        &self.listed
    }

    pub fn matches(&self, name: &str) -> bool {
        let lowered = self.ignore_case.then(|| name.to_lowercase());
        let name = lowered.as_deref().unwrap_or(name);
        self.literals.contains(name)
            || !self.globs.is_empty() && self.compiled().is_some_and(|globs| globs.is_match(name))
    }

    /// Whether something at or under `folder` could match. `folder` ends in a slash.
    pub fn may_match_under(&self, folder: &str) -> bool {
        let folder = folder.to_lowercase();
        self.listed.iter().any(|pattern| match pattern.0.split_once(WILDCARDS) {
            Some((stem, _)) => stem.starts_with(&folder) || folder.starts_with(stem),
            None => format!("{}/", pattern.0).starts_with(&folder),
        })
    }

    /// How exactly the best matching pattern spells `name`; zero without a match.
    pub fn precision(&self, name: &str) -> usize {
        if self.literals.contains(name) {
            return usize::MAX;
        }
        let matching = self.compiled().map(|globs| globs.matches(name)).unwrap_or_default();
        let spelled = |pattern: &Pattern| pattern.0.chars().filter(|c| !WILDCARDS.contains(c)).count();
        matching.iter().filter_map(|index| self.globs.get(*index)).map(spelled).max().unwrap_or(0)
    }

    fn compiled(&self) -> Option<&GlobSet> {
        let compile = || {
            let mut set = GlobSetBuilder::new();
            for pattern in &self.globs {
                set.add(pattern.glob().ok()?);
            }
            set.build().ok()
        };
        self.compiled.get_or_init(compile).as_ref()
    }
}

impl Serialize for Patterns {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.listed.serialize(serializer)
    }
}

impl std::fmt::Display for Patterns {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "[{}]", self.listed.iter().map(Pattern::as_str).collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn protecting(patterns: &[&str]) -> Patterns {
        Patterns::protecting(patterns.iter().map(|p| p.parse().unwrap())).unwrap()
    }

    #[test]
    fn one_star_stays_in_its_segment() {
        let set = protecting(&["release/*", "agent/**"]);
        assert!(set.matches("Release/1") && set.matches("agent/a/b"));
        assert!(!set.matches("release/1/x") && !set.matches("agents/a"));
    }

    #[test]
    fn other_spellings_still_protect() {
        let set = protecting(&["refs/heads/stable", "/deploy/", "./Makefile "]);
        assert!(set.matches("stable") && set.matches("deploy/a/b") && set.matches("Makefile"));
    }

    #[test]
    fn a_folder_may_hold_a_match() {
        let set = protecting(&[".github/workflows/**", "ops/run.sh"]);
        for folder in [".GitHub/", ".github/workflows/", ".github/workflows/a/", "ops/", "ops/run.sh/"] {
            assert!(set.may_match_under(folder), "{folder}");
        }
        assert!(!set.may_match_under(".github/actions/") && !set.may_match_under("src/"));
    }
}
