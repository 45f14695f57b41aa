//! The one vocabulary that REST, GraphQL, git and LFS requests are translated into.

use serde::Serialize;
use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use crate::text::unknown_name;

/// A preset of actions. Each includes those before it.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    EnumIter,
    IntoStaticStr,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Mode {
    #[default]
    Read,
    Issues,
    Prs,
    Merge,
    Maintain,
}

macro_rules! actions {
    ($($variant:ident $name:literal $mode:expr, $summary:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, EnumIter, IntoStaticStr, strum::Display)]
        pub enum Action {
            $(#[doc = $summary] #[serde(rename = $name)] #[strum(serialize = $name)] $variant,)*
        }

        impl Action {
            /// The least mode that holds this action. Without one, only `allow` grants it.
            pub const fn mode(self) -> Option<Mode> {
                use Mode::*;
                match self { $(Self::$variant => $mode,)* }
            }

            pub const fn summary(self) -> &'static str {
                match self { $(Self::$variant => $summary,)* }
            }
        }
    };
}

actions! {
    RepoRead "repo.read" Some(Read), "Read code, issues, discussions, pull requests, checks, runs and releases; clone; search";
    MetaRead "meta.read" Some(Read), "Read what belongs to no repository: the rate limit, licences, an account's name";
    HostRequest "host.request" Some(Read), "Send requests to the hosts in `hosts`";
    AgentApi "agent.api" Some(Read), "Call repogate's own agent API";
    IssueWrite "issue.write" Some(Issues), "Open, edit, close, label, assign and link issues";
    CommentWrite "comment.write" Some(Issues), "Comment on issues, pull requests and commits";
    DiscussionWrite "discussion.write" Some(Issues), "Open, edit and answer discussions";
    ReactionWrite "reaction.write" Some(Issues), "Add and remove reactions and votes";
    RefWrite "ref.write" Some(Prs), "Create and move the branches in `branches`";
    RefForce "ref.force" Some(Prs), "Move the branches in `branches` to a commit that does not contain their tip";
    RefDelete "ref.delete" Some(Prs), "Delete the branches in `branches`";
    ObjectWrite "object.write" Some(Prs), "Create blobs, trees and commits through the API";
    LfsUpload "lfs.upload" Some(Prs), "Upload LFS objects and lock files";
    PrWrite "pr.write" Some(Prs), "Open, edit, label, assign and close pull requests";
    PrReview "pr.review" Some(Prs), "Review pull requests, short of approving";
    PrApprove "pr.approve" Some(Merge), "Approve pull requests";
    PrDismiss "pr.dismiss" Some(Merge), "Dismiss reviews";
    PrMerge "pr.merge" Some(Merge), "Merge pull requests: directly, by auto-merge or by the merge queue";
    TagWrite "tag.write" Some(Maintain), "Create and move tags";
    TagDelete "tag.delete" Some(Maintain), "Delete tags";
    ReleaseWrite "release.write" Some(Maintain), "Create, edit and delete releases and their assets";
    LabelWrite "label.write" Some(Maintain), "Create, edit and delete labels";
    MilestoneWrite "milestone.write" Some(Maintain), "Create, edit and delete milestones";
    ChecksWrite "checks.write" Some(Maintain), "Report statuses and checks";
    ActionsDispatch "actions.dispatch" Some(Maintain), "Dispatch workflows";
    ActionsRerun "actions.rerun" Some(Maintain), "Re-run workflows and checks";
    ActionsCancel "actions.cancel" Some(Maintain), "Cancel workflow runs";
    ActionsManage "actions.manage" None, "Approve runs; switch workflows on and off; delete runs, logs, artifacts and caches";
    RefProtected "ref.protected" None, "Move or delete a protected branch that is also in `branches`";
    RefOther "ref.other" None, "Write refs that are neither branches nor tags, such as notes";
    WorkflowWrite "workflow.write" None, "Change the files in `protected_paths`";
    WikiWrite "wiki.write" None, "Push to the wiki";
    DeploymentWrite "deployment.write" None, "Create, review and delete deployments";
    ContentDelete "content.delete" None, "Delete issues and discussions; archive pull requests";
    IssueTransfer "issue.transfer" None, "Move an issue to another repository in `repos`";
    SecurityRead "security.read" None, "Read code-scanning and Dependabot alerts and draft advisories";
    SecurityWrite "security.write" None, "Change those alerts and advisories; upload analyses and attestations";
    SecretsRead "secrets.read" None, "Read variables, names of secrets, hooks, keys and secret-scanning alerts";
    SecretsWrite "secrets.write" None, "Change secrets, variables, hooks, keys, runners and secret-scanning alerts";
    AdminRead "admin.read" None, "Read settings, collaborators, rulesets and traffic";
    AdminWrite "admin.write" None, "Change settings, collaborators and rulesets";
    RepoFork "repo.fork" None, "Fork or copy a repository to a name in `repos`";
    RepoTransfer "repo.transfer" None, "Transfer a repository to a name in `repos`";
    RepoDelete "repo.delete" None, "Delete or archive a repository";
    AccountWrite "account.write" None, "Star and watch a repository as the token's owner";
    AgentDelegate "agent.delegate" None, "Hand work to GitHub's own agents and other bots";
    CopilotUse "copilot.use" None, "Call Copilot's model and token endpoints, with `github.copilot_token`";
}

impl Action {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether this changes something on GitHub. Pauses and the plan gate hold these back.
    pub const fn is_write(self) -> bool {
        use Action::*;
        !matches!(self.mode(), Some(Mode::Read))
            && !matches!(self, SecurityRead | SecretsRead | AdminRead | CopilotUse)
    }
}

fn by_name<T: IntoEnumIterator + Into<&'static str> + Copy>(kind: &str, typed: &str) -> Result<T, String> {
    T::iter()
        .find(|item| typed.trim().eq_ignore_ascii_case((*item).into()))
        .ok_or_else(|| unknown_name(kind, typed, T::iter().map(Into::into)))
}

impl std::str::FromStr for Action {
    type Err = String;
    fn from_str(typed: &str) -> Result<Self, String> {
        by_name("action", typed)
    }
}

impl std::str::FromStr for Mode {
    type Err = String;
    fn from_str(typed: &str) -> Result<Self, String> {
        by_name("mode", typed)
    }
}

crate::text::deserialize_by_parsing!(Action, Mode);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ActionSet(u64);

impl ActionSet {
    pub fn of_mode(mode: Mode) -> Self {
        Action::iter().filter(|action| action.mode().is_some_and(|least| least <= mode)).collect()
    }

    pub const fn contains(self, action: Action) -> bool {
        self.0 & 1 << action as u32 != 0
    }

    pub const fn with(self, action: Action) -> Self {
        Self(self.0 | 1 << action as u32)
    }

    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = Action> {
        Action::iter().filter(move |action| self.contains(*action))
    }
}

impl FromIterator<Action> for ActionSet {
    fn from_iter<I: IntoIterator<Item = Action>>(actions: I) -> Self {
        actions.into_iter().fold(Self::default(), Self::with)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_action_has_a_bit() {
        assert!(Action::iter().count() <= 64);
    }

    #[test]
    fn read_mode_holds_no_write() {
        assert!(ActionSet::of_mode(Mode::Read).iter().all(|action| !action.is_write()));
    }

    #[test]
    fn names_are_forgiving_and_mistakes_get_a_mend() {
        assert_eq!(" PR.Merge ".parse(), Ok(Action::PrMerge));
        assert!("pr.merg".parse::<Action>().unwrap_err().contains("did you mean `pr.merge`"));
    }
}
