//! The plain matcher: shared words over all words, against each capability.

use super::{Candidate, Index, Ranking, SHOWN, keep_best};
use crate::planner::execution_plan::{MatchType, Reason, SkillMatch};
use crate::planner::intent::Phrase;
use crate::planner::skill::Skill;
use crate::planner::words::{Word, is_filler, quoted, words};

const THRESHOLD: f64 = 0.3;

pub fn rank<'r>(phrase: &Phrase, skills: &'r [Skill], index: &Index) -> Ranking<'r> {
    let mut asked: Vec<Word> = words(&phrase.text).collect();
    asked.sort_unstable();
    asked.dedup();
    let closest = |number: usize| {
        let capabilities = index.profile(number)?.capability_words.iter().enumerate();
        let scored = capabilities.map(|(position, offered)| (position, offered, similarity(&asked, offered)));
        scored.min_by(|a, b| b.2.total_cmp(&a.2))
    };
    let mut scores: Vec<_> = (0..skills.len())
        .filter_map(|number| Some((number, closest(number)?.2)))
        .filter(|(_, score)| *score > THRESHOLD)
        .collect();
    if scores.is_empty() {
        return Err(format!("no capability's words overlap with it by more than {THRESHOLD}"));
    }
    keep_best(&mut scores, SHOWN);
    let candidates = scores.into_iter().filter_map(|(number, score)| {
        let skill = skills.get(number)?;
        let (position, offered, _) = closest(number)?;
        let is_exact = offered.iter().filter(|w| !is_filler(w)).eq(asked.iter().filter(|w| !is_filler(w)));
        let shared = quoted(asked.iter().filter(|word| offered.contains(word)));
        let shown = SkillMatch {
            skill_id: skill.id.clone(),
            match_type: if is_exact { MatchType::Direct } else { MatchType::Partial },
            score,
            explanation: format!("{shared} in the capability \"{}\"", skill.capabilities.get(position)?),
        };
        Some(Candidate { skill, shown, reason: Reason::DirectCapabilityMatch })
    });
    Ok(candidates.collect())
}

/// Neither list has repeats.
fn similarity(asked: &[Word], offered: &[Word]) -> f64 {
    let shared = asked.iter().filter(|word| offered.contains(word)).count();
    shared as f64 / (asked.len() + offered.len() - shared).max(1) as f64
}
