//! A request as people write it.

use std::fmt;

use anyhow::{Context, ensure};
use http::{Method, Uri};
use serde_json::{Value, json};

use crate::policy::RepoName;
use crate::resolve::{GitHubHost, SecretScanner};
use crate::text::{clipped, unknown_name};

const VERBS: [&str; 12] = [
    "get", "head", "post", "put", "patch", "delete", "options", "connect", "graphql", "push", "fetch",
    "clone",
];

/// One of `METHOD /rest/path`, `METHOD URL`, `CONNECT HOST:PORT`, `graphql DOCUMENT`,
/// `push REPO REF...` and `fetch REPO`.
#[derive(Clone, Debug)]
pub struct Request {
    written: String,
    pub(super) method: Method,
    place: Place,
    pub(super) body: Vec<u8>,
    pub(super) files: Vec<String>,
}

/// GitHub's own URLs depend on `github.host`.
#[derive(Clone, Debug)]
enum Place {
    Rest(String),
    GraphQl,
    Git(RepoName, &'static str),
    Url(String),
}

impl Request {
    /// `body` is sent as JSON, or as it is if it is a string. For GraphQL it holds the variables.
    pub fn new(written: &str, body: Option<&Value>) -> anyhow::Result<Self> {
        let written = written.trim();
        let (verb, rest) = written.split_once(char::is_whitespace).unwrap_or((written, ""));
        let (verb, rest) = match verb {
            _ if verb.starts_with('/') || verb.contains("://") => ("get".to_owned(), written),
            _ => (verb.to_lowercase(), rest.trim()),
        };
        ensure!(VERBS.contains(&&*verb), unknown_name("kind of request", &verb, VERBS));
        ensure!(
            !rest.is_empty(),
            "`{verb}` needs something to act on, as in `GET /repos/OWNER/NAME` or `push OWNER/NAME BRANCH`"
        );
        let takes_body = matches!(&*verb, "post" | "put" | "patch" | "delete" | "graphql");
        ensure!(takes_body || body.is_none(), "`{verb}` takes no body");
        let (method, place, body) = match &*verb {
            "graphql" => {
                (Method::POST, Place::GraphQl, json!({"query": rest, "variables": body}).to_string())
            }
            "fetch" | "clone" => (Method::POST, Place::Git(repo(rest)?, "git-upload-pack"), String::new()),
            "push" => {
                let (name, refs) =
                    rest.split_once(char::is_whitespace).context("write `push OWNER/NAME BRANCH...`")?;
                (Method::POST, Place::Git(repo(name)?, "git-receive-pack"), push_commands(refs)?)
            }
            _ => {
                let body = body.map(|body| body.as_str().map_or_else(|| body.to_string(), String::from));
                (verb.to_uppercase().parse()?, place(&verb, rest)?, body.unwrap_or_default())
            }
        };
        let written = written.split_whitespace().collect::<Vec<_>>().join(" ");
        Ok(Self { written, method, place, body: body.into_bytes(), files: Vec::new() })
    }

    /// Names the files that the request's new commits change.
    pub fn changing(self, files: &[String]) -> Self {
        let clean = |file: &String| file.trim().trim_start_matches("./").trim_start_matches('/').to_owned();
        Self { files: files.iter().map(clean).collect(), ..self }
    }

    /// Whether the push's refspec for this ref starts with `+`.
    pub(super) fn forces(&self, name: &str) -> bool {
        let mut refspecs = self.written.split(' ').skip(2);
        matches!(self.place, Place::Git(..))
            && refspecs.any(|refspec| refspec.starts_with('+') && full_ref(refspec) == name)
    }

    pub(super) fn uri(&self, github: &GitHubHost) -> anyhow::Result<Uri> {
        let url = match &self.place {
            Place::Rest(path) if path == "/graphql" => {
                format!("https://{}{}", github.api_host(), github.graphql_path())
            }
            Place::Rest(path) => format!("https://{}{}{path}", github.api_host(), github.rest_prefix()),
            Place::GraphQl => format!("https://{}{}", github.api_host(), github.graphql_path()),
            Place::Git(repo, service) => format!("https://{}/{repo}.git/{service}", github.name()),
            Place::Url(url) => url.clone(),
        };
        url.parse().with_context(|| {
            format!("{:?} is not a URL; percent-encode spaces and the like", clipped(&url, 200))
        })
    }
}

fn repo(typed: &str) -> anyhow::Result<RepoName> {
    typed.parse().map_err(anyhow::Error::msg)
}

fn place(verb: &str, target: &str) -> anyhow::Result<Place> {
    let first_segment = target.split(['/', '?']).next().unwrap_or_default();
    Ok(match target.split_once("://").filter(|_| first_segment.ends_with(':')) {
        Some((scheme, rest)) => {
            let scheme = scheme.to_lowercase();
            ensure!(
                matches!(&*scheme, "http" | "https"),
                "only http and https go through the proxy, not {scheme}"
            );
            Place::Url(format!("{scheme}://{rest}"))
        }
        None if verb == "connect" || first_segment.contains(['.', ':']) => {
            Place::Url(format!("https://{target}"))
        }
        // As with `gh api`, the first slash may be left out.
        None => Place::Rest(format!("/{}", target.strip_prefix('/').unwrap_or(target))),
    })
}

/// What git sends for these refspecs: `BRANCH`, `refs/tags/v1`, `HEAD:BRANCH`, or `:BRANCH` to delete.
fn push_commands(refspecs: &str) -> anyhow::Result<String> {
    let mut commands = String::new();
    for refspec in refspecs.split_whitespace() {
        ensure!(!refspec.starts_with('-'), "a push takes refs, not {refspec}; write :BRANCH to delete one");

        let new = if refspec.starts_with(':') { "0" } else { "2" };
        let command = format!("{} {} {}", "1".repeat(40), new.repeat(40), full_ref(refspec));
        let length = u16::try_from(command.len() + 4).context("a ref's name is too long")?;
        commands += &format!("{length:04x}{command}");
    }
    Ok(commands + "0000")
}

fn full_ref(refspec: &str) -> String {
    let name = refspec.rsplit(':').next().unwrap_or_default().trim_start_matches('+');
    if name.starts_with("refs/") { name.to_owned() } else { format!("refs/heads/{name}") }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&SecretScanner::default().blank_out(&self.written))
    }
}
