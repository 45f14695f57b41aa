//! A verdict with its steps and its mend, for a logged request or a supposed one.

use anyhow::ensure;
use serde::Serialize;
use utoipa::ToSchema;

use super::judge::{Circumstances, Ruling};
use super::logged::{self, Doubt};
use super::mend::{Judge, Mend};
use super::request::Request;
use super::steps::{Stage, Step, steps};
use super::trial;
use super::world::World;
use crate::audit::{Kind, Record, Verdict};
use crate::config::Config;
use crate::policy::{Access, Grant};

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Explanation {
    pub agent: String,
    pub request: String,
    /// The version of the policy that this was judged under.
    pub policy: String,
    #[serde(flatten)]
    pub ruling: Ruling,
    #[schema(value_type = Vec<Object>)]
    pub accesses: Vec<Access>,
    pub steps: Vec<Step>,
    /// Set for a denial.
    pub mend: Option<Mend>,
    /// Whether a grant could allow it without a change of the file.
    pub grantable: bool,
    /// What was decided at the time, which may differ.
    pub logged: Option<Logged>,
    /// What this answer cannot vouch for.
    pub caveats: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Logged {
    pub id: String,
    #[schema(value_type = String, format = DateTime)]
    pub time: jiff::Timestamp,
    pub policy: String,
    #[serde(flatten)]
    pub ruling: Ruling,
}

/// Fails if the agent is unknown, or the request needs a fact that `world` cannot supply.
pub fn explain_request(
    config: &Config,
    agent: &str,
    request: &Request,
    world: &World,
    circumstances: Circumstances<'_>,
) -> anyhow::Result<Explanation> {
    let judge = |config: &Config| trial::judge(config, agent, request, world, circumstances);
    explain(config, agent, request.to_string(), &judge, circumstances)
}

/// Judges a record's accesses under `config`. `live` is the running proxy's state; without it, the
/// record's own word on its task is taken. Fails if the record is not of a request.
pub fn explain_record(
    config: &Config,
    record: &Record<'_>,
    live: Option<Circumstances<'_>>,
) -> anyhow::Result<Explanation> {
    ensure!(
        record.kind == Kind::Request,
        "{} is not a request, but the record of `{}`",
        record.id,
        record.action
    );
    let request =
        format!("{} {}{} {}", record.method, record.host, record.path, record.operation).trim().to_owned();
    let mut explanation = match Doubt::barring(record) {
        Some(doubt) => as_logged(record, request, doubt),
        None => {
            let circumstances = live.unwrap_or(logged::circumstances_of(record));
            let judge = |config: &Config| Ok(logged::judge_again(config, record, circumstances));
            let caveats = doubts(config, record, live).map(|doubt| doubt.meaning().to_owned()).collect();
            Explanation { caveats, ..explain(config, &record.agent, request, &judge, circumstances)? }
        }
    };
    // A grant is of the denial as it was logged.
    explanation.grantable &= record.reason.is_some_and(Grant::can_lift);
    let (id, policy) = (record.id.to_string(), record.policy.to_string());
    explanation.logged = Some(Logged { id, time: record.time, policy, ruling: Ruling::logged(record) });
    Ok(explanation)
}

fn explain(
    config: &Config,
    agent: &str,
    request: String,
    judge: Judge<'_>,
    circumstances: Circumstances<'_>,
) -> anyhow::Result<Explanation> {
    let judged = judge(config)?;
    let denial = judged.outcome.as_ref().err();
    Ok(Explanation {
        agent: agent.to_owned(),
        request,
        policy: config.version.clone(),
        ruling: Ruling::of(&judged.outcome),
        steps: steps(config, &judged, circumstances),
        mend: denial.map(|_| Mend::find(config, agent, judge)),
        grantable: denial.is_some_and(|denial| denial.access.is_some() && Grant::can_lift(denial.reason)),
        accesses: judged.accesses,
        logged: None,
        caveats: Vec::new(),
    })
}

/// A record that cannot be judged again keeps its verdict.
fn as_logged(record: &Record<'_>, request: String, doubt: Doubt) -> Explanation {
    let ruling = Ruling::logged(record);
    let stage = match doubt {
        _ if ruling.reason == Some(crate::policy::Reason::Unauthenticated) => Stage::Identify,
        Doubt::HeldBack => Stage::Decide,
        _ => Stage::Resolve,
    };
    Explanation {
        agent: record.agent.to_string(),
        request,
        policy: record.policy.to_string(),
        accesses: record.accesses.to_vec(),
        steps: vec![Step::new(stage, false, "the request", &record.message)],
        mend: (ruling.verdict == Verdict::Deny)
            .then(|| Mend::blocked("the agent's rights did not decide this".into())),
        ruling,
        grantable: false,
        logged: None,
        caveats: vec![doubt.meaning().to_owned()],
    }
}

/// Those of the verdict, and those of the mend, which would turn it into an allowance.
fn doubts(
    config: &Config,
    record: &Record<'_>,
    live: Option<Circumstances<'_>>,
) -> impl Iterator<Item = Doubt> {
    let judged = logged::judge_again(config, record, live.unwrap_or(logged::circumstances_of(record)));
    let is_narrowed = judged.agent.is_some_and(|agent| agent.credential.is_some());
    let of_state = Doubt::about(config, record, judged.outcome.as_ref().err())
        .filter(|doubt| live.is_none() && !matches!(doubt, Doubt::Minted | Doubt::CutShort));
    let minted = (!record.credential.is_empty() && !is_narrowed).then_some(Doubt::Minted);
    [of_state, minted, record.cut_short.then_some(Doubt::CutShort)].into_iter().flatten()
}
