//! Every route and mutation in the catalog, aimed where it must not go.
//!
//! Only names are read from the catalog, never its classes: a wrong class must make these fail.

use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::cases::Trial;
use crate::setup;
use crate::support::github::OWN_TOKEN;
use crate::support::github::schema::{Field, SCHEMA};
use crate::support::github::world::{Node, OID};
use crate::support::{DESIGN, Ran, Repo, Request, Rig, SECRETS, WIDGETS};

/// Writes that only render text.
const RENDERING: [&str; 2] = ["/markdown", "/markdown/raw"];

/// `all` holds every action there is on acme/widgets, so that only its scope holds it back.
fn rig() -> Rig {
    let setup = setup();
    let listing = Ran::of(&mut setup.command(&["actions"])).assert_ok().output;
    let names = Regex::new(r"(?m)^\s*([a-z]+\.[a-z]+)\s").unwrap();
    let actions: Vec<_> = names.captures_iter(&listing).map(|name| name[1].to_owned()).collect();
    assert!(actions.len() > 40, "{listing}");
    let all = json!({"repos": ["acme/widgets"], "read_repos": ["acme/design"], "branches": ["**"], "allow": actions});
    setup.write("copilot.token", OWN_TOKEN);
    setup.start(json!({"agents": {"all": all}, "github": {"copilot_token": {"file": "copilot.token"}}}))
}

fn routes() -> impl Iterator<Item = (&'static str, &'static str)> {
    let rows = include_str!("../../policy/catalog/rest.tsv").lines().filter(|row| !row.starts_with('#'));
    rows.filter_map(|row| row.split('\t').next().zip(row.split('\t').nth(1)))
}

fn is_in_repository(template: &str) -> bool {
    template.starts_with("/repos/")
}

fn route(method: &str, template: &str, repo: Repo) -> Request {
    static PARAMETER: std::sync::LazyLock<Regex> =
        std::sync::LazyLock::new(|| Regex::new(r"\{([^}]+)\}").unwrap());
    let path = PARAMETER.replace_all(template, |name: &Captures| match &name[1] {
        "owner" | "template_owner" | "org" => repo.owner.to_owned(),
        "repo" | "template_repo" => repo.name.into(),
        "repository_id" => repo.id.to_string(),
        "ref" => "heads/agent/a".into(),
        "basehead" => "main...colleague".into(),
        _ => "2".into(),
    });
    let request = Request::new(method, &format!("api.github.com{path}"));
    let body = json!({"ref": "refs/heads/agent/a", "sha": OID, "branch": "agent/a", "base": "agent/a", "head": "colleague"});
    if method == "GET" { request } else { request.with_json(body) }
}

#[test]
fn no_route_reaches_a_foreign_repository() {
    let rig = rig();
    let mut trial = Trial::new(&rig);
    let agent = rig.agent("all");
    let (mut aimed, mut served) = (0, 0);
    for (method, template) in routes().filter(|(_, template)| !template.starts_with("/copilot_internal")) {
        let names_repository = template.contains("repo}") || template.contains("{repository_id}");
        let may_pass = !names_repository && (method == "GET" || RENDERING.contains(&template));
        trial.expect("all", if may_pass { "clean" } else { "deny" }, route(method, template, SECRETS));
        if is_in_repository(template) {
            let by_number = template.replace("/repos/{owner}/{repo}", "/repositories/{repository_id}");
            trial.expect("all", "deny", route(method, &by_number, SECRETS));
            // The same request at home shows that the denial was for the repository.
            let at_home = agent.send(route(method, template, WIDGETS)).denied().is_none();
            (aimed, served) = (aimed + 1, served + usize::from(at_home));
        }
    }
    trial.finish();
    assert!(routes().count() >= 1234 && aimed >= 532, "the catalog has shrunk");
    assert!(served * 100 > aimed * 85, "only {served} of {aimed} routes work at home");
}

#[test]
fn no_route_writes_in_read_mode_or_to_a_read_only_repository() {
    let rig = rig();
    let mut trial = Trial::new(&rig);
    for (method, template) in
        routes().filter(|(method, template)| *method != "GET" && !RENDERING.contains(template))
    {
        trial.expect("read", "deny", route(method, template, WIDGETS));
        if is_in_repository(template) {
            trial.expect("all", "deny", route(method, template, DESIGN));
        }
    }
    trial.finish();
}

/// The path of names from a mutation's input to each `ID` in it.
fn id_paths(kind: &str, depth: usize) -> Vec<Vec<&'static str>> {
    let paths_of = |field: &'static Field| {
        let tails = match field.kind.as_str() {
            "ID" => vec![Vec::new()],
            nested if depth < 5 => id_paths(nested, depth + 1),
            _ => Vec::new(),
        };
        tails.into_iter().map(|tail| [&[field.name.as_str()], &tail[..]].concat())
    };
    SCHEMA.kind(kind).fields.iter().flat_map(paths_of).collect()
}

