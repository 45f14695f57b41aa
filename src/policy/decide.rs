//! The one decision that every protocol passes through.

use std::sync::Arc;

use jiff::Timestamp;

use super::gate::Claim;
use super::{
    Access, Action, Agent, Denial, Destination, Gate, Grant, HostRule, Levers, Mode, OWN_SECRET, Policy,
    Reach, Reason, RefChange, RepoName, Subject,
};

/// Proof that a request was judged and allowed. Only [`decide`] makes one, and forwarding takes one.
#[derive(Debug)]
pub struct Permit {
    anonymous: bool,
    host: Option<Box<HostRule>>,
    grants: Vec<Arc<Grant>>,
    claim: Option<Arc<Claim>>,
}

impl Permit {
    /// The request reads outside the agent's scope, and must go without any credential.
    pub fn anonymous(&self) -> bool {
        self.anonymous
    }

    /// The host is marked `private`.
    pub fn private_address(&self) -> bool {
        self.host.as_ref().is_some_and(|rule| rule.private)
    }

    /// The entry of `hosts` that allowed the request.
    pub fn host_rule(&self) -> Option<&HostRule> {
        self.host.as_deref()
    }

    /// The grants without which the request would have been denied.
    pub fn grants(&self) -> &[Arc<Grant>] {
        &self.grants
    }

    pub fn claim(&self) -> Option<&Claim> {
        self.claim.as_deref()
    }
}

/// Allows a request only if every one of its accesses is allowed.
pub fn decide(
    policy: &Policy,
    agent: &Agent,
    accesses: &[Access],
    gate: &Gate,
    levers: &Levers,
    now: Timestamp,
) -> Result<Permit, Denial> {
    levers.check_quarantine(agent)?;
    if accesses.is_empty() {
        return Err(Denial::unresolved("this request could not be tied to a repository"));
    }
    let may_go_anonymously = agent.public_reads
        && accesses.iter().all(|access| access.action == Action::RepoRead && !access.needs_credential);
    let judge = Judge { policy, agent, gate, levers, now, may_go_anonymously };
    let mut permit = Permit { anonymous: false, host: None, grants: Vec::new(), claim: None };
    let denials = accesses.iter().enumerate().filter_map(|(index, access)| {
        judge.access(access, &mut permit).err().map(|denial| Denial { access: Some(index), ..denial })
    });
    denials.min_by_key(|denial| denial.reason).map_or(Ok(permit), Err)
}

struct Judge<'a> {
    policy: &'a Policy,
    agent: &'a Agent,
    gate: &'a Gate,
    levers: &'a Levers,
    now: Timestamp,
    may_go_anonymously: bool,
}

