//! Answers a request's questions: in batches, once for concurrent askers, through a bounded cache.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus::IntCounterVec;
use quick_cache::sync::Cache;
use tokio::sync::Semaphore;

use super::api::TIMEOUT;
use super::queries::Queries;
use super::{Api, Credential, Error, Scope};
use crate::policy::Agent;
use crate::resolve::{Facts, Object, Question};

const MAX_FACTS: usize = 50_000;
/// Names, heads and default branches can change.
const FACT_LIFE: Duration = Duration::from_secs(60);
/// What does not exist may be about to.
const ABSENCE_LIFE: Duration = Duration::from_secs(5);
const CALLS_AT_ONCE: usize = 4;
/// An agent's look-ups of ids that lead nowhere are paid for in time: each puts it this far in debt.
const UNKNOWN_ID_COST: Duration = Duration::from_secs(20);
const FOREIGN_ID_COST: Duration = Duration::from_secs(2);
const MAX_DEBT: Duration = Duration::from_secs(20 * 60);

type Fact = Option<Arc<Object>>;

pub struct LookUps {
    /// By credential, since each sees a different GitHub. With the time at which the fact expires.
    facts: Cache<(u64, Question), (Fact, Instant)>,
    allowances: Cache<String, Arc<Allowance>>,
    calls: IntCounterVec,
}

struct Allowance {
    at_once: Semaphore,
    in_debt_until: Mutex<Instant>,
}

#[derive(Clone, Copy)]
pub struct Asker<'a> {
    pub agent: &'a Agent,
    pub api: &'a Api,
    pub credential: &'a Credential,
}

impl LookUps {
    /// `calls` is labelled by agent and outcome.
    pub fn new(calls: IntCounterVec) -> Self {
        Self { facts: Cache::new(MAX_FACTS), allowances: Cache::new(10_000), calls }
    }

    /// Fills the cache for a request that is about to come. No client ends this wait, so a time limit does.
    pub async fn ask_ahead(&self, asker: Asker<'_>, questions: Vec<Question>) {
        let _ = tokio::time::timeout(TIMEOUT, self.answer(asker, questions, &mut Facts::default())).await;
    }

    pub async fn answer(
        &self,
        asker: Asker<'_>,
        mut questions: Vec<Question>,
        facts: &mut Facts,
    ) -> Result<(), Error> {
        // Whoever asks first holds a question until it is answered. Taking them in order rules out deadlock.
        questions.sort();
        let now = Instant::now();
        let mut open = Vec::new();
        for question in questions {
            let key = (asker.credential.id, question);
            self.facts.remove_if(&key, |(_, expiry)| *expiry <= now);
            match self.facts.get_value_or_guard_async(&key).await {
                Ok((fact, _)) => drop(facts.insert(key.1, fact)),
                Err(guard) => open.push((key.1, guard)),
            }
        }
        if open.is_empty() {
            return Ok(());
        }
        let fetched = self.fetch(asker, &open.iter().map(|(question, _)| question).collect::<Vec<_>>()).await;
        self.calls
            .with_label_values(&[
                asker.agent.name.as_str(),
                if fetched.is_ok() { "answered" } else { "failed" },
            ])
            .inc();
        for ((question, guard), object) in open.into_iter().zip(fetched?) {
            let life = match (&question, &object) {
                // A person's `hold` must count at once.
                (Question::Labels(..), _) => Duration::ZERO,
                (_, None) => ABSENCE_LIFE,
                (_, Some(_)) => FACT_LIFE,
            };
            let fact = object.map(Arc::new);
            let _ = guard.insert((fact.clone(), now + life));
            // A push is most often followed by a pull request, which names the repository by its id.
            if let Some(id) = fact.as_ref().and_then(|object| object.id.clone()) {
                self.facts.insert((asker.credential.id, Question::Node(id)), (fact.clone(), now + life));
            }
            facts.insert(question, fact);
        }
        Ok(())
    }

