//! What operators have done since the file was written: grants, minted credentials, pauses and
//! quarantines. Like the gate, an immutable snapshot that is replaced before a change is acknowledged.

use std::fmt;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Access, Action, ActionSet, Agent, Denial, Mode, Pattern, Patterns, Reach, Reason, RepoName, Subject,
};

#[derive(Clone, Debug, Default)]
pub struct Levers {
    /// By agent.
    pub grants: HashMap<String, Vec<Arc<Grant>>>,
    /// By the SHA-256 of the secret.
    pub minted: HashMap<[u8; 32], Arc<Minted>>,
    pub quarantined: HashSet<String>,
    pub paused_repos: HashSet<RepoName>,
    pub all_paused: bool,
    /// How many replicas share each budget. Zero counts as one.
    pub replicas: u32,
    pub contact: Contact,
}

/// How far this snapshot, and the gate, can be trusted to match a store that replicas share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Contact {
    #[default]
    Fresh,
    /// A claim, grant or credential may have been ended, or a pause begun, unheard.
    Stale,
    /// For so long that a quarantine must be reckoned with too.
    Lost,
}

/// Lets one agent do exactly what a denial refused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub id: String,
    pub accesses: Vec<Access>,
    /// The minted credential that was denied, if one was. The grant is then for it alone.
    pub credential: Option<String>,
    /// Spent by its first use.
    pub once: bool,
    pub expires_at: Timestamp,
}

/// A short-lived login for one sandbox. It acts under its agent's name.
#[derive(Debug)]
pub struct Minted {
    pub id: String,
    pub agent: String,
    pub narrowing: Narrowing,
    pub expires_at: Timestamp,
    /// The agent as last configured, and as narrowed.
    rights: Mutex<Option<(Arc<Agent>, Arc<Agent>)>>,
}

/// Each part can only take away, so a credential never outgrows its agent, even after a reload.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Narrowing {
    #[schema(value_type = Option<String>)]
    pub mode: Option<Mode>,
    #[schema(value_type = Option<Vec<String>>)]
    pub repos: Option<Vec<RepoName>>,
    #[schema(value_type = Option<Vec<String>>)]
    pub branches: Option<Vec<Pattern>>,
    #[schema(value_type = Vec<String>)]
    pub deny: Vec<Action>,
}

impl Levers {
    pub fn check_quarantine(&self, agent: &Agent) -> Result<(), Denial> {
        match self.contact {
            Contact::Lost => return Err(cut_off("whether this agent is in quarantine")),
            Contact::Stale if agent.credential.is_some() => {
                return Err(cut_off("whether this credential still holds"));
            }
            Contact::Stale | Contact::Fresh => {}
        }
        if self.quarantined.contains(&agent.name) {
            let message =
                "this agent is in quarantine, and is denied everything until an operator lifts that";
            return Err(Denial::new(Reason::Paused, message).by("quarantine"));
        }
        Ok(())
    }

    pub(super) fn check_pause(&self, access: &Access) -> Result<(), Denial> {
        let paused = match &access.repo {
            _ if self.all_paused => "all writes",
            Some(repo) if self.paused_repos.contains(repo) => "writes to this repository",
            _ if self.contact != Contact::Fresh => return Err(cut_off("whether this write is held back")),
            _ => return Ok(()),
        };
        Err(Denial::new(Reason::Paused, format!("{access}: an operator has paused {paused}")).by("pause"))
    }

    fn live_grants(&self, agent: &Agent, now: Timestamp) -> impl Iterator<Item = &Arc<Grant>> {
        let grants =
            self.grants.get(&agent.name).filter(|_| self.contact == Contact::Fresh).into_iter().flatten();
        grants.filter(move |grant| now < grant.expires_at && grant.credential == agent.credential)
    }

    /// One for a time is preferred, so that a one-time grant is not spent needlessly.
    pub(super) fn grant_for(&self, agent: &Agent, access: &Access, now: Timestamp) -> Option<Arc<Grant>> {
        let covering = self.live_grants(agent, now).filter(|grant| grant.covers(access));
        let grant = covering.min_by_key(|grant| grant.once)?;
        Some(if grant.is_led_up_to_by(access) { Arc::new(grant.for_opening()) } else { grant.clone() })
    }

    /// The agent as it is for resolving a request: what it has been granted is worth looking up.
    /// Never for deciding.
    pub fn widened(&self, agent: &Arc<Agent>, now: Timestamp) -> Arc<Agent> {
        agent.widened(self.live_grants(agent, now).flat_map(|grant| &grant.accesses))
    }
}

fn cut_off(unknown: &str) -> Denial {
    let message =
        format!("this replica is cut off from its database, and cannot know {unknown}; try again shortly");
    Denial::new(Reason::Paused, message).by("store")
}

impl Grant {
    /// A request that could not be understood has no accesses to grant, and a pause is lifted by resuming.
    pub fn can_lift(reason: Reason) -> bool {
        use Reason::*;
        matches!(
            reason,
            HostNotAllowed
                | RepoNotAllowed
                | ModeTooLow
                | BranchProtected
                | PathProtected
                | LabelProtected
                | SecretInRequest
                | PlanNotApproved
        )
    }

