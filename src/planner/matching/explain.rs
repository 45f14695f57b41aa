//! Says what kind of match a skill is, and which words made it.

use std::collections::BTreeMap;

use super::Candidate;
use super::index::{Field, Index, Key};
use super::query::Query;
use crate::planner::execution_plan::{MatchType, Reason, SkillMatch};
use crate::planner::skill::Skill;
use crate::planner::words::quoted;

/// `leader` is the phrase's best match.
pub fn explain<'r>(
    query: &Query,
    skill: &'r Skill,
    number: usize,
    score: f64,
    leader: &Skill,
    index: &Index,
) -> Option<Candidate<'r>> {
    let mut found: BTreeMap<Field, Vec<&str>> = BTreeMap::new();
    for word in &query.words {
        if let Some(posting) = word.term.and_then(|term| index.posting(Key::Stem(term), number)) {
            found.entry(posting.field).or_default().push(&word.typed);
        }
    }
    let places: Vec<_> =
        found.iter().map(|(field, words)| format!("{} in its {field}", quoted(words))).collect();
    let mut explanation = places.join("; ");

    let statements = &index.profile(number)?.statements;
    let any = |fields: &[Field], test: &dyn Fn(&[_]) -> bool| {
        statements.iter().any(|statement| fields.contains(&statement.field) && test(&statement.terms))
    };
    let held = |terms: &[_]| query.holds(terms);
    let covers = |terms: &[_]| query.is_within(terms);
    let is_all =
        |terms: &[_]| held(terms) && query.sequence.iter().all(|t| t.is_some_and(|t| terms.contains(&t)));
    let touches = |terms: &[_]| query.among(terms).any(|word| !word.is_light);
    let (names, topics, capabilities) =
        (&[Field::Name], &[Field::Domain, Field::Tags], &[Field::Capabilities]);

    let reason = if any(capabilities, &is_all) {
        Reason::DirectCapabilityMatch
    } else if any(names, &is_all) {
        Reason::AliasMatch
    } else if any(topics, &is_all) {
        Reason::DomainExpert
    } else if any(capabilities, &covers) {
        Reason::DirectCapabilityMatch
    } else if any(names, &held) {
        Reason::AliasMatch
    } else if any(topics, &held) {
        Reason::DomainExpert
    } else if any(capabilities, &touches) {
        Reason::DirectCapabilityMatch
    } else if any(names, &touches) {
        Reason::AliasMatch
    } else if any(topics, &touches) {
        Reason::DomainExpert
    } else {
        Reason::RelatedSkill
    };
    let match_type = if any(capabilities, &covers) || any(names, &|terms| held(terms) && covers(terms)) {
        MatchType::Direct
    } else if leader.id != skill.id && leader.related_skills.contains(&skill.id) {
        explanation += &format!("; related to {}", leader.id);
        MatchType::Related
    } else if any(capabilities, &touches) || any(names, &touches) {
        MatchType::Partial
    } else {
        MatchType::Related
    };
    Some(Candidate {
        skill,
        shown: SkillMatch { skill_id: skill.id.clone(), match_type, score, explanation },
        reason,
    })
}
