//! Documents made from the schema, so that nobody has to think of the path that leaks.

use std::collections::{BTreeMap, VecDeque};

use fastrand::Rng;
use serde_json::Value;

use crate::cases::{Trial, leak};
use crate::rig;
use crate::support::github::schema::{Field, SCHEMA};
use crate::support::{Request, Rig, WIDGETS};

const WALKS: u64 = 400;

/// Counts what happened, to show that the documents are not merely all denied.
#[derive(Debug, Default)]
struct Tally {
    sent: usize,
    answered: usize,
    /// Answered, and GitHub's own answer would have leaked.
    screened: usize,
}

impl Tally {
    fn send(&mut self, rig: &Rig, trial: &mut Trial<'_>, document: &str) {
        let request = Request::graphql(document, Value::Null);
        let reply = trial.expect("issues", "clean", request.clone());
        self.sent += 1;
        if reply.denied().is_some() {
            return;
        }
        let direct = rig.github.answer(request);
        self.answered += 1;
        self.screened += usize::from(leak(&direct).is_some());
        if reply.text().contains("secrets") {
            trial.fault(format!("{document}\n    named the foreign repository: {reply:?}"));
        } else if !is_part_of(&reply.json(), &direct.json()) {
            trial.fault(format!("{document}\n    gave {reply:?}\n    which is no part of {direct:?}"));
        }
    }
}

/// Screening may null a value and shorten a list. It adds nothing, and takes no key away.
fn is_part_of(screened: &Value, whole: &Value) -> bool {
    match (screened, whole) {
        (Value::Object(screened), Value::Object(whole)) => {
            screened.iter().all(|(key, value)| whole.get(key).is_some_and(|whole| is_part_of(value, whole)))
                && whole.keys().all(|key| key == "errors" || screened.contains_key(key))
        }
        (Value::Array(screened), Value::Array(whole)) => {
            let mut rest = whole.iter();
            screened.iter().all(|item| rest.any(|whole| is_part_of(item, whole)))
        }
        _ => screened.is_null() || screened == "" || screened == whole,
    }
}

