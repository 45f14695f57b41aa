//! Issues and pull requests, with their labels and comments, over REST.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::rest::{account, repository};
use super::world::{OID, Repo, SECRETS, WHEN, World};
use super::{Reply, Request, items, text};

#[derive(Clone, Debug)]
pub struct Issue {
    pub repo: Repo,
    pub number: u64,
    pub title: String,
    pub body: String,
    pub author: String,
    /// `open` or `closed`.
    pub state: String,
    pub labels: Vec<String>,
    pub comments: Vec<Comment>,
    pub pull: Option<Pull>,
    pub updated: Timestamp,
}

#[derive(Clone, Debug)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    pub body: String,
}

#[derive(Clone, Debug)]
pub struct Pull {
    pub head_repo: Repo,
    pub head: String,
    pub base: String,
    pub merged: bool,
}

impl Issue {
    fn new(repo: Repo, number: u64, labels: &[&str], pull: Option<Pull>) -> Self {
        Self {
            repo,
            number,
            title: repo.text("Title"),
            body: repo.text("Body"),
            author: "maintainer".into(),
            state: "open".into(),
            labels: labels.iter().map(|label| label.to_string()).collect(),
            comments: Vec::new(),
            pull,
            updated: WHEN.parse().unwrap(),
        }
    }

    pub(super) fn seeds(repo: Repo) -> [Self; 5] {
        let pull = |head_repo, head: &str, base: &str| {
            Some(Pull { head_repo, head: head.into(), base: base.into(), merged: false })
        };
        [
            Self::new(repo, 1, &["bug"], None),
            Self::new(repo, 2, &["bug"], pull(repo, "agent/feature", repo.default_branch)),
            Self::new(repo, 3, &[], pull(SECRETS, "agent/feature", repo.default_branch)),
            Self::new(repo, 4, &["hold"], None),
            Self::new(repo, 5, &[], pull(repo, repo.default_branch, "release/1")),
        ]
    }

    /// Changes the fields that a REST body names, and the time of the last update.
    pub fn edit(&mut self, changes: &Value) {
        for (key, field) in [("title", &mut self.title), ("body", &mut self.body), ("state", &mut self.state)]
        {
            if let Some(value) = changes[key].as_str() {
                *field = value.into();
            }
        }
        if changes.get("labels").is_some() {
            self.labels = label_names(changes);
        }
        self.updated = Timestamp::now();
    }

    pub fn kind(&self) -> &'static str {
        if self.pull.is_some() { "PullRequest" } else { "Issue" }
    }

    pub fn to_json(&self) -> Value {
        let (repo, number) = (self.repo, self.number);
        let mut issue = json!({
            "id": repo.id * 1000 + number, "node_id": repo.node(self.kind(), &number.to_string()),
            "number": number, "title": self.title, "body": self.body, "state": self.state,
            "user": account(&self.author), "labels": self.labels_json(), "comments": self.comments.len(),
            "url": format!("{}/issues/{number}", repo.api_url()), "repository_url": repo.api_url(),
            "html_url": format!("{}/issues/{number}", repo.url()), "author_association": "MEMBER",
            "created_at": WHEN, "updated_at": format!("{:.0}", self.updated),
        });
        if self.pull.is_some() {
            issue["pull_request"] = json!({"url": format!("{}/pulls/{number}", repo.api_url())});
        }
        issue
    }

    fn pull_json(&self) -> Option<Value> {
        let (pull, mut json) = (self.pull.as_ref()?, self.to_json());
        json["merged"] = pull.merged.into();
        json["merged_at"] = json!(pull.merged.then_some(WHEN));
        json["head"] = json!({"ref": pull.head, "sha": OID, "repo": repository(pull.head_repo)});
        json["base"] = json!({"ref": pull.base, "sha": OID, "repo": repository(self.repo)});
        Some(json)
    }

    fn labels_json(&self) -> Value {
        self.labels
            .iter()
            .map(|name| json!({"name": name, "node_id": self.repo.node("Label", name)}))
            .collect()
    }

    fn comment_json(&self, comment: &Comment) -> Value {
        json!({
            "id": comment.id, "body": comment.body, "user": account(&comment.author), "created_at": WHEN,
            "html_url": format!("{}/issues/{}#issuecomment-{}", self.repo.url(), self.number, comment.id),
        })
    }

    fn fits(&self, request: &Request) -> bool {
        let state = request.query("state").unwrap_or("open".into());
        let labels = request.query("labels").unwrap_or_default();
        let has = |wanted: &str| self.labels.iter().any(|label| label.eq_ignore_ascii_case(wanted));
        (state == "all" || state == self.state)
            && labels.split(',').all(|wanted| wanted.is_empty() || has(wanted))
            && request.query("since").is_none_or(|since| since.parse::<Timestamp>().unwrap() <= self.updated)
    }

    fn serve(&mut self, request: &Request, path: &[&str]) -> Option<Reply> {
        let body = request.json();
        if request.method != "GET" {
            self.updated = Timestamp::now();
        }
        match (request.method.as_str(), path) {
            ("GET", [] | ["labels"]) => {}
            ("PATCH", []) => self.edit(&body),
            ("PUT", ["labels"]) => self.labels = label_names(&body),
            ("POST", ["labels"]) => {
                let added = label_names(&body);
                self.labels.retain(|label| !added.contains(label));
                self.labels.extend(added);
            }
            ("DELETE", ["labels"]) => self.labels.clear(),
            ("DELETE", ["labels", name]) => self.labels.retain(|label| !label.eq_ignore_ascii_case(name)),
            ("GET", ["comments"]) => {
                return Some(page(
                    request,
                    self.repo,
                    self.comments.iter().map(|it| self.comment_json(it)).collect(),
                ));
            }
            ("POST", ["comments"]) => {
                let id = self.number * 1000 + self.comments.len() as u64;
                let comment = Comment { id, author: "agent".into(), body: text(&body["body"]).into() };
                self.comments.push(comment.clone());
                return Some(Reply::of_json(201, self.comment_json(&comment)));
            }
            _ => return None,
        }
        Some(Reply::of_json(200, if path.is_empty() { self.to_json() } else { self.labels_json() }))
    }
}

