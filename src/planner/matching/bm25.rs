//! The default matcher: BM25 on all of a skill's metadata, then a closer look at the best few.

use super::explain::explain;
use super::index::{Field, Index, Key, Profile};
use super::query::Query;
use super::{Ranking, SHOWN, keep_best};
use crate::planner::intent::Phrase;
use crate::planner::skill::Skill;
use crate::planner::words::quoted;

/// How many skills get the closer look.
const SHORTLIST: usize = 16;
/// Two words side by side, in both the phrase and the skill.
const PAIR_BONUS: f64 = 0.3;
/// A whole name in the phrase.
const NAME_BONUS: f64 = 0.2;
/// Words that one statement holds together.
const STATEMENT_BONUS: f64 = 0.3;
/// A match below this share of the best one is not shown.
const MIN_SHARE_OF_BEST: f64 = 0.5;
const MIN_EVIDENCE: f64 = 0.2;

pub fn rank<'r>(phrase: &Phrase, skills: &'r [Skill], index: &Index) -> Ranking<'r> {
    let query = Query::new(phrase, index);
    let total: f64 = query.words.iter().map(|word| word.weight).sum();
    let mut scores = shortlist(&query, index);
    for (skill, score) in &mut scores {
        *score += index.profile(*skill).map_or(0.0, |profile| closeness(&query, profile));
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
    let stems = query.words.iter().filter_map(|word| Some((Key::Stem(word.term?), word.weight)));
    let pairs = query.pairs().map(|(a, b)| {
        let lighter = query.among(&[a, b]).map(|word| word.weight).fold(f64::INFINITY, f64::min);
        (Key::Pair(a, b), PAIR_BONUS * 2.0 * lighter)
    });
    let mut sums = vec![0.0; index.skill_count()];
    for (key, weight) in stems.chain(pairs) {
        for posting in index.postings(key) {
            if let Some(sum) = sums.get_mut(posting.skill as usize) {
                *sum += weight * f64::from(posting.strength);
            }
        }
    }
    let mut scores = sums.into_iter().enumerate().filter(|(_, sum)| *sum > 0.0).collect();
    keep_best(&mut scores, SHORTLIST);
    scores
}

/// What counting words misses: a whole name, and words that stand in one statement.
fn closeness(query: &Query, profile: &Profile) -> f64 {
    let (mut name, mut statement) = (0.0f64, 0.0f64);
    for each in &profile.statements {
        let shared: f64 = query.among(&each.terms).map(|word| word.weight).sum();
        statement = statement.max(shared);
        if each.field == Field::Name && query.holds(&each.terms) {
            name = name.max(shared);
        }
    }
    NAME_BONUS * name + STATEMENT_BONUS * statement
}

/// Some skill always ranks first. This decides whether it has anything to do with the phrase.
fn is_relevant(query: &Query, skill: usize, index: &Index) -> bool {
    let (mut total, mut found) = (0.0, 0.0);
    for word in query.subject() {
        total += word.weight;
        if let Some(posting) = word.term.and_then(|term| index.posting(Key::Stem(term), skill)) {
            found += word.weight * f64::from(posting.strength).sqrt();
        }
    }
    found / total >= MIN_EVIDENCE
}

fn why_unmatched(query: &Query) -> String {
    let unknown = quoted(query.subject().filter(|word| word.term.is_none()).map(|word| &word.typed));
    if unknown.is_empty() {
        "no skill covers enough of its words".to_owned()
    } else {
        format!("no skill covers enough of its words, and none mentions {unknown}")
    }
}

fn rounded(score: f64) -> f64 {
    (score * 1e4).round() / 1e4
}
