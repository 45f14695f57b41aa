//! An inverted index of the registry, so that a phrase costs only the skills that share its words.

use std::collections::BTreeMap;
use std::ops::Bound;

use foldhash::{HashMap, HashSet};

use super::jaccard::WholeWords;
use crate::planner::skill::Skill;
use crate::planner::words::{Word, has_meaning, stem, words};

/// How slowly repeats of a word stop counting (BM25's k1).
const SATURATION: f64 = 3.0;

/// A stem's number.
pub type Term = u32;

/// Where in a skill a word stands, the most telling place first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Field {
    /// The id, the name and the aliases.
    #[strum(serialize = "names")]
    Name,
    Capabilities,
    Tags,
    Domain,
    Description,
    #[strum(serialize = "trigger phrases")]
    Triggers,
}

impl Field {
    fn weight(self) -> f64 {
        match self {
            Self::Tags | Self::Description => 3.0,
            Self::Name | Self::Domain => 1.5,
            Self::Capabilities | Self::Triggers => 1.0,
        }
    }
}

/// What is looked up: a stem, or two that stand side by side.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    Stem(Term),
    Pair(Term, Term),
}

/// One skill's use of a key.
pub struct Posting {
    pub skill: u32,
    /// Between 0 and 1: how much the skill is about it.
    pub strength: f32,
    /// The most telling field that holds it.
    pub field: Field,
}

/// A name, tag, capability or sentence of a skill.
pub struct Statement {
    pub field: Field,
    pub terms: Vec<Term>,
}

#[derive(Default)]
pub struct Index {
    terms: BTreeMap<Word, Term>,
    /// For each term, the first word that had it.
    spellings: Vec<Word>,
    /// For each term, how telling it is.
    weights: Vec<f64>,
    /// The skills of each domain.
    domains: Vec<Vec<usize>>,
    /// Each list is sorted by skill.
    postings: HashMap<Key, Vec<Posting>>,
    /// Each skill's statements.
    statements: Vec<Vec<Statement>>,
    /// The skills that have each whole name.
    names: HashMap<Vec<Term>, Vec<usize>>,
    /// Stems that the registry joins by "and" or "or".
    conjoined: HashSet<(Term, Term)>,
    /// Stems that open a capability, and so are mostly verbs.
    openers: HashSet<Term>,
    pub(super) whole_words: WholeWords,
}

impl Index {
    pub fn new(skills: &[Skill]) -> Self {
        let mut index = Self::default();
        let mut seen = HashMap::default();
        let statements: Vec<_> = skills.iter().map(|skill| index.read(skill, &mut seen)).collect();
        let length = |own: &[Statement]| own.iter().map(|each| each.terms.len()).sum::<usize>() as f64;
        let mean = statements.iter().map(|own| length(own)).sum::<f64>().max(1.0) / skills.len() as f64;
        for (number, own) in statements.iter().enumerate() {
            index.post(number, own, length(own) / mean);
        }
        let mut domains: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (number, skill) in skills.iter().enumerate().filter(|(_, skill)| !skill.domain.is_empty()) {
            domains.entry(&skill.domain).or_default().push(number);
        }
        let index = Self { statements, domains: domains.into_values().collect(), ..index };
        let weights = (0..index.spellings.len()).map(|term| index.weigh(term as Term)).collect();
        Self { weights, whole_words: WholeWords::new(skills), ..index }
    }

    pub fn term(&self, stem: &str) -> Option<Term> {
        self.terms.get(stem).copied()
    }

    pub fn postings(&self, key: Key) -> &[Posting] {
        self.postings.get(&key).map_or(&[], Vec::as_slice)
    }

    pub fn posting(&self, key: Key, skill: usize) -> Option<&Posting> {
        let postings = self.postings(key);
        postings.get(postings.binary_search_by_key(&skill, |posting| posting.skill as usize).ok()?)
    }

    pub fn statements(&self, skill: usize) -> &[Statement] {
        self.statements.get(skill).map_or(&[], Vec::as_slice)
    }

    pub fn skill_count(&self) -> usize {
        self.statements.len()
    }

    /// How many skills use a term.
    pub fn holders(&self, term: Term) -> usize {
        self.postings(Key::Stem(term)).len()
    }

    /// How rare a word is that `holders` skills use (BM25's inverse document frequency).
    pub fn rarity(&self, holders: f64) -> f64 {
        ((self.skill_count() as f64 + 1.0) / (holders + 0.5)).ln()
    }