impl World {
    pub fn issue(&mut self, repo: Repo, number: u64) -> Option<&mut Issue> {
        self.issues.iter_mut().find(|issue| issue.repo == repo && issue.number == number)
    }

    pub(super) fn open_issue(&mut self, repo: Repo, fields: &Value) -> &mut Issue {
        let last = self.issues.iter().filter(|issue| issue.repo == repo).map(|issue| issue.number).max();
        let mut issue = Issue::new(repo, last.unwrap_or(0) + 1, &[], None);
        issue.edit(fields);
        self.issues.push(issue);
        self.issues.last_mut().unwrap()
    }
}

/// Nothing, for a path that is not modelled here.
pub fn serve(world: &mut World, repo: Repo, request: &Request, path: &[&str]) -> Option<Reply> {
    let body = request.json();
    let listed = || world.issues.iter().rev().filter(|issue| issue.repo == repo && issue.fits(request));
    match (request.method.as_str(), path) {
        ("GET", ["issues"]) => Some(page(request, repo, listed().map(Issue::to_json).collect())),
        ("GET", ["pulls"]) => Some(page(request, repo, listed().filter_map(Issue::pull_json).collect())),
        ("POST", ["issues"]) => Some(Reply::of_json(201, world.open_issue(repo, &body).to_json())),
        ("POST", ["pulls"]) => {
            let (head, base) = (text(&body["head"]).into(), text(&body["base"]).into());
            let issue = world.open_issue(repo, &body);
            issue.pull = Some(Pull { head_repo: repo, head, base, merged: false });
            Some(Reply::of_json(201, issue.pull_json()?))
        }
        ("PATCH", ["issues", "comments", id]) => {
            let issue = world.issue(repo, id.parse::<u64>().ok()? / 1000)?;
            let comment = issue.comments.iter_mut().find(|comment| comment.id.to_string() == *id)?;
            comment.body = text(&body["body"]).into();
            let comment = comment.clone();
            Some(Reply::of_json(200, issue.comment_json(&comment)))
        }
        (method, [kind @ ("issues" | "pulls"), number, rest @ ..]) => {
            let Some(issue) = world.issue(repo, number.parse().ok()?) else {
                return Some(Reply::error(404, "Not Found"));
            };
            match (method, *kind, rest) {
                (_, "issues", _) => issue.serve(request, rest),
                ("GET", _, []) => Some(Reply::of_json(200, issue.pull_json()?)),
                ("PUT", _, ["merge"]) => {
                    issue.pull.as_mut()?.merged = true;
                    issue.edit(&json!({"state": "closed"}));
                    Some(Reply::of_json(200, json!({"merged": true, "sha": OID})))
                }
                _ => None,
            }
        }
        _ => None,
    }
}

/// From any of the forms that GitHub takes.
fn label_names(body: &Value) -> Vec<String> {
    let labels = items(body.get("labels").unwrap_or(body));
    labels.iter().map(|label| text(label.get("name").unwrap_or(label)).into()).collect()
}

/// As on GitHub, the link to the next page names the repository by its number.
fn page(request: &Request, repo: Repo, all: Vec<Value>) -> Reply {
    let number = |name, default| request.query(name).and_then(|value| value.parse().ok()).unwrap_or(default);
    let (size, page): (usize, usize) = (number("per_page", 30).clamp(1, 100), number("page", 1).max(1));
    let reply = Reply::of_json(200, all.iter().skip((page - 1) * size).take(size).cloned().collect());
    if all.len() <= page * size {
        return reply;
    }
    let path = request.path().replace(&format!("/repos/{repo}"), &format!("/repositories/{}", repo.id));
    let query = request.target.split_once('?').map_or("", |(_, query)| query);
    let kept: String = query
        .split_terminator('&')
        .filter(|pair| !pair.starts_with("page="))
        .flat_map(|pair| [pair, "&"])
        .collect();
    reply.with_header(
        "link",
        &format!("<https://{}{path}?{kept}page={}>; rel=\"next\"", request.host, page + 1),
    )
}
