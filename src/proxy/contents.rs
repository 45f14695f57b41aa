//! Has the commits that a request brings in inspected, and adds what is found to its accesses.

use std::sync::Arc;

use super::exchange::Exchange;
use super::refusal::Stop;
use crate::appliance::Identity;
use crate::inspect::{self, Job, Origin, Spooled};
use crate::policy::Denial;
use crate::resolve::{Facts, Question};
use crate::upstream::Body;

/// A push's `body` is spooled to disk, and replaced by one that reads it back.
pub async fn inspect(
    exchange: &mut Exchange,
    identity: &Identity,
    facts: &Facts,
    body: &mut Body,
) -> Result<(), Stop> {
    // A request that is denied anyway is not worth a fetch.
    exchange
        .decide(&identity.agent, &exchange.accesses)
        .map_err(|denial| Denial { cut_short: true, ..denial })?;
    let (live, proxy) = (exchange.live.clone(), exchange.session.proxy.clone());
    let turn = Arc::new(proxy.inspector.turn(&identity.agent.name).await?);
    let mut pack = None;
    if let Some(push) = &exchange.push {
        let spooled = Spooled::receive(turn.scratch.path(), push, body).await?;
        (exchange.bytes_in, *body) = (spooled.length, spooled.body()?);
        pack = Some(Arc::new(spooled));
    }
    let mut moves: Vec<_> =
        exchange.accesses.iter().filter(|access| inspect::brings_commits(access)).cloned().collect();
    while let Some(first) = moves.first().cloned() {
        let repo = inspect::repository_of(&first)
            .ok_or_else(|| Denial::unresolved("the ref's repository is not known"))?;
        let agent = identity.agent.widened([&first]);
        let authorization = identity
            .credential
            .header(&live.api, &agent, std::slice::from_ref(&first), |token| &token.git)
            .await?;
        let origin = Origin { repo, api: live.api.clone(), authorization };
        let default_branch = first
            .repo
            .clone()
            .and_then(|repo| facts.get(&Question::Repository(repo))?.as_ref()?.default_branch.clone());
        let same_repository = moves.extract_if(.., |access| access.repo == first.repo).collect();
        let job = Job {
            origin: origin.clone(),
            default_branch,
            moves: same_repository,
            pack: pack.clone(),
            config: live.config.clone(),
            scanner: live.scanner.clone(),
        };
        let report = proxy.inspector.inspect(&turn, job).await?;
        exchange.accesses.extend(report.accesses);
        exchange.detail = report.summary.for_log(&live.scanner);
        exchange.pushed_to = pack.as_ref().map(|_| origin);
    }
    Ok(())
}

impl From<inspect::Error> for Stop {
    fn from(error: inspect::Error) -> Self {
        match error {
            inspect::Error::Denied(denial) => denial.into(),
            fault => Self::unavailable(fault, None),
        }
    }
}
