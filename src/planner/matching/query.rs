//! A phrase in the registry's terms.

use super::index::{Field, Index, Key, Posting, Term};
use super::senses::{Sense, senses};
use crate::planner::intent::{Phrase, Separator};
use crate::planner::words::{Word, has_meaning, is_light, stem};

/// What a word such as "create" counts for, beside a word that names a subject.
const LIGHT_WEIGHT: f64 = 0.45;

/// The first half of a compound word is shorter than this.
const MAX_PART_BYTES: usize = 10;

/// A longer piece may be a request of its own: "in the README fix a typo".
const MAX_LEAD_IN_WORDS: usize = 4;

/// A meaningful word of the phrase.
pub struct QueryWord {
    pub typed: Word,
    /// `None` if no skill uses the word.
    pub term: Option<Term>,
    pub senses: Vec<Sense>,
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
        for (typed, stem) in stems_of(phrase, index) {
            let term = index.term(&stem);
            query.sequence.push(term);
            if !stems.contains(&stem) {
                let is_light = is_light(&stem);
                let senses = senses(&stem, index);
                let weight = senses.first().map_or(0.0, |sense| sense.weight);
                let weight = weight * if is_light { LIGHT_WEIGHT } else { 1.0 };
                query.words.push(QueryWord { typed, term, senses, weight, is_light });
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
        terms.iter().all(|term| self.words.iter().any(|word| word.is_in(&[*term])))
    }

    /// Whether the phrase has `terms` side by side and in order.
    pub fn quotes(&self, terms: &[Term]) -> bool {
        let wanted = terms.iter().copied().map(Some);
        self.sequence.windows(terms.len().max(1)).any(|run| run.iter().copied().eq(wanted.clone()))
    }

    /// Whether `terms` holds the whole subject.
    pub fn is_within(&self, terms: &[Term]) -> bool {
        self.subject().all(|word| word.is_in(terms))
    }
}

impl QueryWord {
    /// What one reading counts for: never more than the word itself would.
    pub fn weight_of(&self, sense: Sense) -> f64 {
        let ceiling = if self.term.is_some() || self.is_light { self.weight } else { f64::INFINITY };
        sense.likeness * sense.weight.min(ceiling)
    }

    /// The reading that `skill` is most about, and where it stands there.
    pub fn found_in<'i>(&self, skill: usize, index: &'i Index) -> Option<(Sense, &'i Posting)> {
        let found = self
            .senses
            .iter()
            .filter_map(|sense| Some((*sense, index.posting(Key::Stem(sense.term), skill)?)));
        let worth =
            |(sense, posting): &(Sense, &Posting)| self.weight_of(*sense) * f64::from(posting.strength);
        found.min_by(|a, b| worth(b).total_cmp(&worth(a)))
    }

    fn is_in(&self, terms: &[Term]) -> bool {
        self.likeness_to(terms) > 0.0
    }

    /// How nearly `terms` holds this word: 1 for the word itself, 0 if not at all.
    pub fn likeness_to(&self, terms: &[Term]) -> f64 {
        self.senses.iter().find(|sense| terms.contains(&sense.term)).map_or(0.0, |sense| sense.likeness)
    }
}

fn holders(term: Option<Term>, index: &Index) -> usize {
    term.map_or(0, |term| index.holders(term))
}

/// Each meaningful word and its stem, with words joined or parted as the registry writes them.
fn stems_of(phrase: &Phrase, index: &Index) -> Vec<(Word, Word)> {
    let mut stems = Vec::new();
    let mut rest = phrase.words.iter().peekable();
    while let Some(word) = rest.next() {
        if let Some(joined) = rest.peek().and_then(|next| compound(word, next, phrase, index)) {
            stems.extend(rest.next().map(|next| (word.clone() + " " + next, joined)));
        } else if has_meaning(word) {
            let whole = stem(word);
            match index.term(&whole).is_none().then(|| parts(word, index)).flatten() {
                Some(parts) => stems.extend(parts.map(|part| (part.into(), stem(part)))),
                None => stems.push((word.clone(), whole)),
            }
        }
    }
    stems
}

/// The halves of a word that the registry writes as two: "helpdesk".
fn parts<'w>(word: &'w str, index: &Index) -> Option<[&'w str; 2]> {
    (1..word.len().min(MAX_PART_BYTES)).filter_map(|at| word.split_at_checked(at)).find_map(
        |(first, second)| {
            let pair = Key::Pair(index.term(&stem(first))?, index.term(&stem(second))?);
            (!index.postings(pair).is_empty()).then_some([first, second])
        },
    )
}

/// The stem of two words that the registry mostly writes as one: "front end", "on-boarding".
fn compound(first: &Word, second: &Word, phrase: &Phrase, index: &Index) -> Option<Word> {
    if !has_meaning(first) && !phrase.text.contains(&format!("{first}-{second}")) {
        return None;
    }
    let joined = stem(&(first.clone() + second));
    // "set up" is no more telling for being written as one word.
    if is_light(&stem(first)) && !has_meaning(second) {
        return None;
    }
    let as_one = holders(Some(index.term(&joined)?), index);
    let parts = (index.term(&stem(first)), index.term(&stem(second)));
    let as_two = parts.0.zip(parts.1).map_or(0, |(a, b)| index.postings(Key::Pair(a, b)).len());
    (as_one > as_two && index.term(&joined) != parts.0).then_some(joined)
}

/// Whether the splitter cut one request in two: "compensation and benefits", "review and update the policy".
pub fn belong_together(left: &Phrase, separator: Separator, right: &Phrase, index: &Index) -> bool {
    if sets_the_scene(left, separator) {
        return true;
    }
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
    // "a fair and consistent process", "compare new and old prices": no verb or article starts a second request.
    if let ([.., article, _], [first, _, ..]) = (&left.words[..], &right.words[..])
        && (matches!(article.as_str(), "a" | "an") || is_light(&stem(last_word)))
        && !last.is_some_and(is_name)
        && right.words.iter().take(2).all(|word| has_meaning(word))
        && !is_light(&stem(first))
        && !term(first).is_some_and(|first| is_name(first) || index.opens_a_capability(first))
    {
        return true;
    }
    // A lone word that many skills use is a verb whose object comes after the cut.
    let is_common = holders(last, index) > (index.skill_count() / 10).max(3) || is_light(&stem(last_word));
    before.all(|word| is_light(&stem(word)) && word != last_word)
        && left.meaningful_words().count() <= 2
        && is_common
        && !last.is_some_and(is_name)
}

/// Whether a piece only leads up to the request: "for the new team, ...", "I am a baker and ...".
fn sets_the_scene(piece: &Phrase, separator: Separator) -> bool {
    let words: Vec<_> = piece.words.iter().map(Word::as_str).collect();
    match words[..] {
        ["as" | "at" | "for" | "in", ..] => separator == Separator::Comma && words.len() <= MAX_LEAD_IN_WORDS,
        ["i", "am", "a" | "an", _] | ["im", "a" | "an", _] => true,
        _ => false,
    }
}
