//! git's smart HTTP, LFS, and downloads of files and archives.

use http::Method;
use serde_json::Value;

use super::push::Push;
use super::target::Target;
use super::{Findings, Intake, Screen, json};
use crate::policy::{Access, Action, Denial, Reach, RefChange, RepoName, Subject};

const PUSH_ACTIONS: [Action; 5] =
    [Action::RefWrite, Action::RefDelete, Action::TagWrite, Action::TagDelete, Action::RefOther];

pub struct Call {
    repo: RepoName,
    wiki: bool,
    kind: Kind,
}

enum Kind {
    Download,
    Advertise,
    Fetch,
    AdvertiseForPush,
    Push(Push),
    LfsBatch(Value),
    /// Another LFS call with a JSON body.
    Lfs(Action, Value),
    LfsObjectUpload,
}

impl Call {
    /// A request to GitHub's main host. Its pages are not served: they mix repositories freely.
    pub fn on_site(method: &Method, target: &Target<'_>) -> Result<Self, Denial> {
        let segments: Vec<_> = target.path().split('/').skip(1).collect();
        let [owner, name, rest @ ..] = &*segments else { return Err(not_served()) };
        let verb = if method == Method::HEAD { "GET" } else { method.as_str() };
        let kind = match (verb, rest) {
            ("GET", ["info", "refs"]) => {
                target.only_parameters(&["service"])?;
                match target.parameter("service") {
                    Some("git-upload-pack") => Kind::Advertise,
                    Some("git-receive-pack") => Kind::AdvertiseForPush,
                    _ => return Err(Denial::unresolved("git's dumb protocol is not served")),
                }
            }
            ("POST", ["git-upload-pack"]) => Kind::Fetch,
            ("POST", ["git-receive-pack"]) => Kind::Push(Push::default()),
            ("POST", ["info", "lfs", "objects", "batch"]) => Kind::LfsBatch(Value::Null),
            ("POST", ["info", "lfs", "locks", "verify"]) => Kind::Lfs(Action::RepoRead, Value::Null),
            (
                "POST",
                ["info", "lfs", "locks"]
                | ["info", "lfs", "locks", _, "unlock"]
                | ["info", "lfs", "objects", _, "verify"],
            ) => Kind::Lfs(Action::LfsUpload, Value::Null),
            ("PUT", ["info", "lfs", "objects", _]) => Kind::LfsObjectUpload,
            ("GET", ["info", "lfs", "locks"] | ["info", "lfs", "objects", _]) => Kind::Download,
            ("GET", ["archive" | "raw" | "tarball" | "zipball", ..]) => Kind::Download,
            ("GET", ["releases", "download", _, ..] | ["releases", "latest", "download", _]) => {
                Kind::Download
            }
            ("GET", ["pull" | "commit", last]) if last.ends_with(".diff") || last.ends_with(".patch") => {
                Kind::Download
            }
            _ => return Err(not_served()),
        };
        if verb != "GET" {
            target.only_parameters(&[])?;
        }
        let name = name.to_ascii_lowercase();
        let name = name.strip_suffix(".git").unwrap_or(&name);
        let (name, wiki) = name.strip_suffix(".wiki").map_or((name, false), |name| (name, true));
        Ok(Self { repo: repository(target, owner, name)?, wiki, kind })
    }

    /// A request to the hosts of raw files and archives.
    pub fn file(method: &Method, target: &Target<'_>) -> Result<Self, Denial> {
        let path =
            target.path().strip_prefix("/wiki/").or(target.path().strip_prefix('/')).unwrap_or_default();
        let mut segments = path.split('/');
        match (segments.next(), segments.next()) {
            (Some(owner), Some(name)) if matches!(*method, Method::GET | Method::HEAD) => {
                Ok(Self { repo: repository(target, owner, name)?, wiki: false, kind: Kind::Download })
            }
            _ => Err(Denial::unresolved("this host only serves files under /OWNER/NAME/")),
        }
    }