    /// Before a push, git asks for the refs. That changes nothing, and must leave the grant for the push.
    fn is_led_up_to_by(&self, asked: &Access) -> bool {
        let opens_a_push = matches!(asked.action, Action::RefWrite | Action::WikiWrite)
            && asked.subject.is_none()
            && asked.target.is_none();
        self.once && opens_a_push && self.accesses.iter().any(|granted| granted.ref_change().is_some())
    }

    /// Under an id of its own, so that it can never stand in for the grant that is to be spent.
    fn for_opening(&self) -> Self {
        Self { id: format!("{}:opening", self.id), once: false, ..self.clone() }
    }

    fn covers(&self, asked: &Access) -> bool {
        self.accesses.iter().any(|granted| {
            let same_subject = match (&granted.subject, &asked.subject) {
                // Once means that commit; for a time means that ref.
                (Some(Subject::Ref(a)), Some(Subject::Ref(b))) => {
                    a.name == b.name && (!self.once || a.new == b.new)
                }
                // A refused CONNECT asked for the host as a whole.
                (Some(Subject::Host(a)), Some(Subject::Host(b))) if a.method.is_none() => {
                    (&a.name, a.port) == (&b.name, b.port)
                }
                // Whether the ref's subject has been found yet depends on the look-ups so far.
                (Some(Subject::Ref(_)), None) => true,
                (a, b) => a == b,
            };
            (&granted.repo, granted.action, &granted.target) == (&asked.repo, asked.action, &asked.target)
                && same_subject
                && (!self.once || granted.commit == asked.commit)
        })
    }
}

impl Minted {
    pub fn new(id: String, agent: String, narrowing: Narrowing, expires_at: Timestamp) -> Self {
        Self { id, agent, narrowing, expires_at, rights: Mutex::default() }
    }

    pub fn rights(&self, configured: &Arc<Agent>) -> Arc<Agent> {
        let mut rights = self.rights.lock();
        rights.take_if(|(known, _)| !Arc::ptr_eq(known, configured));
        let narrowed = || Agent { credential: Some(self.id.clone()), ..self.narrowing.apply(configured) };
        rights.get_or_insert_with(|| (configured.clone(), Arc::new(narrowed()))).1.clone()
    }
}

impl Narrowing {
    /// Names a part that asks for more than the agent has. [`Narrowing::apply`] would not give it anyway.
    pub fn check(&self, agent: &Agent) -> Result<(), String> {
        let name = &agent.name;
        if let Some(mode) = self.mode.filter(|mode| *mode > agent.mode) {
            return Err(format!(
                "mode: `{mode}` is wider than `agents.{name}.mode`, which is `{}`",
                agent.mode
            ));
        }
        if let Some(repo) = self.repos.iter().flatten().find(|repo| !agent.can_read(repo)) {
            return Err(format!("repos: {repo} is in neither `agents.{name}.repos` nor its `read_repos`"));
        }
        // As text, a wildcard is matched only by a wildcard; and `**` can cross a slash.
        let is_within = |pattern: &&Pattern| {
            agent.branches.listed().contains(pattern)
                || agent.branches.matches(&pattern.as_str().replace("**", "*/*"))
        };
        match self.branches.iter().flatten().find(|pattern| !is_within(pattern)) {
            Some(pattern) => Err(format!(
                "branches: {:?} is not within `agents.{name}.branches`, which is {}",
                pattern.as_str(),
                agent.branches
            )),
            None => Ok(()),
        }
    }

    pub fn apply(&self, agent: &Agent) -> Agent {
        let mut narrowed = agent.clone();
        if let Some(mode) = self.mode {
            narrowed.mode = mode.min(agent.mode);
            narrowed.actions = agent.actions.intersection(ActionSet::of_mode(mode));
        }
        narrowed.denied = agent.denied.union(self.deny.iter().copied().collect());
        narrowed.actions = narrowed.actions.without(narrowed.denied);
        if let Some(repos) = &self.repos {
            let with = |reach: Reach| {
                Patterns::granting(repos.iter().filter(|repo| agent.reach(repo) == reach).map(Pattern::from))
            };
            (narrowed.repos, narrowed.read_repos) = (with(Reach::Full), with(Reach::Read));
        }
        narrowed.credential_branches = self.branches.clone().map(Patterns::granting);
        narrowed
    }
}

/// "mode prs, repos [acme/widgets]", or "all the agent's rights".
impl fmt::Display for Narrowing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn part<T>(key: &str, items: &[T], name: impl Fn(&T) -> &str) -> String {
            format!("{key} [{}]", items.iter().map(name).collect::<Vec<_>>().join(" "))
        }
        let parts = [
            self.mode.map(|mode| format!("mode {mode}")),
            self.repos.as_ref().map(|repos| part("repos", repos, RepoName::as_str)),
            self.branches.as_ref().map(|branches| part("branches", branches, Pattern::as_str)),
            (!self.deny.is_empty()).then(|| part("deny", &self.deny, |action| action.name())),
        ];
        let parts = parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
        f.write_str(if parts.is_empty() { "all the agent's rights" } else { &parts })
    }
}
