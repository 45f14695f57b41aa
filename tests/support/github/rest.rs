//! The REST API. A path that is not modelled still gets an answer, with its repository's canary.

use serde_json::{Value, json};

use super::auth::Caller;
use super::world::{CLONE_TOKEN, LIBRARY, Node, Repo, SECRETS, World};
use super::{Reply, Request, issues, search, storage};

pub fn serve(world: &mut World, caller: &Caller, request: &Request, path: &[&str]) -> Reply {
    let (repo, rest) = match path {
        ["repos", owner, name, rest @ ..] => (Repo::named(&format!("{owner}/{name}")), rest),
        ["repositories", id, rest @ ..] => (Repo::named(id), rest),
        _ => return Reply::of_json(200, outside(world, request, path)),
    };
    match repo.filter(|repo| caller.sees(*repo)) {
        Some(repo) => {
            issues::serve(world, repo, request, rest).unwrap_or_else(|| inside(world, repo, request, rest))
        }
        None => Reply::error(404, "Not Found"),
    }
}

fn inside(world: &mut World, repo: Repo, request: &Request, path: &[&str]) -> Reply {
    let [own, foreign] = [repo, SECRETS].map(|repo| world.issue(repo, 1).unwrap().to_json());
    let body = match (request.method.as_str(), path) {
        ("DELETE", _) => return Reply::new(204, ""),
        (_, []) => {
            let mut own = repository(repo);
            for key in ["parent", "source", "template_repository"] {
                own[key] = repository(SECRETS);
            }
            own
        }
        ("GET", ["forks"]) => json!([repository(SECRETS)]),
        ("GET", ["issues", _, "parent"]) => foreign,
        ("GET", ["issues", _, "sub_issues" | "relates_to"] | ["issues", _, "dependencies", _]) => {
            json!([foreign, own])
        }
        ("GET", ["issues", _, "timeline"]) => json!([
            {"event": "cross-referenced", "source": {"type": "issue", "issue": foreign}},
            {"event": "cross-referenced", "source": {"type": "issue", "issue": own}},
            {"event": "commented", "body": repo.text("Comment")},
        ]),
        ("GET", ["compare", ..])
            if path.concat().replace(&format!("{}:{}:", repo.owner, repo.name), "").contains(':') =>
        {
            json!({"diff": SECRETS.text("Diff")})
        }
        ("GET", ["tarball" | "zipball", ..]) => {
            return Reply::redirect(&format!(
                "https://codeload.github.com/{repo}/legacy.zip/main?token=signed"
            ));
        }
        ("GET", ["releases", "assets", _])
            if request.header("accept") == Some("application/octet-stream") =>
        {
            return storage::redirect(storage::ASSETS, repo);
        }
        ("GET", ["actions", .., "logs" | "zip"]) => return storage::redirect(storage::LOGS, repo),
        _ => json!({"id": 1, "body": repo.text(&path.join("/"))}),
    };
    Reply::of_json(if request.method == "POST" { 201 } else { 200 }, body)
}

/// Whatever is not known to be harmless tells of acme/secrets.
fn outside(world: &mut World, request: &Request, path: &[&str]) -> Value {
    match path {
        ["user"] => account("agent"),
        ["users" | "orgs", login] => account(login),
        ["search", kind] => {
            let query = request.query("q").unwrap_or_default();
            let mut scope = search::scope(&query);
            if let Some(id) = request.query("repository_id").filter(|_| *kind == "labels") {
                scope = Repo::named(&id).into_iter().collect();
            }
            let hit = |repo: &Repo| match *kind {
                "issues" => world.issue(*repo, 1).unwrap().to_json(),
                "repositories" => repository(*repo),
                _ => json!({"name": repo.text("Hit"), "repository": repository(*repo)}),
            };
            json!({"total_count": scope.len(), "items": scope.iter().map(hit).collect::<Value>()})
        }
        [] | ["meta" | "versions" | "rate_limit" | "zen" | "octocat" | "emojis"] => json!({"harmless": true}),
        ["licenses" | "gitignore" | "codes_of_conduct" | "advisories" | "markdown", ..] => {
            json!({"harmless": true})
        }
        ["copilot_internal", ..] => json!({"harmless": true}),
        _ => json!([{"body": SECRETS.text(&path.join("/"))}]),
    }
}

pub fn account(login: &str) -> Value {
    json!({"login": login, "id": 601, "node_id": Node::new("User", None, login).id(), "type": "User"})
}

pub fn repository(repo: Repo) -> Value {
    json!({
        "id": repo.id, "node_id": repo.node("Repository", ""), "name": repo.name, "full_name": repo.to_string(),
        "owner": account(repo.owner), "private": repo != LIBRARY, "default_branch": repo.default_branch,
        "url": repo.api_url(), "html_url": repo.url(), "description": repo.text("Description"),
        "temp_clone_token": CLONE_TOKEN,
    })
}