impl Judge<'_> {
    /// The checks run in the order of their reasons. A grant lifts any of them but a pause.
    fn access(&self, access: &Access, permit: &mut Permit) -> Result<(), Denial> {
        let by_rights = self.rights(access, permit);
        let mut grant = None;
        let mut lift = |denial: Denial| {
            grant = self
                .levers
                .grant_for(self.agent, access, self.now)
                .filter(|_| Grant::can_lift(denial.reason));
            grant.as_ref().map(drop).ok_or(denial)
        };
        by_rights.or_else(&mut lift)?;
        if access.action.is_write() {
            self.levers.check_pause(access)?;
            let claim = self
                .gate
                .admit(self.agent, access, self.now)
                .or_else(|denial| lift(denial).map(|()| None))?;
            permit.claim = permit.claim.take().or(claim);
        }
        permit.grants.extend(grant.filter(|grant| permit.grants.iter().all(|known| known.id != grant.id)));
        Ok(())
    }

    fn rights(&self, access: &Access, permit: &mut Permit) -> Result<(), Denial> {
        if let Some(Subject::Host(host)) = &access.subject {
            permit.host = Some(Box::new(self.host(host)?.clone()));
        }
        if let Some(repo) = &access.repo {
            permit.anonymous |= self.repository(access, repo)?;
        }
        self.action(access)?;
        match &access.subject {
            Some(Subject::Ref(change)) => self.branch(access, change)?,
            Some(Subject::Path(path)) => self.path(access, path)?,
            Some(Subject::Label(label)) if self.policy.protects_label(label) => {
                let message =
                    format!("{access}: only people add, remove or rename the labels in `protected_labels`");
                return Err(Denial::new(Reason::LabelProtected, message).by("protected_labels"));
            }
            Some(Subject::Secret(kind)) => {
                let exemption = if kind.starts_with(OWN_SECRET) {
                    ""
                } else {
                    ", or list a test fixture in `secret_exempt_paths`"
                };
                let message = format!(
                    "{access} carries {kind}; take it out, from every commit if it is in one{exemption}"
                );
                return Err(Denial::new(Reason::SecretInRequest, message).by("secrets"));
            }
            Some(Subject::Label(_) | Subject::Host(_)) | None => {}
        }
        Ok(())
    }

    fn host(&self, asked: &Destination) -> Result<&HostRule, Denial> {
        let (Destination { name, port, .. }, rules) = (asked, &self.agent.hosts);
        rules.iter().find(|rule| rule.allows(asked)).ok_or_else(|| {
            let entry = if matches!(port, 443 | 80) { name.clone() } else { format!("{name}:{port}") };
            let setting = self.setting("hosts");
            let message = match &asked.method {
                Some(method) if rules.iter().any(|rule| rule.host.matches(name, *port)) => {
                    let (path, scheme) = (asked.path.as_deref().unwrap_or("/(an ambiguous path)"), if asked.plain { "http" } else { "https" });
                    format!("{method} {scheme}://{entry}{path} fits no entry for that host in {setting}; see their `methods` and `paths`, and use https where one has a `header`")
                }
                _ => format!("{entry} is not a host that this agent may reach; add it to {setting}"),
            };
            Denial::new(Reason::HostNotAllowed, message).by("hosts")
        })
    }

    /// Gives whether the access is allowed only without a credential.
    fn repository(&self, access: &Access, repo: &RepoName) -> Result<bool, Denial> {
        let is_plain_read = access.action.mode() == Some(Mode::Read);
        match self.agent.reach(repo) {
            Reach::Full => Ok(false),
            Reach::Read if is_plain_read => Ok(false),
            Reach::Read => {
                let message = format!(
                    "{access}: this agent only reads that repository; add it to {}",
                    self.setting("repos")
                );
                Err(Denial::new(Reason::ModeTooLow, message).by("read_repos"))
            }
            Reach::None if self.may_go_anonymously => Ok(true),
            Reach::None => {
                let asked = if access.looked_up { access.action.to_string() } else { access.to_string() };
                let setting = self.setting(if is_plain_read { "read_repos" } else { "repos" });
                let mut message =
                    format!("{asked}: the repository is outside this agent's scope; add it to {setting}");
                if self.agent.public_reads && is_plain_read {
                    message += ". If it is public, use git or the REST API, which work without a credential";
                }
                Err(Denial::new(Reason::RepoNotAllowed, message).by("repos"))
            }
        }
    }

    fn action(&self, access: &Access) -> Result<(), Denial> {
        let (action, mode) = (access.action, self.agent.mode);
        if self.agent.actions.contains(action) {
            return Ok(());
        }
        let allow = self.setting("allow");
        let (rule, why) = match action.mode() {
            _ if self.agent.denied.contains(action) => {
                ("deny", format!("is taken away by {}", self.setting("deny")))
            }
            Some(least) => (
                "mode",
                format!(
                    "needs mode `{least}`, and this agent has `{mode}`; raise {} or add {action} to {allow}",
                    self.setting("mode")
                ),
            ),
            None => ("allow", format!("is in no mode; add {action} to {allow}")),
        };
        Err(Denial::new(Reason::ModeTooLow, format!("{access} {why}")).by(rule))
    }

    fn branch(&self, access: &Access, change: &RefChange) -> Result<(), Denial> {
        let Some(branch) = change.branch() else { return Ok(()) };
        let protected = change.default_branch || self.policy.protected_branches.matches(branch);
        if protected && !self.agent.actions.contains(Action::RefProtected) {
            let what = if change.default_branch { "the default branch" } else { "in `protected_branches`" };
            let message = format!(
                "{access}: {branch} is protected, being {what}; open a pull request from another branch, or add ref.protected to {}",
                self.setting("allow")
            );
            return Err(Denial::new(Reason::BranchProtected, message).by("protected_branches"));
        }
        if !self.agent.branches.matches(branch) {
            let message = format!(
                "{access}: this agent writes only branches that match {}; use such a name, or add this one to {}",
                self.agent.branches,
                self.setting("branches")
            );
            return Err(Denial::new(Reason::BranchProtected, message).by("branches"));
        }
        if let Some(narrower) =
            self.agent.credential_branches.as_ref().filter(|listed| !listed.matches(branch))
        {
            let message = format!("{access}: this credential was minted for the branches {narrower} only");
            return Err(Denial::new(Reason::BranchProtected, message).by("credential"));
        }
        Ok(())
    }

    fn path(&self, access: &Access, path: &str) -> Result<(), Denial> {
        if self.policy.protects_path(path) && !self.agent.actions.contains(Action::WorkflowWrite) {
            let mend = match access.commit {
                Some(_) => {
                    "rewrite the commits without that change (only changes on the default branch or in `protected_branches` count as other people's)"
                }
                None => "leave it to a person",
            };
            let message = format!(
                "{access}: that is in `protected_paths`; {mend}, or add workflow.write to {}",
                self.setting("allow")
            );
            return Err(Denial::new(Reason::PathProtected, message).by("protected_paths"));
        }
        Ok(())
    }

    fn setting(&self, key: &str) -> String {
        format!("`agents.{}.{key}`", self.agent.name)
    }
}