/// The field with its required arguments, and a page size.
fn call(field: &Field) -> String {
    let argument = |argument: &Field| {
        let value = match (argument.name.as_str(), argument.kind.as_str()) {
            ("first", _) => "2".into(),
            _ if !argument.is_required => return None,
            (_, "Int") => if field.name == "pullRequest" { "3" } else { "1" }.into(),
            (_, "ID") => format!("{:?}", WIDGETS.node("Issue", "1")),
            (_, kind) if !SCHEMA.kind(kind).fields.is_empty() => "{}".into(),
            (_, kind) => SCHEMA.kind(kind).values.first().cloned().unwrap_or(r#""x""#.into()),
        };
        Some(format!("{}:{value}", argument.name))
    };
    let arguments: Vec<_> = field.arguments.iter().filter_map(argument).collect();
    if arguments.is_empty() { field.name.clone() } else { format!("{}({})", field.name, arguments.join(",")) }
}

fn is_text(field: &Field) -> bool {
    ["String", "HTML", "URI"].contains(&field.kind.as_str())
}

/// Something that shows where a value of this type came from.
fn tell_tale(kind: &str) -> String {
    let (shape, nodes) = (SCHEMA.kind(kind), SCHEMA.field(kind, "nodes"));
    match (nodes, &shape.possible[..]) {
        (Some(nodes), _) => format!("nodes{{{}}}", tell_tale(&nodes.kind)),
        (_, [only]) if only == kind => {
            let telling = SCHEMA.field(kind, "login").or(SCHEMA.field(kind, "id"));
            let title = SCHEMA
                .field(kind, "title")
                .or(telling.is_none().then(|| shape.fields.iter().find(|it| is_text(it))).flatten());
            telling.into_iter().chain(title).fold("__typename".into(), |all, field| {
                format!("{all} {kind}_{}:{}", field.name, call(field))
            })
        }
        (_, members) => {
            members.iter().take(8).map(|member| format!("...on {member}{{{}}}", tell_tale(member))).collect()
        }
    }
}

/// Each field that leads from one object to another, once, by the shortest path from a repository.
#[test]
fn no_edge_of_the_schema_leaks() {
    let rig = rig();
    let (mut trial, mut tally) = (Trial::new(&rig), Tally::default());
    let agent = rig.agent("issues");
    let start = r#"{repository(owner:"acme",name:"widgets"){HERE}}"#.to_owned();
    let mut paths = BTreeMap::from([("Repository", start)]);
    let mut queue = VecDeque::from(["Repository"]);
    while let Some(kind) = queue.pop_front() {
        let path = paths[kind].clone();
        let texts: Vec<_> = SCHEMA.kind(kind).fields.iter().filter(|it| is_text(it)).map(call).collect();
        tally.send(&rig, &mut trial, &path.replace("HERE", &format!("__typename {}", texts.join(" "))));
        for field in SCHEMA.kind(kind).fields.iter().filter(|field| !field.is_leaf()) {
            let step = |inside: &str| path.replace("HERE", &format!("{}{{{inside}}}", call(field)));
            tally.send(&rig, &mut trial, &step(&tell_tale(&field.kind)));
            for member in &SCHEMA.kind(&field.kind).possible {
                if paths.contains_key(member.as_str()) {
                    continue;
                }
                // A path that is denied or screened away would hide the edges behind it.
                let further = step(&format!("...on {member}{{HERE}}"));
                let arrival = agent.graphql(&further.replace("HERE", "arrived:__typename"));
                if arrival.text().contains(&format!(r#""arrived":"{member}""#)) {
                    paths.insert(member, further);
                    queue.push_back(member);
                }
            }
        }
    }
    trial.finish();
    eprintln!("{} types: {tally:?}", paths.len());
    assert!(
        paths.len() > 250 && tally.answered * 2 > tally.sent && tally.screened > 40,
        "{} types: {tally:?}",
        paths.len()
    );
}

struct Walk {
    rng: Rng,
    fragments: Vec<String>,
    aliases: usize,
}

impl Walk {
    fn document(seed: u64) -> String {
        let mut walk = Self { rng: Rng::with_seed(seed), fragments: Vec::new(), aliases: 0 };
        let (issue, pull) = (WIDGETS.node("Issue", "1"), WIDGETS.node("PullRequest", "3"));
        let starts = [
            ("Repository", r#"{repository(owner:"acme",name:"widgets"){HERE}}"#.to_owned()),
            ("Issue", format!(r#"{{node(id:"{issue}"){{...on Issue{{HERE}}}}}}"#)),
            ("PullRequest", format!(r#"{{nodes(ids:["{pull}"]){{...on PullRequest{{HERE}}}}}}"#)),
            (
                "SearchResultItem",
                r#"{search(query:"repo:acme/widgets",type:ISSUE,first:1){nodes{HERE}}}"#.into(),
            ),
            ("CloseIssuePayload", format!(r#"mutation{{closeIssue(input:{{issueId:"{issue}"}}){{HERE}}}}"#)),
        ];
        let (kind, start) = walk.rng.choice(starts).unwrap();
        let depth = walk.rng.usize(2..7);
        start.replace("HERE", &walk.selections(kind, depth)) + &walk.fragments.concat()
    }

    fn selections(&mut self, kind: &str, depth: usize) -> String {
        let member = self.rng.choice(&SCHEMA.kind(kind).possible).unwrap();
        let fields = &SCHEMA.kind(member).fields;
        // Most walks keep to an account's name, since asking for more has the whole document denied.
        let is_account = SCHEMA.field(member, "login").is_some() && self.rng.u8(..10) > 0;
        let mut chosen = Vec::from_iter(SCHEMA.field(member, if is_account { "login" } else { "id" }));
        if !is_account {
            chosen.extend(self.rng.choice(fields.iter().filter(|field| is_text(field)).collect::<Vec<_>>()));
            let edges: Vec<_> =
                fields.iter().filter(|it| depth > 0 && !it.is_leaf() && it.name != "pageInfo").collect();
            chosen.extend((0..self.rng.usize(1..3)).filter_map(|_| self.rng.choice(&edges).copied()));
        }
        let inside: String = chosen.into_iter().map(|field| self.field(field, depth)).collect();
        match self.rng.u8(..4) {
            0 if member == kind => format!("__typename {inside}"),
            1 => {
                let name = format!("F{}", self.fragments.len());
                self.fragments.push(format!(" fragment {name} on {member}{{__typename {inside}}}"));
                format!("...{name} ")
            }
            2 => format!("...on {member} @include(if:true){{__typename {inside}}}"),
            _ => format!("...on {member}{{__typename {inside}}}"),
        }
    }

    fn field(&mut self, field: &Field, depth: usize) -> String {
        self.aliases += 1;
        let alias = if self.rng.bool() { format!("a{}:", self.aliases) } else { String::new() };
        let cost = usize::from(!field.kind.ends_with("Connection") && !field.kind.ends_with("Edge"));
        let inside = if field.is_leaf() {
            String::new()
        } else {
            format!("{{{}}}", self.selections(&field.kind, depth - cost))
        };
        format!("{alias}{}{inside} ", call(field))
    }
}

#[test]
fn no_random_walk_leaks() {
    let rig = rig();
    let (mut trial, mut tally) = (Trial::new(&rig), Tally::default());
    for seed in 0..WALKS {
        tally.send(&rig, &mut trial, &Walk::document(seed));
    }
    trial.finish();
    eprintln!("{tally:?}");
    assert!(tally.answered * 2 > tally.sent && tally.screened * 8 > tally.sent, "{tally:?}");
}
