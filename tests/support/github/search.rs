//! The repositories that a search may return, read as generously as GitHub ever does: neighbouring
//! scopes add up, `OR` escapes a scope on its other side, and a quoted or negated one restricts nothing.

use std::sync::LazyLock;

use regex::Regex;

use super::world::{REPOS, Repo};

static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"[()]|(?:"[^"]*"|[^ \t\n()])+"#).unwrap());

pub fn scope(query: &str) -> Vec<Repo> {
    let named = group(&mut TOKEN.find_iter(query).map(|token| token.as_str()), false);
    REPOS.into_iter().filter(|repo| named.as_ref().is_none_or(|named| named.contains(repo))).collect()
}

/// Nothing means everywhere.
fn group<'a>(tokens: &mut impl Iterator<Item = &'a str>, nested: bool) -> Option<Vec<Repo>> {
    let mut branches: Vec<Option<Vec<Repo>>> = vec![None];
    let mut negated = false;
    while let Some(token) = tokens.next() {
        let lowered = token.to_lowercase();
        let named = match (token, lowered.split_once(':')) {
            (")", _) if nested => break,
            ("(", _) => group(tokens, true),
            ("OR", _) => {
                branches.push(None);
                None
            }
            (_, Some(("repo", names))) => {
                Some(names.trim_matches('"').split(',').filter_map(Repo::named).collect())
            }
            (_, Some(("org" | "user" | "owner", _))) => Some(REPOS.into()),
            _ => token.starts_with('@').then(|| REPOS.into()),
        };
        if let Some(named) = named.filter(|_| !negated) {
            branches.last_mut()?.get_or_insert_default().extend(named);
        }
        negated = token == "NOT";
    }
    Some(branches.into_iter().collect::<Option<Vec<_>>>()?.concat())
}
