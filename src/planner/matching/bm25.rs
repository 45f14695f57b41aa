//! The default matcher: BM25 on all of a skill's metadata, then a closer look at the best few.

use super::explain::explain;
use super::index::{Field, Index, Key, Profile};
use super::query::Query;
use super::relevance::{is_relevant, why_unmatched};
use super::{Ranking, SHOWN, keep_best};
use crate::planner::intent::Phrase;
use crate::planner::skill::Skill;

/// How many skills get the closer look.
const SHORTLIST: usize = 16;
/// Two words side by side, in both the phrase and the skill.
const PAIR_BONUS: f64 = 0.5;
/// The mean score of the other skills in a domain, which hints at what the phrase is about.
const DOMAIN_BONUS: f64 = 1.0;
/// A whole name in the phrase.
const NAME_BONUS: f64 = 0.3;
/// The same, where the name is the phrase's first word and so its verb: "test the export".
const VERB_BONUS: f64 = 0.8;
/// Words that one statement holds together.
const STATEMENT_BONUS: f64 = 0.2;
/// A statement that says what the phrase says, and little else.
const RESTATEMENT_BONUS: f64 = 0.5;
/// A match below this share of the best one is not shown.
const MIN_SHARE_OF_BEST: f64 = 0.5;

pub fn rank<'r>(phrase: &Phrase, skills: &'r [Skill], index: &Index) -> Ranking<'r> {
    let query = Query::new(phrase, index);
    let total: f64 = query.words.iter().map(|word| word.weight).sum();
    let mut scores = shortlist(&query, index);
    for (skill, score) in &mut scores {
        *score += index.profile(*skill).map_or(0.0, |profile| closeness(&query, profile));
        // Onto 0..1, and comparable between short and long phrases.
        *score = rounded(*score / (*score + total / 2.0));
    }
    // Whoever types a skill's name means that skill.
    let whole: Option<Vec<_>> = query.sequence.iter().copied().collect();
    let named = whole.map_or(&[][..], |terms| index.named(&terms));
    scores.retain(|(skill, _)| !named.contains(skill));
    let by_id = skills.binary_search_by(|skill| skill.id.cmp(&phrase.text)).ok();
    let certainty = |skill| if by_id.is_none_or(|meant| meant == skill) { 1.0 } else { 0.99 };
    scores.extend(named.iter().map(|skill| (*skill, certainty(*skill))));
    keep_best(&mut scores, SHORTLIST);

    let best = scores.first().map_or(0.0, |(_, score)| *score);
    scores.retain(|(skill, score)| {
        *score >= best * MIN_SHARE_OF_BEST && (named.contains(skill) || is_relevant(&query, *skill, index))
    });
    scores.truncate(SHOWN);
    let leader =
        scores.first().and_then(|(skill, _)| skills.get(*skill)).ok_or_else(|| why_unmatched(&query))?;
    let explained = |(number, score)| explain(&query, skills.get(number)?, number, score, leader, index);
    Ok(scores.into_iter().filter_map(explained).collect())
}

fn shortlist(query: &Query, index: &Index) -> Vec<(usize, f64)> {
    let words = query.words.iter().map(|word| {
        word.senses.iter().map(|sense| (Key::Stem(sense.term), word.weight_of(*sense))).collect()
    });
    let pairs = query.pairs().map(|(a, b)| {
        let lighter = query.among(&[a, b]).map(|word| word.weight).fold(f64::INFINITY, f64::min);
        vec![(Key::Pair(a, b), PAIR_BONUS * lighter)]
    });
    // For each skill: its sum, the last clue that added to it, and how much. A clue counts once, at its best.
    let mut sums = vec![(0.0, usize::MAX, 0.0); index.skill_count()];
    for (clue, readings) in words.chain(pairs).enumerate() {
        for (key, weight) in readings {
            for posting in index.postings(key) {
                let Some((sum, last_clue, added)) = sums.get_mut(posting.skill as usize) else { continue };
                let before = if *last_clue == clue { *added } else { 0.0 };
                let worth = (weight * f64::from(posting.strength)).max(before);
                (*sum, *last_clue, *added) = (*sum + (worth - before), clue, worth);
            }
        }
    }
    let mut scores: Vec<_> =
        sums.into_iter().map(|(sum, ..)| sum).enumerate().filter(|(_, sum)| *sum > 0.0).collect();
    favour_domains(&mut scores, index);
    keep_best(&mut scores, SHORTLIST);
    scores
}

fn favour_domains(scores: &mut [(usize, f64)], index: &Index) {
    let domain_of = |skill: usize| index.profile(skill)?.domain;
    let mut totals = vec![0.0; index.domain_sizes().len()];
    for (skill, score) in scores.iter() {
        if let Some(total) = domain_of(*skill).and_then(|domain| totals.get_mut(domain)) {
            *total += score;
        }
    }
    for (skill, score) in scores {
        if let Some((total, size)) =
            domain_of(*skill).and_then(|at| totals.get(at).zip(index.domain_sizes().get(at)))
        {
            *score += DOMAIN_BONUS * (total - *score) / *size as f64;
        }
    }
}

/// What counting words misses: a whole name, and words that stand in one statement.
fn closeness(query: &Query, profile: &Profile) -> f64 {
    let (mut name, mut statement) = (0.0f64, 0.0f64);
    for each in &profile.statements {
        let (mut shared, mut count) = (0.0, 0.0);
        for word in query.among(&each.terms) {
            shared += word.weight * word.likeness_to(&each.terms);
            count += 1.0;
        }
        let likeness = count / query.words.len() as f64 * (count / each.terms.len() as f64).min(1.0);
        statement = statement.max(shared * (STATEMENT_BONUS + RESTATEMENT_BONUS * likeness * likeness));
        if each.field == Field::Name && query.holds(&each.terms) {
            let is_verb = query.words.first().and_then(|word| word.term).as_slice() == each.terms;
            name = name.max(shared * if is_verb { VERB_BONUS } else { NAME_BONUS });
        }
    }
    name + statement
}

fn rounded(score: f64) -> f64 {
    (score * 1e4).round() / 1e4
}
