//! The one decision that every protocol passes through.

use std::sync::Arc;

use jiff::Timestamp;

use super::gate::Claim;
use super::{
    Access, Action, Agent, Denial, Destination, Gate, Mode, Policy, Reach, Reason, RefChange, RepoName,
    Subject,
};

/// Proof that a request was judged and allowed. Only [`decide`] makes one, and forwarding takes one.
#[derive(Debug)]
pub struct Permit {
    anonymous: bool,
    private_address: bool,
    claim: Option<Arc<Claim>>,
}

impl Permit {
    /// The request reads outside the agent's scope, and must go without any credential.
    pub fn anonymous(&self) -> bool {
        self.anonymous
    }

    /// The host is marked `private`.
    pub fn private_address(&self) -> bool {
        self.private_address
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
    now: Timestamp,
) -> Result<Permit, Denial> {
    if accesses.is_empty() {
        return Err(Denial::unresolved("this request could not be tied to a repository"));
    }
    let may_go_anonymously = agent.public_reads
        && accesses.iter().all(|access| access.action == Action::RepoRead && !access.needs_credential);
    let judge = Judge { policy, agent, gate, now, may_go_anonymously };
    let mut permit = Permit { anonymous: false, private_address: false, claim: None };
    let denials = accesses.iter().enumerate().filter_map(|(index, access)| {
        judge.access(access, &mut permit).err().map(|denial| Denial { access: Some(index), ..denial })
    });
    denials.min_by_key(|denial| denial.reason).map_or(Ok(permit), Err)
}

struct Judge<'a> {
    policy: &'a Policy,
    agent: &'a Agent,
    gate: &'a Gate,
    now: Timestamp,
    may_go_anonymously: bool,
}

impl Judge<'_> {
    /// The checks run in the order of their reasons.
    fn access(&self, access: &Access, permit: &mut Permit) -> Result<(), Denial> {
        if let Some(Subject::Host(host)) = &access.subject {
            permit.private_address = self.host(host)?;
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
                let message = format!("{access} carries {kind}; take it out and try again");
                return Err(Denial::new(Reason::SecretInRequest, message).by("secrets"));
            }
            Some(Subject::Label(_) | Subject::Host(_)) | None => {}
        }
        if access.action.is_write() {
            let claim = self.gate.admit(self.agent, access, self.now)?;
            permit.claim = permit.claim.take().or(claim);
        }
        Ok(())
    }

    /// Gives whether the host is marked private.
    fn host(&self, Destination { name, port }: &Destination) -> Result<bool, Denial> {
        self.agent.host_rule(name, *port).map(|rule| rule.private).ok_or_else(|| {
            let entry = if matches!(port, 443 | 80) { name.clone() } else { format!("{name}:{port}") };
            let message = format!(
                "{entry} is not a host that this agent may reach; add it to {}",
                self.setting("hosts")
            );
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
        Ok(())
    }

    fn path(&self, access: &Access, path: &str) -> Result<(), Denial> {
        let paths = &self.policy.protected_paths;
        let protected = if path.ends_with('/') { paths.may_match_under(path) } else { paths.matches(path) };
        if protected && !self.agent.actions.contains(Action::WorkflowWrite) {
            let message = format!(
                "{access}: that is in `protected_paths`; leave it to a person, or add workflow.write to {}",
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
