//! Capability matching: a phrase becomes a ranked list of skills.

mod bm25;
mod explain;
mod index;
mod jaccard;
mod query;
mod relevance;
mod senses;

pub use index::Index;

use super::execution_plan::{Reason, SkillMatch};
use super::intent::{self, Phrase};
use super::skill::Skill;

/// How many matches a phrase shows.
const SHOWN: usize = 5;

/// How phrases are matched to skills.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::Display, strum::VariantNames,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Matcher {
    /// BM25 on the stems of all of a skill's metadata.
    #[default]
    Bm25,
    /// Whole-word overlap with one capability, above 0.3.
    Jaccard,
}

/// A match, and the reason that a step would give for it.
pub struct Candidate<'r> {
    pub skill: &'r Skill,
    pub shown: SkillMatch,
    pub reason: Reason,
}

/// The best matches, best first, or why there is none.
pub type Ranking<'r> = Result<Vec<Candidate<'r>>, String>;

impl Matcher {
    pub(super) fn phrases(self, text: &str, index: &Index) -> Vec<Phrase> {
        match self {
            Self::Jaccard => intent::phrases(intent::split(text, false), |_, _, _| false, |_| true),
            Self::Bm25 => intent::phrases(
                intent::split(text, true),
                |left, separator, right| query::belong_together(left, separator, right, index),
                |phrase| phrase.meaningful_words().next().is_some(),
            ),
        }
    }

    pub(super) fn rank<'r>(self, phrase: &Phrase, skills: &'r [Skill], index: &Index) -> Ranking<'r> {
        match self {
            Self::Jaccard => jaccard::rank(phrase, skills, &index.whole_words),
            Self::Bm25 => bm25::rank(phrase, skills, index),
        }
    }
}

/// Keeps the `count` highest scores, in order. Skills are numbered by id, so ties go by id.
fn keep_best(scores: &mut Vec<(usize, f64)>, count: usize) {
    let by_rank = |a: &(usize, f64), b: &(usize, f64)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if scores.len() > count {
        scores.select_nth_unstable_by(count, by_rank);
        scores.truncate(count);
    }
    scores.sort_unstable_by(by_rank);
}
