//! Proves that a search stays within the repositories that it names, in both of GitHub's dialects.

use crate::policy::{Denial, RepoName};

const MAX_BYTES: usize = 4096;
const MAX_DEPTH: usize = 16;
/// Qualifiers that add a whole account's repositories to a search.
const WIDENING: [&str; 4] = ["org", "user", "owner", "enterprise"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// Parentheses group, and `OR` joins qualifiers.
    Advanced,
    /// The legacy dialect, or whichever GitHub defaults to: the proof must hold in both.
    Either,
}

/// Every repository that the search can reach.
pub fn repositories(query: &str, dialect: Dialect) -> Result<Vec<RepoName>, Denial> {
    if query.len() > MAX_BYTES {
        return Err(Denial::too_large("the search's length", MAX_BYTES));
    }
    if query.chars().any(|c| c == '\\' || (c.is_whitespace() || c.is_control()) && c != ' ') {
        return Err(Denial::malformed("a search may not hold a backslash, or any space but the plain one"));
    }
    let mut proof =
        Proof { query, tokens: tokens(query)?.into_iter(), repos: Vec::new(), stands_alone: false };
    // The legacy dialect knows no parentheses: there, `(repo:a/b)` is a mere keyword.
    if proof.group(0)? && (dialect == Dialect::Advanced || proof.stands_alone) {
        return Ok(proof.repos);
    }
    Err(Denial::unresolved(
        "this search could reach any repository; add repo:OWNER/NAME, and put any OR inside parentheses",
    ))
}

/// Words and parentheses, each with its offset. Quoted text stays inside its word.
fn tokens(query: &str) -> Result<Vec<(usize, &str)>, Denial> {
    let (mut tokens, mut start, mut quoted) = (Vec::new(), 0, false);
    for (at, c) in query.char_indices().chain([(query.len(), ' ')]) {
        quoted ^= c == '"';
        if !quoted && matches!(c, ' ' | '(' | ')') {
            let parts = [(start, query.get(start..at)), (at, query.get(at..=at))];
            tokens.extend(
                parts
                    .into_iter()
                    .filter_map(|(at, text)| Some((at, text.filter(|t| !matches!(*t, "" | " "))?))),
            );
            start = at + 1;
        }
    }
    if quoted { Err(Denial::malformed("the search has an unclosed quote")) } else { Ok(tokens) }
}

struct Proof<'q> {
    query: &'q str,
    tokens: std::vec::IntoIter<(usize, &'q str)>,
    repos: Vec<RepoName>,
    /// Some `repo:` is outside all parentheses, with spaces around it.
    stands_alone: bool,
}

impl Proof<'_> {
    /// Whether a group is confined: each side of an OR needs one confined, unnegated term.
    fn group(&mut self, depth: usize) -> Result<bool, Denial> {
        if depth > MAX_DEPTH {
            return Err(Denial::too_large("the search's nesting", MAX_DEPTH));
        }
        let (mut earlier_sides, mut this_side, mut negated) = (true, false, false);
        while let Some((at, token)) = self.tokens.next() {
            match token {
                ")" if depth > 0 => return Ok(earlier_sides && this_side),
                ")" => return Err(unbalanced()),
                "(" => this_side |= self.group(depth + 1)? && !negated,
                _ if token.eq_ignore_ascii_case("or") || matches!(token, "|" | "||") => {
                    earlier_sides &= std::mem::take(&mut this_side);
                }
                _ if self.term(at, token)? && !negated => {
                    this_side = true;
                    self.stands_alone |= depth == 0 && self.has_spaces_around(at, token);
                }
                _ => {}
            }
            negated = token.eq_ignore_ascii_case("not") || token.ends_with(['-', '!']);
        }
        if depth > 0 { Err(unbalanced()) } else { Ok(earlier_sides && this_side) }
    }

    /// Whether a word confines. Whatever might be read as a scope is either noted or refused.
    fn term(&mut self, at: usize, token: &str) -> Result<bool, Denial> {
        let widens = || {
            Denial::unresolved(format!(
                "{token:?} widens the search past named repositories; use repo:OWNER/NAME alone"
            ))
        };
        let unquoted = token.split('"').step_by(2).collect::<Vec<_>>().join(" ").to_ascii_lowercase();
        let mut qualifiers = unquoted
            .split(':')
            .rev()
            .skip(1)
            .filter_map(|lead| lead.rsplit(|c: char| !c.is_ascii_alphabetic() && c != '-').next());
        let (name, value) = token.split_once(':').unwrap_or_default();
        let is_repo = name.eq_ignore_ascii_case("repo");
        if is_repo {
            let value = value.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(value);
            for full in value.split(',') {
                let repo = RepoName::exact(full);
                self.repos.push(repo.ok_or_else(|| {
                    Denial::unresolved(format!("{token:?} does not name a repository as OWNER/NAME"))
                })?);
            }
        } else if token.starts_with('@')
            || qualifiers.any(|q| q == "repo" || q.starts_with("--") || WIDENING.contains(&q))
        {
            return Err(widens());
        } else if token.contains('"') && token.split('"').step_by(2).any(|part| matches!(part, "OR" | "NOT"))
        {
            return Err(Denial::unresolved(format!(
                "{token:?} may hold an operator; put spaces around quoted text"
            )));
        }
        // Between apostrophes it might be quoted text.
        let (before, after) = self.query.split_at_checked(at).unwrap_or_default();
        Ok(name == "repo" && !(before.matches('\'').count() % 2 == 1 && after.contains('\'')))
    }

    fn has_spaces_around(&self, at: usize, token: &str) -> bool {
        let is_gap = |index: Option<usize>| {
            index.and_then(|i| self.query.as_bytes().get(i)).is_none_or(|byte| *byte == b' ')
        };
        is_gap(at.checked_sub(1)) && is_gap(Some(at + token.len()))
    }
}

fn unbalanced() -> Denial {
    Denial::malformed("the search's parentheses do not balance; put a lone one in quotes")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reach(query: &str, dialect: Dialect) -> Option<String> {
        repositories(query, dialect)
            .ok()
            .map(|repos| repos.iter().map(RepoName::as_str).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn everyday_searches_are_confined() {
        for query in [
            "( crash OR panic sort:updated-desc ) repo:a/b state:open",
            "can't open repo:A/B author:@me user-review-requested:@me -repo:c/d -org:e",
            "\"org:x OR y\" foo() label:\"good first\" NOT bar repo:\"a/b\"",
        ] {
            assert_eq!(reach(query, Dialect::Either).as_deref(), Some("a/b"), "{query}");
        }
        assert_eq!(reach("x (repo:a/b OR repo:c/d)", Dialect::Advanced).as_deref(), Some("a/b c/d"));
    }

    #[test]
    fn a_way_out_is_refused() {
        for query in [
            "x",
            "\"repo:a/b\"",
            "-repo:a/b",
            "NOT repo:a/b",
            "-(repo:a/b)",
            "NOT (x repo:a/b)",
            "repo:a/b label:x OR label:y",
            "repo:a/b ORG:c",
            "repo:a/b x,user:c",
            "repo:a/b \"\"org:c",
            "repo:a/b @c",
            "repo:a/b +repo:c/d",
            "repo:a/b )",
            "repo:a",
            "\" repo:a/b",
            "\\\" repo:a/b",
            "repo:a/b\u{a0}org:c",
            "' repo:a/b '",
            "xrepo:a/b",
            "repo:a/b or x",
        ] {
            assert_eq!(reach(query, Dialect::Advanced), None, "{query}");
        }
        assert_eq!(reach("x (repo:a/b)", Dialect::Either), None);
    }
}
