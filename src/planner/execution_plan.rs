//! The plan as it is saved and served.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Which skills to use, in which order, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExecutionPlan {
    /// The request in lower case, with single spaces.
    pub intent: String,
    /// The phrases of the request, without filler words.
    pub requested_capabilities: Vec<String>,
    /// One entry for each requested capability.
    pub capability_matches: Vec<CapabilityMatch>,
    pub steps: Vec<ExecutionStep>,
    pub summary: String,
    pub complexity: Complexity,
    /// What was left out, and other warnings.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// How one phrase matched the registry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CapabilityMatch {
    pub capability: String,
    /// At most five, best first.
    pub matches: Vec<SkillMatch>,
    pub is_matched: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unmatched_reason: Option<String>,
}

/// One skill that could serve a phrase.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SkillMatch {
    pub skill_id: String,
    pub match_type: MatchType,
    /// Above 0, at most 1.
    pub score: f64,
    /// The words that made the match.
    pub explanation: String,
}

/// How closely a skill fits a phrase.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum MatchType {
    /// One capability or name covers the phrase.
    Direct,
    /// The capabilities or names cover some of it.
    Partial,
    /// Only other metadata does, or the best match lists this skill as related.
    Related,
}

/// One skill's place in the plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExecutionStep {
    pub skill_id: String,
    /// Counts from 0.
    pub order: usize,
    pub reason: Reason,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rationale: Option<String>,
    /// The skill's dependencies in the registry.
    pub dependencies: Vec<String>,
    #[serde(default, skip_serializing_if = "ContextInputs::is_empty")]
    pub context_inputs: ContextInputs,
}

impl ExecutionStep {
    /// Every skill that must finish first: the dependencies, and those that only set an order.
    pub fn waits_for(&self) -> impl Iterator<Item = &str> {
        self.dependencies.iter().chain(&self.context_inputs.after).map(String::as_str)
    }
}

/// What whoever runs a step should know.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ContextInputs {
    /// The phrases that chose this skill.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requested: Vec<String>,
    /// Earlier steps that this one follows because of "then" or `runsAfter`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub needs_person: bool,
}

impl ContextInputs {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// Why a step is in the plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[schema(as = StepReason)]
pub enum Reason {
    /// A phrase matched the skill's capabilities.
    DirectCapabilityMatch,
    /// A phrase holds the skill's id, name or alias.
    AliasMatch,
    /// A phrase holds the skill's domain or one of its tags.
    DomainExpert,
    /// Another step depends on it.
    DependencyRequirement,
    /// A chosen skill lists it in `relatedSkills`.
    RecommendedPairing,
    /// A phrase matched only its description or trigger phrases.
    RelatedSkill,
}

/// A plan's size: 0–2 steps are simple, 3–5 moderate, more complex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Complexity {
    Simple,
    Moderate,
    Complex,
}

impl Complexity {
    pub(super) fn of(steps: usize) -> Self {
        match steps {
            0..=2 => Self::Simple,
            3..=5 => Self::Moderate,
            _ => Self::Complex,
        }
    }
}
