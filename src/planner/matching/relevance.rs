//! Some skill always ranks first. This decides whether it has anything to do with the phrase.

use super::index::{Field, Index, Statement};
use super::query::Query;
use crate::planner::words::quoted;

/// The share of a phrase's subject that a skill must account for, where the registry knows every word.
const MIN_SHARE: f64 = 0.19;
/// The same, where the words are unlikely to have met by chance.
const MIN_CORROBORATED_SHARE: f64 = 0.07;
/// What words that no skill uses add to `MIN_SHARE`. One in a short phrase is probably its subject;
/// one in a long phrase is probably a detail.
const UNKNOWN_PENALTY: f64 = 1.4;

pub fn is_relevant(query: &Query, skill: usize, index: &Index) -> bool {
    let size = query.subject().count() as f64;
    let unknown = query.subject().filter(|word| word.senses.is_empty()).count() as f64;
    let share = share_covered(query, skill, index);
    share >= MIN_SHARE + UNKNOWN_PENALTY * unknown / (size * size)
        || query.subject().all(|word| word.found_in(skill, index).is_some())
        || (share >= MIN_CORROBORATED_SHARE
            && index.statements(skill).iter().any(|each| corroborates(each, query)))
}

/// A word that no skill uses counts against all of them, as much as the rarest word would.
fn share_covered(query: &Query, skill: usize, index: &Index) -> f64 {
    let (mut total, mut found) = (0.0, 0.0);
    for word in query.subject() {
        let rarity = index.rarity(word.senses.first().map_or(1, |sense| index.holders(sense.term)) as f64);
        total += rarity;
        if let Some((sense, posting)) = word.found_in(skill, index) {
            found += rarity * sense.likeness * f64::from(posting.strength);
        }
    }
    found / total
}

/// Two words of the subject meet in the statement, or one does and the phrase has most of the rest.
fn corroborates(Statement { field, terms }: &Statement, query: &Query) -> bool {
    let shared = query.among(terms).count();
    match (query.among(terms).filter(|word| !word.is_light).count(), field) {
        (0, _) => false,
        (1, Field::Name | Field::Tags | Field::Domain) => shared >= terms.len().min(2),
        (1, Field::Capabilities) => 2 * shared >= terms.len(),
        (1, _) => shared >= terms.len().max(2),
        _ => true,
    }
}

pub fn why_unmatched(query: &Query) -> String {
    let unknown = quoted(query.subject().filter(|word| word.senses.is_empty()).map(|word| &word.typed));
    if unknown.is_empty() {
        "no skill covers enough of its words".to_owned()
    } else {
        format!("no skill covers enough of its words, and none mentions {unknown}")
    }
}
