//! From text to plan, through every stage.

use super::execution_plan::{CapabilityMatch, Complexity, ExecutionPlan, ExecutionStep, MatchType, Reason};
use super::issue::{self, Kind, Passage};
use super::matching::{Matcher, Ranking};
use super::order::order;
use super::registry::Registry;
use super::select::{Request, select};
use super::words::counted;
use crate::text::clipped;

/// The longest intent that is planned, and how much of an issue's body is read.
pub const MAX_TEXT_BYTES: usize = 64 << 10;
/// GitHub allows 256 characters.
const MAX_TITLE_BYTES: usize = 1024;
/// Phrases beyond this many are not matched.
const MAX_PHRASES: usize = 64;
/// What a phrase of an issue's prose must score to count as a request.
const MIN_PROSE_SCORE: f64 = 0.55;

/// How to plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub matcher: Matcher,
    /// Whether related skills fill the room that a plan has left. On by default.
    pub pairings: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { matcher: Matcher::default(), pairings: true }
    }
}

/// The intent is longer than [`MAX_TEXT_BYTES`].
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the intent is longer than {} KiB", MAX_TEXT_BYTES >> 10)]
pub struct IntentTooLong;

/// Plans a request in plain words. One that matches nothing gives a plan without steps.
pub fn plan(intent: &str, registry: &Registry, options: Options) -> Result<ExecutionPlan, IntentTooLong> {
    if intent.len() > MAX_TEXT_BYTES {
        return Err(IntentTooLong);
    }
    Ok(build(intent, Vec::new(), Vec::new(), registry, options))
}

/// Plans a GitHub issue from its title and what its Markdown body asks for: the open checkboxes, or
/// without any, the sentences that match well. What lies past a limit is left out, with a note.
pub fn plan_issue(title: &str, body: &str, registry: &Registry, options: Options) -> ExecutionPlan {
    let mut notes = Vec::new();
    if body.len() > MAX_TEXT_BYTES {
        notes.push(format!("Only the first {} KiB of the issue were read", MAX_TEXT_BYTES >> 10));
    }
    let passages = issue::passages(clipped(body, MAX_TEXT_BYTES));
    build(clipped(title, MAX_TITLE_BYTES), passages, notes, registry, options)
}

struct Ranked<'r> {
    text: String,
    stage: usize,
    ranking: Ranking<'r>,
}

fn build(
    intent: &str,
    mut passages: Vec<Passage>,
    mut notes: Vec<String>,
    registry: &Registry,
    options: Options,
) -> ExecutionPlan {
    passages.insert(0, Passage { text: intent.to_owned(), kind: Kind::Request, follows: false });
    let ranked = rank(&passages, registry, options.matcher, &mut notes);
    let requests: Vec<_> = ranked
        .iter()
        .filter_map(|each| {
            Some(Request { text: &each.text, stage: each.stage, candidates: each.ranking.as_ref().ok()? })
        })
        .collect();
    let (picks, left_out) = select(&requests, registry, options.pairings);
    let (steps, broken_cycles) = order(&picks);
    notes.extend(left_out.into_iter().chain(broken_cycles));
    notes.extend(
        ranked
            .iter()
            .filter(|each| each.ranking.is_err())
            .map(|each| format!("No skill matches \"{}\"", each.text)),
    );
    ExecutionPlan {
        intent: intent.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase(),
        requested_capabilities: ranked.iter().map(|each| each.text.clone()).collect(),
        summary: summary(&steps, requests.len(), ranked.len()),
        capability_matches: ranked.into_iter().map(shown).collect(),
        complexity: Complexity::of(steps.len()),
        steps,
        notes,
    }
}

fn rank<'r>(
    passages: &[Passage],
    registry: &'r Registry,
    matcher: Matcher,
    notes: &mut Vec<String>,
) -> Vec<Ranked<'r>> {
    let phrases = passages.iter().flat_map(|passage| {
        let phrases = matcher.phrases(&passage.text, registry.index()).into_iter().enumerate();
        phrases.map(|(position, phrase)| {
            (passage.kind, phrase.follows || (position == 0 && passage.follows), phrase)
        })
    });
    let mut ranked: Vec<Ranked> = Vec::new();
    let mut stage = 0;
    for (count, (kind, follows, phrase)) in phrases.enumerate() {
        if count == MAX_PHRASES {
            notes.push(format!("Only the first {MAX_PHRASES} phrases were read"));
            break;
        }
        stage += usize::from(follows);
        if ranked.iter().any(|earlier| earlier.text == phrase.text) {
            continue;
        }
        let ranking = matcher.rank(&phrase, registry.skills(), registry.index());
        let best = ranking.as_ref().ok().and_then(|candidates| candidates.first());
        let is_clear = best.is_some_and(|best| {
            best.shown.score >= MIN_PROSE_SCORE && best.shown.match_type != MatchType::Related
        });
        if kind == Kind::Request || is_clear {
            ranked.push(Ranked { text: phrase.text, stage, ranking });
        }
    }
    ranked
}

fn shown(Ranked { text, ranking, .. }: Ranked) -> CapabilityMatch {
    let (matches, unmatched_reason) = match ranking {
        Ok(candidates) => (candidates.into_iter().map(|candidate| candidate.shown).collect(), None),
        Err(reason) => (Vec::new(), Some(reason)),
    };
    CapabilityMatch { capability: text, matches, is_matched: unmatched_reason.is_none(), unmatched_reason }
}

fn summary(steps: &[ExecutionStep], matched: usize, phrases: usize) -> String {
    if phrases == 0 {
        return "No steps: the intent asks for nothing".to_owned();
    }
    if steps.is_empty() {
        return "No steps: no skill matches the intent".to_owned();
    }
    let with = |reason| steps.iter().filter(|step| step.reason == reason).count();
    let (required, paired) = (with(Reason::DependencyRequirement), with(Reason::RecommendedPairing));
    format!(
        "{} for {matched} of {}: {} chosen, {required} required, {paired} paired",
        counted(steps.len(), "step"),
        counted(phrases, "phrase"),
        steps.len() - required - paired,
    )
}
