//! The default matcher: BM25 on all of a skill's metadata, then a closer look at the best few.

use super::explain::explain;
use super::index::{Field, Index, Key, Statement, Term};
use super::query::{Query, QueryWord};
use super::relevance::{is_relevant, why_unmatched};
use super::{Ranking, SHOWN, keep_best};
use crate::planner::intent::Phrase;
use crate::planner::skill::Skill;

/// How many skills get the closer look.
const SHORTLIST: usize = 16;
/// Two words side by side, in both the phrase and the skill.
const PAIR_BONUS: f64 = 0.5;
/// A name, as far as the phrase covers it.
const NAME_BONUS: f64 = 0.45;
/// A whole name, word for word.
const QUOTE_BONUS: f64 = 0.2;
/// A name that is, to the letter, the phrase's first word, and so its verb: "test the export".
const VERB_BONUS: f64 = 0.5;
/// Words that one statement holds together.
const STATEMENT_BONUS: f64 = 0.3;
/// A match below this share of the best one is not shown.
const MIN_SHARE_OF_BEST: f64 = 0.5;

pub fn rank<'r>(phrase: &Phrase, skills: &'r [Skill], index: &Index) -> Ranking<'r> {
    let query = Query::new(phrase, index);
    let total: f64 = query.words.iter().map(|word| word.weight).sum();
    let mut scores = shortlist(&query, index);
    for (skill, score) in &mut scores {
        *score += closeness(&query, *skill, index);
        *score += skills.get(*skill).map_or(0.0, |skill| as_verb(&query, skill));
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
    let explained =
        |(number, score)| Some(explain(&query, skills.get(number)?, number, score, leader, index));
    Ok(scores.into_iter().filter_map(explained).collect())
}

fn shortlist(query: &Query, index: &Index) -> Vec<(usize, f64)> {
    let mut sums = vec![0.0; index.skill_count()];
    for word in &query.words {
        sums.iter_mut().zip(worths(word, index)).for_each(|(sum, worth)| *sum += worth);
    }
    for (a, b) in query.pairs() {
        let lighter = query.among(&[a, b]).map(|word| word.weight).fold(f64::INFINITY, f64::min);
        for posting in index.postings(Key::Pair(a, b)) {
            if let Some(sum) = sums.get_mut(posting.skill as usize) {
                *sum += PAIR_BONUS * lighter * f64::from(posting.strength);
            }
        }
    }
    let mut scores = sums.into_iter().enumerate().filter(|(_, sum)| *sum > 0.0).collect();
    keep_best(&mut scores, SHORTLIST);
    scores
}

/// What a word is worth to each skill, in its best reading. A skill that lacks it gets the mean of its
/// domain, since a few lines of metadata leave out many words that would fit.
fn worths(word: &QueryWord, index: &Index) -> Vec<f64> {
    let mut worths = vec![0.0f64; index.skill_count()];
    for sense in &word.senses {
        for posting in index.postings(Key::Stem(sense.term)) {
            if let Some(worth) = worths.get_mut(posting.skill as usize) {
                *worth = worth.max(word.weight_of(*sense) * f64::from(posting.strength));
            }
        }
    }
    for members in index.domains() {
        let mean = members.iter().filter_map(|skill| worths.get(*skill)).sum::<f64>() / members.len() as f64;
        for skill in members {
            if let Some(worth) = worths.get_mut(*skill).filter(|worth| **worth == 0.0) {
                *worth = mean;
            }
        }
    }
    worths
}

/// What counting words misses: how much of a name the phrase holds, and words that stand in one statement.
fn closeness(query: &Query, skill: usize, index: &Index) -> f64 {
    let (mut name, mut statement) = (0.0f64, 0.0f64);
    for Statement { field, terms } in index.statements(skill) {
        let shared: f64 = query.words.iter().map(|word| word.weight * word.likeness_to(terms)).sum();
        statement = statement.max(shared * STATEMENT_BONUS);
        if *field == Field::Name {
            let quoted = if query.quotes(terms) { QUOTE_BONUS } else { 0.0 };
            name = name.max(shared * (NAME_BONUS * coverage(query, terms, index) + quoted));
        }
    }
    name + statement
}

/// The share of a name that the phrase holds. It puts "testing" before "load testing" unless the phrase
/// says "load".
fn coverage(query: &Query, name: &[Term], index: &Index) -> f64 {
    let likeness = |term| query.words.iter().map(|word| word.likeness_to(&[term])).fold(0.0, f64::max);
    let held: f64 = name.iter().map(|term| index.weight(*term) * likeness(*term)).sum();
    held / name.iter().map(|term| index.weight(*term)).sum::<f64>()
}

fn as_verb(query: &Query, skill: &Skill) -> f64 {
    let is_name = |word: &&QueryWord| skill.names().any(|name| name.eq_ignore_ascii_case(&word.typed));
    query.words.first().filter(is_name).map_or(0.0, |word| word.weight * VERB_BONUS)
}

fn rounded(score: f64) -> f64 {
    (score * 1e4).round() / 1e4
}
