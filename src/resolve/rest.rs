//! REST: the catalog's routes, applied to one request.

use http::Method;
use serde_json::Value;
use smallvec::SmallVec;

use super::catalog::{Matched, Rule, routes};
use super::rules::{self, Input};
use super::search::{self, Dialect};
use super::target::Target;
use super::{Findings, Intake, Question, Screen, json};
use crate::policy::{Access, Action, Denial, RepoName, Subject};

const SEARCH_PARAMETERS: [&str; 6] = ["q", "sort", "order", "per_page", "page", "advanced_search"];

pub struct Call<'r> {
    target: Target<'r>,
    /// Every operation that the path could mean. All of them must be allowed.
    matches: SmallVec<[Matched; 1]>,
    reads_only: bool,
    body: Value,
    upload: bytes::Bytes,
}

impl<'r> Call<'r> {
    pub fn new(method: &Method, target: Target<'r>) -> Result<Self, Denial> {
        let reads_only = matches!(*method, Method::GET | Method::HEAD);
        let mut matches = routes().find(if reads_only { "GET" } else { method.as_str() }, &target);
        if matches.is_empty() && method == Method::POST {
            // GitHub takes POST for PATCH.
            matches = routes().find("PATCH", &target);
        }
        if matches.is_empty() {
            return Err(Denial::unresolved(format!(
                "{method} {} is not an operation in the proxy's catalog",
                target.path()
            )));
        }
        for route in matches.iter().map(|matched| matched.route) {
            if route.operation.action.is_none() {
                return Err(Denial::unresolved(format!(
                    "{method} {} cannot be confined to one repository, and no setting allows it",
                    route.path
                )));
            }
            if !reads_only {
                // GitHub may take a parameter in place of a field of the body.
                let listed = route.operation.rules.iter().find_map(|rule| match rule {
                    Rule::Query(first, second) => Some([*first, *second]),
                    _ => None,
                });
                target.only_parameters(listed.as_ref().map_or(&[], |names| names))?;
            }
        }
        Ok(Self { target, matches, reads_only, body: Value::Null, upload: bytes::Bytes::new() })
    }

    fn all_have(&self, wanted: impl Fn(&Rule) -> bool) -> bool {
        self.matches.iter().all(|matched| matched.route.operation.rules.iter().any(&wanted))
    }

    pub fn intake(&self) -> Intake {
        if self.reads_only {
            Intake::Discard
        } else if self.all_have(|rule| *rule == Rule::Upload) {
            Intake::Upload
        } else {
            Intake::Json
        }
    }

    pub fn read(&mut self, body: &bytes::Bytes) -> Result<(), Denial> {
        if self.intake() == Intake::Upload {
            self.upload = body.clone();
        } else if !body.is_empty() {
            self.body = json::parse(body)?;
        }
        Ok(())
    }

    pub fn screen(&self) -> Screen {
        if self.all_have(|rule| *rule == Rule::Download) {
            Screen::Download
        } else if self.all_have(|rule| matches!(rule, Rule::Opaque | Rule::Download)) {
            Screen::Through
        } else if self.matches.iter().any(|matched| matched.route.operation.rules.contains(&Rule::Identity)) {
            Screen::Identity
        } else {
            Screen::Rest
        }
    }

    pub fn resolve(&self, found: &mut Findings<'_>) -> Result<(), Denial> {
        self.matches.iter().try_for_each(|matched| self.resolve_match(matched, found))
    }

    fn resolve_match(&self, matched: &Matched, found: &mut Findings<'_>) -> Result<(), Denial> {
        let operation = &matched.route.operation;
        let Some(action) = operation.action else {
            return Err(Denial::unresolved("the operation is not confined"));
        };
        match operation.rules.first() {
            Some(Rule::Search) => return self.search(found),
            Some(Rule::SearchLabels) => return self.search_labels(found),
            _ => {}
        }
        let input = Input { body: &self.body, path: self.target.path(), places: &matched.places };
        let base = match (input.place("{repository_id}"), input.place("{owner}"), input.place("{repo}")) {
            (Some(id), ..) => match rules::by_repository_id(id, action, found)? {
                Some(access) => access,
                None => return Ok(()),
            },
            (_, Some(owner), Some(name)) => {
                let repo = RepoName::new(owner, name);
                Access::new(
                    repo.ok_or_else(|| {
                        Denial::unresolved("the path does not name a repository as OWNER/NAME")
                    })?,
                    action,
                )
            }
            _ => Access::without_repo(action),
        };
        if action.is_write() {
            let repository =
                matched.places.iter().find(|(name, _)| matches!(*name, "{repo}" | "{repository_id}"));
            let below = repository.and_then(|(_, place)| input.path.get(place.end + 1..));
            found.target =
                Some(format!("{} {}", matched.route.method, below.unwrap_or_default()).trim_end().to_owned());
        }
        let number = input.place("{issue_number}").and_then(|digits| digits.parse().ok());
        let base = match (number, &base.repo) {
            (Some(number), Some(repo))
                if operation.rules.iter().any(|rule| matches!(rule, Rule::Issue(_))) =>
            {
                Access { action: item_action(repo, number, found)?, ..base }
            }
            _ => base,
        };
        if operation.rules.is_empty() && self.reads_only {
            found.add(base);
            return Ok(());
        }
        rules::apply(operation, &base, number, &input, found)?;
        let secrets = found.context.secrets;
        if action.is_write()
            && let Some(kind) = secrets.find(&self.upload).or_else(|| secrets.find(input.path.as_bytes()))
        {
            found.add(base.on(Subject::Secret(kind.into())));
        }
        Ok(())
    }

    fn search(&self, found: &mut Findings<'_>) -> Result<(), Denial> {
        self.target.only_parameters(&SEARCH_PARAMETERS)?;
        let advanced = self.target.path() == "/search/issues"
            && self.target.parameter("advanced_search") == Some("true");
        // An Enterprise Server may be too old to know the parameter.
        let dialect =
            if advanced && !found.context.host.is_server() { Dialect::Advanced } else { Dialect::Either };
        for repo in search::repositories(self.target.parameter("q").unwrap_or_default(), dialect)? {
            found.add(Access::new(repo, Action::RepoRead));
        }
        Ok(())
    }

    fn search_labels(&self, found: &mut Findings<'_>) -> Result<(), Denial> {
        self.target.only_parameters(&[&SEARCH_PARAMETERS[..], &["repository_id"]].concat())?;
        let id = self.target.parameter("repository_id").unwrap_or_default();
        if let Some(access) = rules::by_repository_id(id, Action::RepoRead, found)? {
            found.add(access);
        }
        Ok(())
    }
}

/// The issue routes serve pull requests too.
fn item_action(repo: &RepoName, number: u64, found: &mut Findings<'_>) -> Result<Action, Denial> {
    let is_pull_request = match found.ask(Question::Item(repo.clone(), number))? {
        Some(item) => item.kind != "Issue",
        // Until GitHub has said, an agent is turned away only if it may change neither.
        None => found.context.agent.actions.contains(Action::PrWrite),
    };
    Ok(if is_pull_request { Action::PrWrite } else { Action::IssueWrite })
}
