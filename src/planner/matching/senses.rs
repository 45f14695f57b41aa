//! The registry's words that a typed word may stand for.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::index::{Index, Term};
use crate::planner::words::{Word, stem};

/// What a synonym counts for, beside the word itself.
const SYNONYM: f64 = 0.7;
/// The same for a word of the same root ("leader", "leadership") and for a slip of one letter.
const KIN: f64 = 0.8;
/// Shorter stems resemble one another by chance.
const MIN_SLIP_LENGTH: usize = 6;
const MIN_ROOT_LENGTH: usize = 4;
/// Endings that make one word of another, as the stemmer leaves them.
const ENDINGS: [&str; 17] = [
    "al", "ant", "ari", "at", "ee", "ent", "er", "i", "ianc", "ic", "ion", "ist", "iz", "ment", "or", "ship",
    "ur",
];
const MAX_KIN: usize = 4;

static SYNONYMS: LazyLock<HashMap<Word, Vec<Word>>> = LazyLock::new(|| {
    let mut synonyms: HashMap<Word, Vec<Word>> = HashMap::default();
    for line in include_str!("synonyms.txt").lines().filter(|line| !line.starts_with('#')) {
        let group: Vec<_> = line.split_whitespace().map(stem).collect();
        for word in &group {
            synonyms
                .entry(word.clone())
                .or_default()
                .extend(group.iter().filter(|other| *other != word).cloned());
        }
    }
    synonyms
});

/// One reading of a word.
#[derive(Clone, Copy)]
pub struct Sense {
    pub term: Term,
    /// 1 for the word itself.
    pub likeness: f64,
    /// How telling the term is.
    pub weight: f64,
}

/// The word itself first, if the registry has it.
pub fn senses(stem: &str, index: &Index) -> Vec<Sense> {
    let own = index.term(stem);
    let synonyms = SYNONYMS.get(stem).into_iter().flatten().filter_map(|other| index.term(other));
    let is_slip = |other: &str| {
        own.is_none()
            && stem.len().min(other.len()) >= MIN_SLIP_LENGTH
            && stem.len().abs_diff(other.len()) <= 1
            && strsim::osa_distance(stem, other) == 1
    };
    let is_kin = |other: &str| other != stem && (share_a_root(stem, other) || is_slip(other));
    let start = stem.get(..if own.is_some() { MIN_ROOT_LENGTH } else { 2 });
    let kin = start.into_iter().flat_map(|start| index.stems_from(start)).filter(|(other, _)| is_kin(other));
    let sense = |term, likeness| Sense { term, likeness, weight: index.weight(term) };
    (own.map(|term| sense(term, 1.0)).into_iter())
        .chain(kin.take(MAX_KIN).map(|(_, term)| sense(term, KIN)))
        .chain(synonyms.map(|term| sense(term, SYNONYM)))
        .collect()
}

fn share_a_root(a: &str, b: &str) -> bool {
    a.get(..MIN_ROOT_LENGTH) == b.get(..MIN_ROOT_LENGTH)
        && roots(a).any(|root| roots(b).any(|other| root == other))
}

fn roots(stem: &str) -> impl Iterator<Item = &str> {
    let shortened = ENDINGS.into_iter().filter_map(|ending| stem.strip_suffix(ending));
    shortened.chain([stem]).filter(|root| root.len() >= MIN_ROOT_LENGTH)
}
