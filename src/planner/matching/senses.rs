//! The registry's words that a typed word may stand for.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::index::{Index, Term};
use crate::planner::words::{Word, stem};

/// What a synonym counts for, beside the word itself.
const SYNONYM: f64 = 0.7;
/// The same for a longer or shorter form ("leader", "leadership") and for a slip of one letter.
const KIN: f64 = 0.8;
/// Shorter stems resemble one another by chance.
const MIN_KIN_LENGTH: usize = 6;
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
    let is_kin = |other: &str| {
        let (short, long) = if other.len() < stem.len() { (other, stem) } else { (stem, other) };
        short.len() >= MIN_KIN_LENGTH
            && match long.len() - short.len() {
                0 | 1 => own.is_none() && strsim::osa_distance(short, long) == 1,
                _ => long.starts_with(short),
            }
    };
    let start = stem.get(..2).filter(|_| stem.len() >= MIN_KIN_LENGTH);
    let kin = start.into_iter().flat_map(|start| index.stems_from(start)).filter(|(other, _)| is_kin(other));
    let sense = |term, likeness| Sense { term, likeness, weight: index.weight(term) };
    (own.map(|term| sense(term, 1.0)).into_iter())
        .chain(kin.take(MAX_KIN).map(|(_, term)| sense(term, KIN)))
        .chain(synonyms.map(|term| sense(term, SYNONYM)))
        .collect()
}
