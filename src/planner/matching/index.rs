//! An inverted index of the registry, so that a phrase costs only the skills that share its words.

use std::collections::BTreeMap;
use std::ops::Bound;

use foldhash::{HashMap, HashSet};

use super::jaccard::WholeWords;
use crate::planner::skill::Skill;
use crate::planner::words::{Word, has_meaning, stem, words};

/// How slowly repeats of a word stop counting (BM25's k1).
const SATURATION: f64 = 7.0;
/// How much a wordy skill is marked down (BM25's b).
const LENGTH_PENALTY: f64 = 0.75;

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
            Self::Name => 7.0,
            Self::Tags => 3.0,
            Self::Description => 2.0,
            Self::Capabilities => 1.0,
            Self::Domain => 1.5,
            Self::Triggers => 0.5,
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

/// What is known of one skill.
pub struct Profile {
    pub statements: Vec<Statement>,
    /// The number of its domain.
    pub domain: Option<usize>,
}

#[derive(Default)]
pub struct Index {
    terms: BTreeMap<Word, Term>,
    /// For each term, the first word that had it.
    spellings: Vec<Word>,
    domain_sizes: Vec<usize>,
    /// Each list is sorted by skill.
    postings: HashMap<Key, Vec<Posting>>,
    profiles: Vec<Profile>,
    /// The skills that have each whole name.
    names: HashMap<Vec<Term>, Vec<usize>>,
    /// Stems that the registry joins by "and" or "or".
    conjoined: HashSet<(Term, Term)>,
    pub(super) whole_words: WholeWords,
}

impl Index {
    pub fn new(skills: &[Skill]) -> Self {
        let mut index = Self::default();
        let mut seen = HashMap::default();
        let mut profiles: Vec<_> = skills.iter().map(|skill| index.read(skill, &mut seen)).collect();
        let mut domains: BTreeMap<&str, Vec<&mut Profile>> = BTreeMap::new();
        for (skill, profile) in skills.iter().zip(&mut profiles).filter(|(skill, _)| !skill.domain.is_empty())
        {
            domains.entry(&skill.domain).or_default().push(profile);
        }
        for (number, members) in domains.into_values().enumerate() {
            index.domain_sizes.push(members.len());
            members.into_iter().for_each(|profile| profile.domain = Some(number));
        }
        let length = |profile: &Profile| profile.statements.iter().map(|s| s.terms.len()).sum::<usize>();
        let mean = profiles.iter().map(length).sum::<usize>().max(1) as f64 / profiles.len() as f64;
        for (number, profile) in profiles.iter().enumerate() {
            index.post(number, profile, length(profile) as f64 / mean);
        }
        Self { profiles, whole_words: WholeWords::new(skills), ..index }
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

    pub fn profile(&self, skill: usize) -> Option<&Profile> {
        self.profiles.get(skill)
    }

    pub fn skill_count(&self) -> usize {
        self.profiles.len()
    }

    /// How many skills use a term.
    pub fn holders(&self, term: Term) -> usize {
        self.postings(Key::Stem(term)).len()
    }

    /// How telling a word is that `holders` skills use (BM25's inverse document frequency).
    pub fn rarity(&self, holders: usize) -> f64 {
        ((self.skill_count() as f64 + 1.0) / (holders as f64 + 0.5)).ln()
    }

    /// Rarity, marked down for a word that no skill is about: one may be rare only because it is incidental.
    pub fn weight(&self, term: Term) -> f64 {
        let postings = self.postings(Key::Stem(term));
        let peak = postings.iter().map(|posting| posting.strength).fold(0.0, f32::max);
        self.rarity(postings.len()) * f64::from(peak).sqrt()
    }

    /// How many skills each domain has.
    pub fn domain_sizes(&self) -> &[usize] {
        &self.domain_sizes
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

    pub fn conjoins(&self, left: Term, right: Term) -> bool {
        self.conjoined.contains(&(left, right))
    }

    /// `seen` remembers each word's term, since stemming is the slow part of loading.
    fn read(&mut self, skill: &Skill, seen: &mut HashMap<Word, Option<Term>>) -> Profile {
        let texts = (skill.names().map(|name| (Field::Name, name.as_str())))
            .chain(skill.capabilities.iter().map(|text| (Field::Capabilities, text.as_str())))
            .chain(skill.tags.iter().map(|tag| (Field::Tags, tag.as_str())))
            .chain([(Field::Domain, skill.domain.as_str())])
            .chain(skill.description.split([',', '.', ';', ':']).map(|clause| (Field::Description, clause)))
            .chain(skill.trigger_phrases.iter().map(|text| (Field::Triggers, text.as_str())));
        let statements = texts
            .map(|(field, text)| Statement { field, terms: self.number(text, seen) })
            .filter(|statement| !statement.terms.is_empty())
            .collect();
        Profile { statements, domain: None }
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

    fn post(&mut self, number: usize, profile: &Profile, relative_length: f64) {
        let mut counts: HashMap<Key, (f64, Field)> = HashMap::default();
        for Statement { field, terms } in &profile.statements {
            let pairs = terms.iter().zip(terms.iter().skip(1)).map(|(a, b)| Key::Pair(*a, *b));
            for key in terms.iter().map(|term| Key::Stem(*term)).chain(pairs) {
                let (count, best) = counts.entry(key).or_insert((0.0, *field));
                // Names come first and repeat one another, so together they count once.
                *count = if *field == Field::Name { field.weight() } else { *count + field.weight() };
                *best = (*best).min(*field);
            }
            if *field == Field::Name {
                let holders = self.names.entry(terms.clone()).or_default();
                if holders.last() != Some(&number) {
                    holders.push(number);
                }
            }
        }
        let damping = SATURATION * (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * relative_length);
        for (key, (count, field)) in counts {
            let strength = (count / (count + damping)) as f32;
            self.postings.entry(key).or_default().push(Posting { skill: number as u32, strength, field });
        }
    }
}