    /// One answer for each question, in order. Sorted questions start with the node ids.
    async fn fetch(&self, asker: Asker<'_>, questions: &[&Question]) -> Result<Vec<Option<Object>>, Error> {
        let fresh = || {
            Ok::<_, Error>(Arc::new(Allowance {
                at_once: Semaphore::new(CALLS_AT_ONCE),
                in_debt_until: Mutex::new(Instant::now()),
            }))
        };
        let allowance = self.allowances.get_or_insert_with(&asker.agent.name, fresh)?;
        let ids: Vec<_> = questions
            .iter()
            .map_while(|question| if let Question::Node(id) = question { Some(id.as_str()) } else { None })
            .collect();
        let others = questions.iter().skip(ids.len()).map(|question| fetch_one(asker, &allowance, question));
        let (mut answers, rest) =
            tokio::try_join!(fetch_nodes(asker, &allowance, &ids), try_join_all(others))?;
        answers.extend(rest);
        Ok(answers)
    }
}

async fn fetch_nodes(
    asker: Asker<'_>,
    allowance: &Allowance,
    ids: &[&str],
) -> Result<Vec<Option<Object>>, Error> {
    let mut nodes = vec![None; ids.len()];
    if !ids.is_empty() {
        let _turn = allowance.at_once.acquire().await;
        allowance.check()?;
        for scope in asker.id_scopes() {
            let found = unless_not_installed(asker.queries().nodes(&scope, ids).await)?;
            nodes.iter_mut().zip(found).for_each(|(node, found)| *node = node.take().or(found));
            if nodes.iter().all(Option::is_some) {
                break;
            }
        }
        allowance.charge(nodes.iter().map(|node| asker.cost(node.as_ref())).max().unwrap_or_default());
    }
    Ok(nodes)
}

async fn fetch_one(
    asker: Asker<'_>,
    allowance: &Allowance,
    question: &Question,
) -> Result<Option<Object>, Error> {
    let _turn = allowance.at_once.acquire().await;
    let queries = asker.queries();
    match question {
        Question::Node(_) => Ok(None),
        Question::RepositoryId(id) => {
            allowance.check()?;
            let mut found = None;
            for scope in asker.id_scopes() {
                if found.is_none() {
                    found = unless_not_installed(queries.repository_by_id(&scope, *id).await)?;
                }
            }
            allowance.charge(asker.cost(found.as_ref()));
            Ok(found)
        }
        Question::Repository(repo) => queries.repository(repo).await,
        Question::Item(repo, number) => queries.item(repo, *number).await,
        Question::Labels(repo, number) => queries.labels(repo, *number).await,
        Question::TemplateLabels(repo, name) => queries.template_labels(repo, name).await,
    }
}

/// One owner without the App must not keep the others' ids from being found.
fn unless_not_installed<T: Default>(found: Result<T, Error>) -> Result<T, Error> {
    if matches!(found, Err(Error::NotInstalled(_))) { Ok(T::default()) } else { found }
}

impl<'a> Asker<'a> {
    fn queries(self) -> Queries<'a> {
        Queries { api: self.api, credential: self.credential }
    }

    /// An id does not say whose installation of an App can see it.
    fn id_scopes(self) -> Vec<Scope> {
        if self.credential.is_app() { Scope::owners(self.agent) } else { vec![Scope::default()] }
    }

    fn cost(self, found: Option<&Object>) -> Duration {
        match found.map(|object| object.repo.as_ref()) {
            None => UNKNOWN_ID_COST,
            Some(Some(repo)) if self.agent.can_read(repo) => Duration::ZERO,
            Some(_) => FOREIGN_ID_COST,
        }
    }
}

impl Allowance {
    fn check(&self) -> Result<(), Error> {
        let excess =
            self.in_debt_until.lock().saturating_duration_since(Instant::now()).saturating_sub(MAX_DEBT);
        if excess.is_zero() {
            return Ok(());
        }
        Err(Error::TooManyIds { until: Timestamp::now().checked_add(excess).unwrap_or_default() })
    }

    fn charge(&self, cost: Duration) {
        let mut until = self.in_debt_until.lock();
        *until = Instant::now().max(*until) + cost;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn facts_are_bounded() {
        let look_ups =
            LookUps::new(IntCounterVec::new(prometheus::opts!("calls", "calls"), &["agent"]).unwrap());
        for id in 0..60_000 {
            look_ups.facts.insert((0, Question::RepositoryId(id)), (None, Instant::now()));
        }
        assert!((40_000..=51_000).contains(&look_ups.facts.len()), "{}", look_ups.facts.len());
    }
}
