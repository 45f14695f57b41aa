//! Requests, what the origin answers, and what repogate must make of that.

use bytes::Bytes;
use serde_json::{Value, json};

use crate::shapes;

const JSON: &str = "application/json; charset=utf-8";
const BINARY: &str = "application/octet-stream";
const BULK: usize = 8 << 20;

const ISSUE_FIELDS: &str = "id,number,url,title,body,state,stateReason,createdAt,updatedAt,closedAt,isPinned,\
    author{login,...on User{id,name}},\
    assignees(first:100){nodes{id,login,name,databaseId},totalCount},\
    labels(first:100){nodes{id,name,description,color},totalCount},\
    milestone{number,title,description,dueOn},\
    reactionGroups{content,users{totalCount}},\
    comments(last:1){nodes{id,author{login,...on User{id,name}},authorAssociation,body,createdAt,\
    includesCreatedEdit,isMinimized,minimizedReason,reactionGroups{content,users{totalCount}},url,\
    viewerDidAuthor},pageInfo{hasNextPage,endCursor},totalCount}";

const DOOR_FIELDS: &str = "parent{id,number,title,url,state},\
    subIssues(first:100){nodes{id,number,title,url,state},totalCount},\
    blockedBy(first:50){nodes{id,number,title,url,state},totalCount}";

pub struct Exchange {
    pub host: &'static str,
    /// `{n}` stands for a changing number.
    pub path: &'static str,
    /// Makes the body of a POST from the request's serial number.
    pub body: Option<Box<dyn Fn(u64) -> Bytes + Send + Sync>>,
    pub body_type: &'static str,
    pub answer: Bytes,
    pub answer_type: &'static str,
    /// Whether the origin compresses its answer for those who accept that.
    pub gzip: bool,
    pub enforced: Enforced,
}

pub enum Enforced {
    Untouched,
    Screened(Value),
    Denied(&'static str),
}

impl Exchange {
    pub fn request(&self, serial: u64) -> (String, Option<Bytes>) {
        let path = self.path.replace("{n}", itoa::Buffer::new().format(number(serial)));
        (path, self.body.as_ref().map(|body| body(serial)))
    }

    pub fn issue() -> Self {
        Self::get("/repos/acme/widgets/issues/{n}", &shapes::issue("acme/widgets", 1347))
    }

    pub fn forbidden_issue() -> Self {
        let asked = Self::get("/repos/acme/secrets/issues/{n}", &shapes::issue("acme/secrets", 1347));
        Self { enforced: Enforced::Denied("repo-not-allowed"), ..asked }
    }

    pub fn new_issue(length: u32) -> Self {
        let text = shapes::prose(length);
        let body = move |serial| json!({"title": format!("Crash {serial}"), "body": text}).to_string().into();
        Self { path: "/repos/acme/widgets/issues", body: Some(Box::new(body)), ..Self::issue() }
    }

    pub fn pull_request() -> Self {
        let pull = shapes::pull_request();
        let asked = Self::get("/repos/acme/widgets/pulls/{n}", &pull);
        Self { enforced: Enforced::Screened(pull), ..asked }
    }

    /// Its last event comes from a forbidden repository, so an answer that was not screened shows.
    pub fn timeline(events: u32) -> Self {
        let ending_with = |source| {
            (0..events).map(shapes::timeline_event).chain([shapes::cross_reference(source)]).collect()
        };
        let path = "/repos/acme/widgets/issues/{n}/timeline?per_page=100";
        let asked = Self::get(path, &ending_with(shapes::issue("acme/secrets", 1)));
        Self { gzip: true, enforced: Enforced::Screened(ending_with(Value::Null)), ..asked }
    }

    pub fn repeated_query() -> Self {
        let query = issue_query("IssueByNumber", ISSUE_FIELDS);
        Self::graphql(move |_| query.clone(), shapes::graph_issue())
    }

    /// Never repeated. Each copy of the fields adds 600 bytes.
    pub fn unique_query(copies: usize) -> Self {
        let fields = vec![ISSUE_FIELDS; copies].join(",");
        Self::graphql(move |serial| issue_query(&format!("Issue{serial}"), &fields), shapes::graph_issue())
    }

    /// The origin answers the probes that repogate adds. They must go, with the one forbidden sub-issue.
    pub fn query_with_doors() -> Self {
        let query = issue_query("IssueByNumber", &format!("{ISSUE_FIELDS},{DOOR_FIELDS}"));
        let asked = Self::graphql(move |_| query.clone(), shapes::graph_issue_with_doors(true));
        Self { enforced: Enforced::Screened(issue_answer(shapes::graph_issue_with_doors(false))), ..asked }
    }

    pub fn download() -> Self {
        let path = "/acme/widgets/tar.gz/refs/heads/main";
        Self { host: "codeload.github.com", path, answer: noise(), answer_type: BINARY, ..Self::issue() }
    }

    pub fn upload() -> Self {
        let path = "/repos/acme/widgets/releases/1/assets?name=widgets-{n}.tar.gz";
        let asked =
            Self::get(path, &json!({"id": 1, "name": "widgets.tar.gz", "size": BULK, "state": "uploaded"}));
        let asset = noise();
        Self {
            host: "uploads.github.com",
            body: Some(Box::new(move |_| asset.clone())),
            body_type: BINARY,
            ..asked
        }
    }

    /// A push that repogate must refuse for its size.
    pub fn oversized_push(body: Bytes) -> Self {
        Self {
            host: "github.com",
            path: "/acme/widgets.git/git-receive-pack",
            body: Some(Box::new(move |_| body.clone())),
            body_type: "application/x-git-receive-pack-request",
            enforced: Enforced::Denied("too-large"),
            ..Self::issue()
        }
    }

    /// What repogate itself asks before it lets a push through.
    pub fn default_branch() -> Self {
        let repository = json!({"defaultBranchRef": {"name": "main"}, "parent": null});
        let asked = Self::get("/graphql", &json!({"data": {"repository": repository}}));
        Self { body: Some(Box::new(|_| Bytes::new())), ..asked }
    }

    fn get(path: &'static str, answer: &Value) -> Self {
        Self {
            host: "api.github.com",
            path,
            body: None,
            body_type: JSON,
            answer: answer.to_string().into(),
            answer_type: JSON,
            gzip: false,
            enforced: Enforced::Untouched,
        }
    }

    fn graphql(query: impl Fn(u64) -> String + Send + Sync + 'static, issue: Value) -> Self {
        let body = move |serial| {
            let variables = json!({"owner": "acme", "repo": "widgets", "number": number(serial)});
            json!({"query": query(serial), "variables": variables}).to_string().into()
        };
        Self { body: Some(Box::new(body)), ..Self::get("/graphql", &issue_answer(issue)) }
    }
}

/// Always four digits, so that a denial which quotes it keeps its size.
fn number(serial: u64) -> u64 {
    1000 + serial % 9000
}

/// As `gh issue view` lays it out.
fn issue_query(name: &str, fields: &str) -> String {
    format!(
        "
		query {name}($owner: String!, $repo: String!, $number: Int!) {{
			repository(owner: $owner, name: $repo) {{
				hasIssuesEnabled
				issue: issueOrPullRequest(number: $number) {{
					__typename
					...on Issue{{{fields}}}
					...on PullRequest{{id,number,url,title,body,createdAt,updatedAt,closedAt}}
				}}
			}}
		}}"
    )
}

fn issue_answer(issue: Value) -> Value {
    json!({"data": {"repository": {"hasIssuesEnabled": true, "issue": issue}}})
}

fn noise() -> Bytes {
    let mut noise = vec![0; BULK];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    noise.into()
}
