//! Search queries. The input is the query.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;

use super::world;

static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"[()]|(?:"[^"]*"|[^\s()])+"#).unwrap());
/// A phrase is a word of its own even with no space around it.
static WORD_OR_PHRASE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"[()]|[^\s()"]*:"[^"]*"|"[^"]*"|[^\s()"]+"#).unwrap());
static LEGACY_WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(?:"[^"]*"|\S)+"#).unwrap());

/// The repositories and accounts that a search reaches, or nothing if it reaches everything.
type Scope = Option<BTreeSet<String>>;

/// A search that is taken to be confined reaches only what was judged, even when read generously.
pub fn check(input: &[u8]) -> Option<()> {
    let query = str::from_utf8(input).ok()?;
    let mut outcome = None;
    for dialect in ["ISSUE_ADVANCED", "ISSUE"] {
        let document = format!("query($q:String!){{search(query:$q,type:{dialect}){{issueCount}}}}");
        let Ok(resolved) = world::graphql(&json!({"query": document, "variables": {"q": query}})) else {
            continue;
        };
        let mut readings =
            vec![grouped(&mut words(&WORD, query)), grouped(&mut words(&WORD_OR_PHRASE, query))];
        if dialect == "ISSUE" {
            readings.push(legacy(query));
        }
        for scope in readings {
            let scope = scope.unwrap_or_else(|| panic!("{query:?} reaches everything as {dialect}"));
            assert!(
                scope.iter().all(|name| resolved.repos().contains(&&**name)),
                "{query:?} reaches {scope:?}"
            );
        }
        outcome = Some(());
    }
    outcome
}

fn words(pattern: &Regex, query: &str) -> impl Iterator<Item = String> {
    pattern.find_iter(query).map(|word| word.as_str().to_owned())
}

fn qualifier(word: &str) -> Scope {
    let word = word.to_lowercase();
    let (name, value) = word.split_once(':')?;
    let value = value.strip_prefix('"').and_then(|value| value.strip_suffix('"')).unwrap_or(value);
    ["repo", "org", "user", "owner"].contains(&name).then(|| value.split(',').map(String::from).collect())
}

fn add(scope: &mut Scope, more: Scope) {
    if let Some(more) = more {
        scope.get_or_insert_default().extend(more);
    }
}

/// Neighbouring qualifiers add up, `OR` escapes those on its other side, and a negated one restricts nothing.
fn grouped(words: &mut impl Iterator<Item = String>) -> Scope {
    let (mut sides, mut negated) = (vec![None], false);
    while let Some(word) = words.next() {
        let scope = match &*word {
            ")" => break,
            "(" => grouped(words),
            "OR" => {
                sides.push(None);
                None
            }
            _ => qualifier(&word),
        };
        add(sides.last_mut()?, scope.filter(|_| !negated));
        negated = word == "NOT" || word == "-";
    }
    Some(sides.into_iter().collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
}

/// Only spaces cut, and every qualifier holds for the whole search.
fn legacy(query: &str) -> Scope {
    let mut scope = None;
    for word in words(&LEGACY_WORD, query) {
        // GitHub refuses a name that no repository can have.
        add(&mut scope, qualifier(&word).filter(|_| !word.contains(['(', ')'])));
    }
    scope
}