    /// How telling a term is.
    pub fn weight(&self, term: Term) -> f64 {
        self.weights.get(term as usize).copied().unwrap_or_default()
    }

    pub fn domains(&self) -> &[Vec<usize>] {
        &self.domains
    }

    /// A word of the registry that has this stem.
    pub fn spelling(&self, term: Term) -> &str {
        self.spellings.get(term as usize).map_or("", Word::as_str)
    }

    /// The stems that begin with `start`, in order.
    pub fn stems_from<'a>(&'a self, start: &'a str) -> impl Iterator<Item = (&'a str, Term)> {
        let onwards = self.terms.range::<str, _>((Bound::Included(start), Bound::Unbounded));
        onwards
            .map(|(stem, term)| (stem.as_str(), *term))
            .take_while(move |(stem, _)| stem.starts_with(start))
    }

    /// The skills of which `terms` is a whole name.
    pub fn named(&self, terms: &[Term]) -> &[usize] {
        self.names.get(terms).map_or(&[], Vec::as_slice)
    }

    pub fn opens_a_capability(&self, term: Term) -> bool {
        self.openers.contains(&term)
    }

    pub fn conjoins(&self, left: Term, right: Term) -> bool {
        self.conjoined.contains(&(left, right))
    }

    /// A passing mention counts as a fraction of a holder, so a word stays telling if many skills use it
    /// but one is about it. The root keeps one rare word from outvoting the rest of a phrase.
    fn weigh(&self, term: Term) -> f64 {
        let strengths = || self.postings(Key::Stem(term)).iter().map(|posting| f64::from(posting.strength));
        self.rarity(strengths().sum::<f64>() / strengths().fold(0.0, f64::max)).sqrt()
    }

    /// `seen` remembers each word's term, since stemming is the slow part of loading.
    fn read(&mut self, skill: &Skill, seen: &mut HashMap<Word, Option<Term>>) -> Vec<Statement> {
        let texts = (skill.names().map(|name| (Field::Name, name.as_str())))
            .chain(skill.capabilities.iter().map(|text| (Field::Capabilities, text.as_str())))
            .chain(skill.tags.iter().map(|tag| (Field::Tags, tag.as_str())))
            .chain([(Field::Domain, skill.domain.as_str())])
            .chain(skill.description.split([',', '.', ';', ':']).map(|clause| (Field::Description, clause)))
            .chain(skill.trigger_phrases.iter().map(|text| (Field::Triggers, text.as_str())));
        texts
            .map(|(field, text)| Statement { field, terms: self.number(text, seen) })
            .filter(|statement| !statement.terms.is_empty())
            .collect()
    }

    fn number(&mut self, text: &str, seen: &mut HashMap<Word, Option<Term>>) -> Vec<Term> {
        let mut terms = Vec::new();
        let mut after_conjunction = false;
        for word in words(text) {
            let is_conjunction = word == "and" || word == "or";
            let term = *seen.entry(word).or_insert_with_key(|word| {
                has_meaning(word).then(|| {
                    *self.terms.entry(stem(word)).or_insert_with(|| {
                        self.spellings.push(word.clone());
                        self.spellings.len() as Term - 1
                    })
                })
            });
            if let (true, Some(left), Some(right)) = (after_conjunction, terms.last(), term) {
                self.conjoined.insert((*left, right));
            }
            terms.extend(term);
            after_conjunction = is_conjunction;
        }
        terms
    }

    fn post(&mut self, number: usize, statements: &[Statement], relative_length: f64) {
        let mut counts: HashMap<Key, (f64, Field)> = HashMap::default();
        for Statement { field, terms } in statements {
            let pairs = terms.iter().zip(terms.iter().skip(1)).map(|(a, b)| Key::Pair(*a, *b));
            for key in terms.iter().map(|term| Key::Stem(*term)).chain(pairs) {
                let (count, best) = counts.entry(key).or_insert((0.0, *field));
                // Names come first and repeat one another, so together they count once.
                *count = if *field == Field::Name { field.weight() } else { *count + field.weight() };
                *best = (*best).min(*field);
            }
            if *field == Field::Capabilities {
                self.openers.extend(terms.first());
            }
            if *field == Field::Name {
                let holders = self.names.entry(terms.clone()).or_default();
                if holders.last() != Some(&number) {
                    holders.push(number);
                }
            }
        }
        let damping = SATURATION * relative_length;
        for (key, (count, field)) in counts {
            let strength = (count / (count + damping)) as f32;
            self.postings.entry(key).or_default().push(Posting { skill: number as u32, strength, field });
        }
    }
}