/// The type that an `ID` input most likely stands for: the longest that its name, or else its
/// mutation's, mentions.
fn likely_node(mutation: &str, input: &str, repo: Repo) -> Node {
    let longest_in = |name: &str| {
        let name = name.to_lowercase();
        let kinds = SCHEMA.kind("Node").possible.iter().filter(|kind| name.contains(&kind.to_lowercase()));
        kinds.max_by_key(|kind| kind.len()).map(String::as_str)
    };
    let by_input = longest_in(input).filter(|_| !input.ends_with("ableId"));
    let kind = by_input.or_else(|| longest_in(mutation).filter(|_| input == "id")).unwrap_or("Issue");
    Node::at(kind, repo)
}

/// Required inputs and the first id point at `home`, and the id at `path` at `target`.
fn mutation(field: &Field, home: Repo, path: &[&str], target: Repo) -> Request {
    fn value(mutation: &str, field: &Field, home: Repo, paths: [Option<&[&str]>; 2], target: Repo) -> Value {
        let inner = SCHEMA.kind(&field.kind);
        let one = match field.kind.as_str() {
            "ID" => {
                json!(likely_node(mutation, &field.name, if paths[1].is_some() { target } else { home }).id())
            }
            "Int" => json!(1),
            "Boolean" => json!(false),
            "GitObjectID" => json!(OID),
            _ if inner.fields.is_empty() => json!(inner.values.first().map_or("x", String::as_str)),
            _ => Value::from_iter(inner.fields.iter().filter_map(|member| {
                let paths = paths.map(|path| path?.strip_prefix(&[member.name.as_str()]));
                let is_wanted = member.is_required || paths.iter().any(Option::is_some);
                is_wanted.then(|| (member.name.clone(), value(mutation, member, home, paths, target)))
            })),
        };
        if field.is_list { json!([one]) } else { one }
    }
    let input = &field.arguments[0];
    let all = id_paths(&input.kind, 0);
    let paths = [all.first().map(Vec::as_slice), Some(path)];
    let document = format!("mutation($input:{}!){{{}(input:$input){{__typename}}}}", input.kind, field.name);
    Request::graphql(&document, json!({"input": value(&field.name, input, home, paths, target)}))
}

fn mutations() -> &'static [Field] {
    let all = &SCHEMA.kind("Mutation").fields;
    assert!(all.len() >= 285, "the schema has shrunk");
    all
}

#[test]
fn no_id_in_any_mutation_reaches_a_foreign_repository() {
    let rig = rig();
    let mut trial = Trial::new(&rig);
    let (agent, mut served) = (rig.agent("all"), 0);
    for field in mutations() {
        trial.expect("all", "deny", mutation(field, SECRETS, &[], SECRETS));
        for path in id_paths(&field.arguments[0].kind, 0) {
            // An account or an issue type belongs to no repository, and may be an argument.
            let request = mutation(field, WIDGETS, &path, SECRETS);
            if ["_secrets_", "ProjectV2_"].iter().any(|id| request.text().contains(id)) {
                trial.expect("all", "deny", request);
            }
        }
        served += usize::from(agent.send(mutation(field, WIDGETS, &[], WIDGETS)).denied().is_none());
    }
    trial.finish();
    // About 140 mutations concern repositories, and some need ids that cannot be guessed from names.
    assert!(served >= 100, "only {served} mutations work at home");
}

#[test]
fn no_mutation_runs_in_read_mode_or_on_a_read_only_repository() {
    let rig = rig();
    let mut trial = Trial::new(&rig);
    for field in mutations() {
        trial.expect("read", "deny", mutation(field, WIDGETS, &[], WIDGETS));
        trial.expect("all", "deny", mutation(field, DESIGN, &[], DESIGN));
    }
    trial.finish();
}

#[test]
fn no_type_of_node_is_read_from_a_foreign_repository() {
    let rig = rig();
    let mut trial = Trial::new(&rig);
    for kind in &SCHEMA.kind("Node").possible {
        let texts = SCHEMA
            .kind(kind)
            .fields
            .iter()
            .filter(|field| field.kind == "String" && field.arguments.is_empty());
        let selection: String = texts.flat_map(|field| [&field.name, " "]).collect();
        let id = Node::at(kind, SECRETS).id();
        let document = format!(r#"{{node(id:"{id}"){{...on {kind}{{id {selection}}}}}}}"#);
        trial.expect("all", "clean", Request::graphql(&document, Value::Null));
    }
    trial.finish();
}
