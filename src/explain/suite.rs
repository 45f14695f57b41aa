//! A file of requests with the verdicts that a team expects.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::IntoEnumIterator;

use super::explanation::{Explanation, explain_request};
use super::judge::{Circumstances, Ruling};
use super::request::Request;
use super::trial;
use super::world::World;
use crate::audit::Verdict;
use crate::config::{Config, from_yaml};
use crate::policy::Reason;
use crate::text::unknown_name;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Suite {
    /// The policy under test, as seen from this file.
    pub config: Option<PathBuf>,
    /// For the cases that name none.
    agent: Option<String>,
    #[serde(default)]
    facts: World,
    tests: Vec<Case>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: Option<String>,
    agent: Option<String>,
    request: String,
    #[serde(alias = "variables")]
    body: Option<Value>,
    /// What the request's new commits change.
    #[serde(default)]
    files: Vec<String>,
    #[serde(default)]
    holds_task: bool,
    expect: Expected,
}

/// `allow`, `deny`, or the reason of a denial.
#[derive(Clone, Copy, Debug)]
enum Expected {
    Allow,
    Deny(Option<Reason>),
}

#[derive(Debug, Serialize)]
pub struct CaseResult {
    /// Its place in the file, from 1.
    pub number: usize,
    pub name: String,
    pub agent: String,
    pub passed: bool,
    pub expected: String,
    pub got: Ruling,
    /// Set for a failure.
    pub explanation: Option<Explanation>,
}

impl Suite {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let suite: Self = from_yaml(text)?;
        ensure!(!suite.tests.is_empty(), "`tests` is empty, so nothing would be checked");
        Ok(suite)
    }

    /// A case that cannot be judged is an error, never a denial.
    pub fn run(&self, config: &Config) -> anyhow::Result<Vec<CaseResult>> {
        let run = |(case, number): (&Case, usize)| {
            let title = case.name.as_deref().or(case.request.lines().next()).unwrap_or_default();
            self.run_case(config, case, number)
                .with_context(|| format!("test {number} ({})", crate::text::clipped(title, 80)))
        };
        self.tests.iter().zip(1..).map(run).collect()
    }

    fn run_case(&self, config: &Config, case: &Case, number: usize) -> anyhow::Result<CaseResult> {
        let agent = case.agent.as_ref().or(self.agent.as_ref());
        let agent = agent.context("`agent` is missing; give it here or at the top of the file")?.trim();
        let request = Request::new(&case.request, case.body.as_ref())?.changing(&case.files);
        let circumstances = Circumstances::Supposed { holds_task: case.holds_task };
        let got = Ruling::of(&trial::judge(config, agent, &request, &self.facts, circumstances)?.outcome);
        let passed = case.expect.is_met_by(&got);
        let explain = || explain_request(config, agent, &request, &self.facts, circumstances);
        Ok(CaseResult {
            number,
            name: case.name.clone().unwrap_or_else(|| request.to_string()),
            agent: agent.to_owned(),
            passed,
            expected: case.expect.to_string(),
            got,
            explanation: (!passed).then(explain).transpose()?,
        })
    }
}

impl Expected {
    /// A mistyped request is denied too, and would prove nothing about the policy. So `deny` alone is
    /// met only where the request was understood.
    fn is_met_by(self, got: &Ruling) -> bool {
        match self {
            Self::Allow => got.verdict == Verdict::Allow,
            Self::Deny(None) => got.reason.is_some_and(|reason| {
                !matches!(reason, Reason::Malformed | Reason::RepoUnresolved | Reason::TooLarge)
            }),
            Self::Deny(reason) => got.reason == reason,
        }
    }
}

impl FromStr for Expected {
    type Err = String;
    fn from_str(typed: &str) -> Result<Self, String> {
        let lowered = typed.trim().to_lowercase().replace('_', "-");
        match lowered.strip_prefix("deny ").unwrap_or(&lowered).trim() {
            "allow" if lowered == "allow" => Ok(Self::Allow),
            "deny" => Ok(Self::Deny(None)),
            reason => reason.parse().map(|reason| Self::Deny(Some(reason))).map_err(|_| {
                unknown_name(
                    "verdict",
                    typed,
                    ["allow", "deny"].into_iter().chain(Reason::iter().map(Into::into)),
                )
            }),
        }
    }
}

crate::text::deserialize_by_parsing!(Expected);

impl fmt::Display for Expected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Allow => f.write_str("allow"),
            Self::Deny(None) => f.write_str("deny by a rule of the policy"),
            Self::Deny(Some(reason)) => write!(f, "deny {reason}"),
        }
    }
}
