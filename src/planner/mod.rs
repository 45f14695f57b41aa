//! The skill planner and the tier classifier. Both are pure: the same input gives the same bytes.
//!
//! ```text
//! intent or issue -> phrases -> matches -> selection -> order -> ExecutionPlan -> validation, suggestions
//! ```
//!
//! ```
//! use repogate::planner::{Options, Registry, plan, validate};
//!
//! let registry = Registry::builtin()?;
//! let plan = plan("fix the crash, then cut a release", &registry, Options::default())?;
//! assert_eq!(plan.steps[0].skill_id, "reproduce-bug");
//! assert!(validate(&plan, &registry).is_valid);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod classifier;
mod execution_plan;
mod intent;
mod issue;
mod matching;
mod order;
mod pipeline;
mod registry;
mod select;
mod skill;
mod suggest;
mod validate;
mod words;

pub use classifier::{Classification, ClassifierSettings, Models, Tier};
pub use execution_plan::{
    CapabilityMatch, Complexity, ContextInputs, ExecutionPlan, ExecutionStep, MatchType, Reason, SkillMatch,
};
pub use matching::Matcher;
pub use pipeline::{IntentTooLong, MAX_TEXT_BYTES, Options, plan, plan_issue};
pub use registry::{MAX_REGISTRY_BYTES, Registry, RegistryError};
pub use skill::Skill;
pub use suggest::suggest;
pub use validate::{IssueCode, Severity, Validation, ValidationIssue, validate};
