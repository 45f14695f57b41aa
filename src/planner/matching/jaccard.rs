//! The plain matcher: shared words over all words, against each capability.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::{Candidate, Ranking, SHOWN, keep_best};
use crate::planner::execution_plan::{MatchType, Reason, SkillMatch};
use crate::planner::intent::Phrase;
use crate::planner::skill::Skill;
use crate::planner::words::{Word, is_filler, quoted, words};

const THRESHOLD: f64 = 0.3;

/// The capabilities' words, not stemmed. Capabilities are numbered through the whole registry.
#[derive(Default)]
pub struct WholeWords {
    holders: HashMap<Word, Vec<usize>>,
    /// For each capability: its skill, its position there, and how many distinct words it has.
    capabilities: Vec<(usize, usize, usize)>,
}

impl WholeWords {
    pub fn new(skills: &[Skill]) -> Self {
        let mut all = Self::default();
        for (number, skill) in skills.iter().enumerate() {
            for (position, capability) in skill.capabilities.iter().enumerate() {
                let offered = distinct(capability);
                let this = all.capabilities.len();
                all.capabilities.push((number, position, offered.len()));
                offered.into_iter().for_each(|word| all.holders.entry(word).or_default().push(this));
            }
        }
        all
    }

    /// For each skill above the threshold, the score and position of its closest capability.
    fn closest(&self, asked: &BTreeSet<Word>) -> HashMap<usize, (f64, usize)> {
        let mut overlaps = vec![0usize; self.capabilities.len()];
        for capability in asked.iter().filter_map(|word| self.holders.get(word)).flatten() {
            if let Some(overlap) = overlaps.get_mut(*capability) {
                *overlap += 1;
            }
        }
        let mut closest = HashMap::default();
        for (overlap, (skill, position, size)) in overlaps.into_iter().zip(&self.capabilities) {
            let score = overlap as f64 / (asked.len() + size - overlap).max(1) as f64;
            if score > THRESHOLD && closest.get(skill).is_none_or(|(best, _)| score > *best) {
                closest.insert(*skill, (score, *position));
            }
        }
        closest
    }
}

pub fn rank<'r>(phrase: &Phrase, skills: &'r [Skill], whole_words: &WholeWords) -> Ranking<'r> {
    let asked = distinct(&phrase.text);
    let closest = whole_words.closest(&asked);
    if closest.is_empty() {
        return Err(format!("no capability's words overlap with it by more than {THRESHOLD}"));
    }
    let mut scores = closest.iter().map(|(skill, (score, _))| (*skill, *score)).collect();
    keep_best(&mut scores, SHOWN);
    let candidates = scores.into_iter().filter_map(|(number, score)| {
        let skill = skills.get(number)?;
        let capability = skill.capabilities.get(closest.get(&number)?.1)?;
        let offered = distinct(capability);
        let is_exact = asked.symmetric_difference(&offered).all(|word| is_filler(word));
        let shown = SkillMatch {
            skill_id: skill.id.clone(),
            match_type: if is_exact { MatchType::Direct } else { MatchType::Partial },
            score,
            explanation: format!(
                "{} in the capability \"{capability}\"",
                quoted(asked.intersection(&offered))
            ),
        };
        Some(Candidate { skill, shown, reason: Reason::DirectCapabilityMatch })
    });
    Ok(candidates.collect())
}

fn distinct(text: &str) -> BTreeSet<Word> {
    words(text).collect()
}