    pub fn intake(&self) -> Intake {
        match self.kind {
            Kind::Download | Kind::Advertise | Kind::AdvertiseForPush => Intake::Discard,
            Kind::Fetch | Kind::LfsObjectUpload => Intake::Stream,
            Kind::Push(_) => Intake::Push,
            Kind::LfsBatch(_) | Kind::Lfs(..) => Intake::Json,
        }
    }

    pub fn read(&mut self, bytes: &[u8]) -> Result<(), Denial> {
        match &mut self.kind {
            Kind::Push(push) => *push = Push::parse(bytes)?,
            Kind::LfsBatch(body) | Kind::Lfs(_, body) => *body = json::parse(bytes)?,
            _ => {}
        }
        Ok(())
    }

    pub fn resolve(&self, found: &mut Findings<'_>) -> Result<(), Denial> {
        let access = |action| Access::new(self.repo.clone(), action);
        match &self.kind {
            Kind::Download | Kind::Advertise | Kind::Fetch => found.add(access(Action::RepoRead)),
            Kind::Push(push) if !push.changes.is_empty() => {
                for change in &push.changes {
                    self.change(change, found)?;
                }
            }
            // These steps change nothing. An agent that could push gets past them, and so is refused ref by ref.
            Kind::AdvertiseForPush | Kind::Push(_) => {
                let (agent, ways) =
                    (found.context.agent, if self.wiki { &[Action::WikiWrite][..] } else { &PUSH_ACTIONS });
                let could = agent.reach(&self.repo) == Reach::Full
                    && ways.iter().any(|way| agent.actions.contains(*way));
                found.add(access(ways.first().copied().filter(|_| !could).unwrap_or(Action::RepoRead)));
            }
            Kind::LfsBatch(body) => match json::name(body, "operation")? {
                Some("download") => found.add(access(Action::RepoRead)),
                Some("upload") => found.add(access(Action::LfsUpload)),
                _ => return Err(Denial::malformed("an LFS batch's `operation` is download or upload")),
            },
            Kind::Lfs(action, body) => {
                found.add(access(*action));
                // Breaks someone else's lock.
                if !matches!(json::field(body, "force"), Value::Null | Value::Bool(false)) {
                    found.add(access(Action::AdminWrite));
                }
            }
            Kind::LfsObjectUpload => found.add(access(Action::LfsUpload)),
        }
        Ok(())
    }

    fn change(&self, change: &RefChange, found: &mut Findings<'_>) -> Result<(), Denial> {
        if self.wiki {
            // The wiki is a git repository of its own, so the main one's branch rules do not fit it.
            let change = RefChange { name: format!("wiki:{}", change.name), ..change.clone() };
            found.add(Access::new(self.repo.clone(), Action::WikiWrite).on(Subject::Ref(Box::new(change))));
            return Ok(());
        }
        let action = if change.new.is_some() { Action::RefWrite } else { Action::RefDelete };
        found.change_ref(&Access::new(self.repo.clone(), action), change.clone())
    }

    pub fn screen(&self) -> Screen {
        match self.kind {
            Kind::Download => Screen::Download,
            Kind::LfsBatch(_) => Screen::LfsBatch,
            Kind::AdvertiseForPush => Screen::PushAdvertisement,
            _ => Screen::Through,
        }
    }

    pub fn push(&self) -> Option<&Push> {
        match &self.kind {
            Kind::Push(push) => Some(push),
            _ => None,
        }
    }
}

fn repository(target: &Target<'_>, owner: &str, name: &str) -> Result<RepoName, Denial> {
    let cut_differently = target
        .segments_as_sent()
        .is_some_and(|sent| !sent.iter().take(2).eq(target.segments().iter().take(2)));
    RepoName::new(owner, name)
        .filter(|_| !cut_differently)
        .ok_or_else(|| Denial::unresolved("the path does not start with a repository's name"))
}

fn not_served() -> Denial {
    Denial::unresolved("GitHub's web pages and sign-in are not served; use gh, git or the API")
}
