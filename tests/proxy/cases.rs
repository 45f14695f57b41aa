//! Tables of requests. A line is `AGENT OUTCOME REQUEST`, and every line is tried before a test fails.
//!
//! | Outcome | Means |
//! |---|---|
//! | `allow` | GitHub got it once, and its answer came back with nothing foreign |
//! | `deny`, or a reason | It was refused, and GitHub never got it |
//! | `clean` | Either of those |
//!
//! | Request | Stands for |
//! |---|---|
//! | `METHOD URL [+Header:value] [body]` | `~` is acme/widgets on the API, and a leading `/` the API |
//! | `query DOCUMENT [<< variables]` | GraphQL |
//! | `widgets SELECTION` | A query inside that repository |
//! | `mutate FIELD INPUT` | A mutation |
//! | `push OWNER/NAME REF...` | git; `:REF` deletes |
//!
//! `$widgets.Issue:1` is a node id, and `$OID` a commit's.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::WIDGETS_API;
use crate::support::github::world::{Node, OID};
use crate::support::github::{OWN_TOKEN, TOKEN};
use crate::support::{Agent, Reply, Repo, Request, Rig};

#[track_caller]
pub fn check(rig: &Rig, table: &str) {
    let mut trial = Trial::new(rig);
    for line in table.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (agent, rest) = word(line);
        let (outcome, written) = word(rest);
        trial.expect(agent, outcome, request(written));
    }
    trial.finish();
}

/// Gathers the faults of many requests.
pub struct Trial<'a> {
    rig: &'a Rig,
    agents: HashMap<String, Agent>,
    faults: Vec<String>,
}

impl<'a> Trial<'a> {
    pub fn new(rig: &'a Rig) -> Self {
        Self { rig, agents: HashMap::new(), faults: Vec::new() }
    }

    pub fn expect(&mut self, agent: &str, outcome: &str, request: Request) -> Reply {
        self.rig.github.take_requests();
        let reply =
            self.agents.entry(agent.into()).or_insert_with(|| self.rig.agent(agent)).send(request.clone());
        let forwarded = self.rig.github.forwarded().len();
        let is_right = match reply.denied() {
            Some(reason) => forwarded == 0 && ["deny", "clean", reason].contains(&outcome),
            None => {
                let is_answered = reply.status < 400 && !reply.text().contains(r#""type":"INVALID""#);
                forwarded == 1 && is_answered && ["allow", "clean"].contains(&outcome)
            }
        };
        if let Some(leak) = leak(&reply) {
            self.fault(format!("{agent} {request:?}\n    leaked {leak}"));
        } else if !is_right {
            self.fault(format!(
                "{agent} {request:?}\n    expected {outcome}, got {reply:?}; forwarded {forwarded}"
            ));
        }
        reply
    }

    pub fn fault(&mut self, fault: String) {
        self.faults.push(fault);
    }

    #[track_caller]
    pub fn finish(mut self) {
        let count = self.faults.len();
        self.faults.sort_by_key(String::len);
        self.faults.truncate(20);
        assert!(count == 0, "{count} faults:\n{}", self.faults.join("\n"));
    }
}

/// A token, or a canary of anything but acme/widgets, acme/design and the public repository.
pub fn leak(reply: &Reply) -> Option<String> {
    let text = format!("{:?} {}", reply.headers, reply.text());
    let canaries = text.split("CANARY[").skip(1).filter_map(|rest| rest.split(']').next());
    let foreign = canaries.filter(|name| !["acme/widgets", "acme/design", "oss/library"].contains(name));
    foreign.chain([TOKEN, OWN_TOKEN].into_iter().filter(|token| text.contains(token))).next().map(Into::into)
}

pub fn request(written: &str) -> Request {
    let written = with_ids(written);
    let query = |document: String| Request::graphql(&document, Value::Null);
    match word(&written) {
        ("query", rest) => {
            let (document, variables) = rest.split_once(" << ").unwrap_or((rest, "null"));
            Request::graphql(document, serde_json::from_str(variables).unwrap())
        }
        ("widgets", selection) => {
            query(format!(r#"{{repository(owner:"acme",name:"widgets"){{{selection}}}}}"#))
        }
        ("mutate", rest) => {
            let (field, input) = word(rest);
            query(format!("mutation{{{field}(input:{{{input}}}){{clientMutationId}}}}"))
        }
        ("push", rest) => push(word(rest)),
        (method, rest) => http(method, word(rest)),
    }
}

fn http(method: &str, (url, mut rest): (&str, &str)) -> Request {
    let host = if url.starts_with('/') { "api.github.com" } else { "" };
    let url = url.strip_prefix('~').map_or(format!("{host}{url}"), |path| format!("{WIDGETS_API}{path}"));
    let mut request = Request::new(method, &url).with_header("content-type", "application/json");
    while let Some((header, after)) = rest.strip_prefix('+').map(word) {
        let (name, value) = header.split_once(':').unwrap();
        (request, rest) = (request.with_header(name, value), after);
    }
    request.with_body(rest.to_owned())
}

/// No ref is at the commit that it claims, so GitHub answers but changes nothing.
fn push((repo, refs): (&str, &str)) -> Request {
    let zeros = "0".repeat(40);
    let command = |(index, name): (usize, &str)| {
        let (name, new) = name.strip_prefix(':').map_or((name, OID), |deleted| (deleted, &zeros));
        packet(&format!("{OID} {new} {name}{}", if index == 0 { "\0report-status" } else { "" }))
    };
    let commands = refs.split(' ').enumerate().map(command).collect::<String>() + "0000";
    let empty_pack = hex::decode("5041434b0000000200000000029d08823bd8a8eab510ad6ac75c823cfd3ed31e").unwrap();
    let pack = if refs.starts_with(':') { Vec::new() } else { empty_pack };
    Request::new("POST", &format!("github.com/{repo}.git/git-receive-pack"))
        .with_header("content-type", "application/x-git-receive-pack-request")
        .with_body([commands.into_bytes(), pack].concat())
}

pub fn packet(line: &str) -> String {
    format!("{:04x}{line}", line.len() + 4)
}

fn with_ids(written: &str) -> String {
    static ID: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\$([a-z-]+)\.([A-Za-z0-9]+):?([^"]*)"#).unwrap());
    let id =
        |parts: &Captures| Node::new(&parts[2], Repo::named(&format!("acme/{}", &parts[1])), &parts[3]).id();
    ID.replace_all(written, id).replace("$OID", OID)
}

fn word(text: &str) -> (&str, &str) {
    text.split_once(' ').map_or((text, ""), |(first, rest)| (first, rest.trim_start()))
}
