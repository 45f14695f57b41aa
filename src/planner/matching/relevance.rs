//! Some skill always ranks first. This decides whether it has anything to do with the phrase.

use super::index::{Field, Index, Statement};
use super::query::Query;
use crate::planner::words::quoted;

/// The share of a phrase's subject that a skill must account for.
const MIN_EVIDENCE: f64 = 0.34;
/// The same, where the registry knows every word, so that the phrase is probably in its field.
const MIN_FAMILIAR_EVIDENCE: f64 = 0.24;
/// The same, where the words are unlikely to have met by chance.
const MIN_CORROBORATED_EVIDENCE: f64 = 0.1;
/// What a passing mention accounts for, beside a word that the skill is all about.
const MENTION: f64 = 0.4;

pub fn is_relevant(query: &Query, skill: usize, index: &Index) -> bool {
    let evidence = evidence(query, skill, index);
    let is_familiar = query.subject().all(|word| !word.senses.is_empty());
    let mut statements = index.profile(skill).into_iter().flat_map(|profile| &profile.statements);
    evidence >= MIN_EVIDENCE
        || (evidence >= MIN_FAMILIAR_EVIDENCE && is_familiar)
        || (evidence >= MIN_CORROBORATED_EVIDENCE && statements.any(|each| corroborates(each, query)))
}

/// A word that no skill uses counts against all of them, as much as the rarest word would.
fn evidence(query: &Query, skill: usize, index: &Index) -> f64 {
    let (mut total, mut found) = (0.0, 0.0);
    for word in query.subject() {
        let rarity = index.rarity(word.senses.first().map_or(1, |sense| index.holders(sense.term)));
        total += rarity;
        if let Some((sense, posting)) = word.found_in(skill, index) {
            found += rarity * sense.likeness * (MENTION + (1.0 - MENTION) * f64::from(posting.strength));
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
