//! A phrase in the registry's terms.

use super::index::{Field, Index, Key, Term};
use crate::planner::intent::{Phrase, Separator};
use crate::planner::words::{Word, has_meaning, is_light, stem};

/// What a word such as "create" counts for, beside a word that names a subject.
const LIGHT_WEIGHT: f64 = 0.4;

/// A meaningful word of the phrase.
pub struct QueryWord {
    pub typed: Word,
    /// `None` if no skill uses the word.
    pub term: Option<Term>,
    pub weight: f64,
    pub is_light: bool,
}

pub struct Query {
    /// Each stem once.
    pub words: Vec<QueryWord>,
    /// The stems in the phrase's order, with repeats.
    pub sequence: Vec<Option<Term>>,
}

impl Query {
    pub fn new(phrase: &Phrase, index: &Index) -> Self {
        let mut query = Self { words: Vec::new(), sequence: Vec::new() };
        let mut stems = Vec::new();
        let mut rest = phrase.words.iter().peekable();
        while let Some(word) = rest.next() {
            let (typed, stem) = match rest.peek().and_then(|next| compound(word, next, phrase, index)) {
                Some(stem) => {
                    (rest.next().map_or_else(Word::default, |next| word.clone() + " " + next), stem)
                }
                None if has_meaning(word) => (word.clone(), stem(word)),
                None => continue,
            };
            let term = index.term(&stem);
            query.sequence.push(term);
            if !stems.contains(&stem) {
                let is_light = is_light(&stem);
                let weight = index.rarity(holders(term, index)) * if is_light { LIGHT_WEIGHT } else { 1.0 };
                query.words.push(QueryWord { typed, term, weight, is_light });
                stems.push(stem);
            }
        }
        // "build" alone is all that there is to go on.
        if query.words.iter().all(|word| word.is_light) {
            query.words.iter_mut().for_each(|word| word.is_light = false);
        }
        query
    }

    /// Known stems that stand side by side.
    pub fn pairs(&self) -> impl Iterator<Item = (Term, Term)> {
        self.sequence.iter().zip(self.sequence.iter().skip(1)).filter_map(|(a, b)| a.zip(*b))
    }

    /// The words that name the subject.
    pub fn subject(&self) -> impl Iterator<Item = &QueryWord> {
        self.words.iter().filter(|word| !word.is_light)
    }

    /// The words that `terms` holds.
    pub fn among(&self, terms: &[Term]) -> impl Iterator<Item = &QueryWord> {
        self.words.iter().filter(|word| word.is_in(terms))
    }

    /// Whether the phrase holds every one of `terms`.
    pub fn holds(&self, terms: &[Term]) -> bool {
        terms.iter().all(|term| self.sequence.contains(&Some(*term)))
    }

    /// Whether `terms` holds the whole subject.
    pub fn is_within(&self, terms: &[Term]) -> bool {
        self.subject().all(|word| word.is_in(terms))
    }
}

impl QueryWord {
    fn is_in(&self, terms: &[Term]) -> bool {
        self.term.is_some_and(|term| terms.contains(&term))
    }
}

fn holders(term: Option<Term>, index: &Index) -> usize {
    term.map_or(0, |term| index.postings(Key::Stem(term)).len())
}

/// The stem of two words that the registry mostly writes as one: "front end", "on-boarding".
fn compound(first: &Word, second: &Word, phrase: &Phrase, index: &Index) -> Option<Word> {
    if !has_meaning(first) && !phrase.text.contains(&format!("{first}-{second}")) {
        return None;
    }
    let joined = stem(&(first.clone() + second));
    let as_one = holders(Some(index.term(&joined)?), index);
    let parts = (index.term(&stem(first)), index.term(&stem(second)));
    let as_two = parts.0.zip(parts.1).map_or(0, |(a, b)| index.postings(Key::Pair(a, b)).len());
    (as_one > as_two && index.term(&joined) != parts.0).then_some(joined)
}

/// Whether the splitter cut one request in two: "compensation and benefits", "review and update the policy".
pub fn belong_together(left: &Phrase, separator: Separator, right: &Phrase, index: &Index) -> bool {
    let term = |word: &Word| index.term(&stem(word));
    let is_name = |term: Term| !index.named(&[term]).is_empty();
    let mut before = left.meaningful_words();
    let Some(last_word) = before.next_back() else { return false };
    let last = term(last_word);

    if let (Separator::Conjunction, Some(last), Some(first)) =
        (separator, last, right.words.first().and_then(term))
        && index.conjoins(last, first)
    {
        let in_one_name = index.postings(Key::Pair(last, first)).iter().any(|p| p.field == Field::Name);
        return in_one_name || !(is_name(last) || is_name(first));
    }
    // A lone word that many skills use is a verb whose object comes after the cut.
    let is_common = holders(last, index) > (index.skill_count() / 10).max(3) || is_light(&stem(last_word));
    before.all(|word| is_light(&stem(word)) && word != last_word)
        && left.meaningful_words().count() <= 2
        && is_common
        && !last.is_some_and(is_name)
}
