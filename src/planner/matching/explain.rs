//! Says what kind of match a skill is, and which words made it.

use std::collections::BTreeMap;

use super::Candidate;
use super::index::{Field, Index, Statement};
use super::query::Query;
use crate::planner::execution_plan::{MatchType, Reason, SkillMatch};
use crate::planner::skill::Skill;
use crate::planner::words::quoted;

const NAMES: &[Field] = &[Field::Name];
const TOPICS: &[Field] = &[Field::Domain, Field::Tags];
const CAPABILITIES: &[Field] = &[Field::Capabilities];

/// How a statement and a phrase overlap.
#[derive(Clone, Copy)]
enum Overlap {
    /// They have the same words.
    Same,
    /// The statement has the phrase's whole subject.
    Covers,
    /// The phrase has the whole statement.
    Held,
    /// They share a word of the subject.
    Touches,
}

/// The first row that holds gives a step its reason.
const REASONS: [(Overlap, &[Field], Reason); 9] = [
    (Overlap::Same, CAPABILITIES, Reason::DirectCapabilityMatch),
    (Overlap::Same, NAMES, Reason::AliasMatch),
    (Overlap::Same, TOPICS, Reason::DomainExpert),
    (Overlap::Covers, CAPABILITIES, Reason::DirectCapabilityMatch),
    (Overlap::Held, NAMES, Reason::AliasMatch),
    (Overlap::Held, TOPICS, Reason::DomainExpert),
    (Overlap::Touches, CAPABILITIES, Reason::DirectCapabilityMatch),
    (Overlap::Touches, NAMES, Reason::AliasMatch),
    (Overlap::Touches, TOPICS, Reason::DomainExpert),
];

impl Overlap {
    fn holds(self, query: &Query, Statement { terms, .. }: &Statement) -> bool {
        match self {
            Self::Same => query.holds(terms) && query.among(terms).count() == query.words.len(),
            Self::Covers => query.is_within(terms),
            Self::Held => query.holds(terms),
            Self::Touches => query.among(terms).any(|word| !word.is_light),
        }
    }
}

/// `leader` is the phrase's best match.
pub fn explain<'r>(
    query: &Query,
    skill: &'r Skill,
    number: usize,
    score: f64,
    leader: &Skill,
    index: &Index,
) -> Candidate<'r> {
    let statements = index.statements(number);
    let any = |overlaps: &[Overlap], fields: &[Field]| {
        let mut statements = statements.iter().filter(|statement| fields.contains(&statement.field));
        statements.any(|statement| overlaps.iter().all(|overlap| overlap.holds(query, statement)))
    };
    let row = REASONS.iter().find(|(overlap, fields, _)| any(&[*overlap], fields));
    let reason = row.map_or(Reason::RelatedSkill, |(.., reason)| *reason);

    let mut explanation = deciding_words(query, number, index);
    let match_type = if any(&[Overlap::Covers], CAPABILITIES) || any(&[Overlap::Covers, Overlap::Held], NAMES)
    {
        MatchType::Direct
    } else if leader.id != skill.id && leader.related_skills.contains(&skill.id) {
        explanation += &format!("; related to {}", leader.id);
        MatchType::Related
    } else if any(&[Overlap::Touches], &[Field::Capabilities, Field::Name]) {
        MatchType::Partial
    } else {
        MatchType::Related
    };
    let shown = SkillMatch { skill_id: skill.id.clone(), match_type, score, explanation };
    Candidate { skill, shown, reason }
}

fn deciding_words(query: &Query, number: usize, index: &Index) -> String {
    let mut found: BTreeMap<Field, Vec<String>> = BTreeMap::new();
    for word in &query.words {
        let Some((sense, posting)) = word.found_in(number, index) else { continue };
        let mut shown = quoted([&word.typed]);
        if word.term != Some(sense.term) {
            shown += &format!(" (as \"{}\")", index.spelling(sense.term));
        }
        found.entry(posting.field).or_default().push(shown);
    }
    let places: Vec<_> =
        found.iter().map(|(field, words)| format!("{} in its {field}", words.join(", "))).collect();
    places.join("; ")
}
