//! JSON in the shapes and sizes that GitHub answers with.

use serde_json::{Value, json};

const WHEN: &str = "2026-01-02T03:04:05Z";
const COMMIT: &str = "6dcb09b5b57875f334f61aebed695e2e4193db5e";

/// Each length gives another text, so that a list of them compresses no better than people's writing.
pub fn prose(length: u32) -> String {
    let mut random = fastrand::Rng::with_seed(length.into());
    let character = |_| match random.u8(..120) {
        0 => '\n',
        1 => '"',
        2..24 => ' ',
        _ => random.choice(*b"etaoinshrdlu").map_or(' ', char::from),
    };
    (0..length).map(character).collect()
}

fn merged(parts: impl IntoIterator<Item = Value>) -> Value {
    parts.into_iter().filter_map(|part| part.as_object().cloned()).flatten().collect()
}

/// The `NAME_url` fields that make up much of a REST object.
fn links(base: &str, names: &str) -> Value {
    names.split_whitespace().map(|name| (format!("{name}_url"), format!("{base}/{name}"))).collect()
}

fn user(login: &str) -> Value {
    let url = format!("https://api.github.com/users/{login}");
    let names = "followers following gists starred subscriptions organizations repos events received_events";
    let identity = json!({
        "login": login, "id": 583231, "node_id": "MDQ6VXNlcjU4MzIzMQ==", "gravatar_id": "", "url": url,
        "avatar_url": "https://avatars.githubusercontent.com/u/583231?v=4",
        "html_url": format!("https://github.com/{login}"), "type": "User", "site_admin": false,
    });
    merged([identity, links(&url, names)])
}

fn labels(api: &str) -> Value {
    let label = |name| {
        json!({
            "id": 208045946, "node_id": "LA_kwDOAAAD6c4MZoN6", "url": format!("{api}/labels/{name}"),
            "name": name, "color": "d73a4a", "default": true, "description": "Something isn't working",
        })
    };
    json!(["bug", "storage"].map(label))
}

pub fn issue(repo: &str, number: u32) -> Value {
    let api = format!("https://api.github.com/repos/{repo}");
    let url = format!("{api}/issues/{number}");
    let head = json!({
        "url": url, "repository_url": api, "html_url": format!("https://github.com/{repo}/issues/{number}"),
        "id": 2_000_000 + number, "node_id": "I_kwDOAAAD6c5qW1xZ", "number": number,
        "title": "Large widgets are not saved", "user": user("alice"), "labels": labels(&api),
        "state": "open", "locked": false, "assignee": null, "assignees": [user("agent")], "milestone": null,
    });
    let tail = json!({
        "comments": 3, "created_at": WHEN, "updated_at": WHEN, "closed_at": null,
        "author_association": "MEMBER", "active_lock_reason": null, "body": prose(840 + number % 50), "closed_by": null,
        "reactions": {"url": format!("{url}/reactions"), "total_count": 2, "+1": 2, "-1": 0, "heart": 0},
        "performed_via_github_app": null, "state_reason": null,
    });
    merged([head, links(&url, "labels comments events timeline"), tail])
}

fn repository() -> Value {
    let api = "https://api.github.com/repos/acme/widgets";
    let names = "forks keys collaborators teams hooks issue_events events assignees branches tags blobs \
        git_tags git_refs trees statuses languages stargazers contributors subscribers subscription commits \
        git_commits comments issue_comment contents compare merges archive downloads issues pulls milestones \
        notifications labels releases deployments";
    let head = json!({
        "id": 1001, "node_id": "R_kgDOAAAD6Q", "name": "widgets", "full_name": "acme/widgets", "private": true,
        "owner": user("acme"), "html_url": "https://github.com/acme/widgets", "description": prose(80),
        "fork": false, "url": api,
    });
    let tail = json!({
        "created_at": WHEN, "updated_at": WHEN, "pushed_at": WHEN, "git_url": "git://github.com/acme/widgets.git",
        "ssh_url": "git@github.com:acme/widgets.git", "clone_url": "https://github.com/acme/widgets.git",
        "size": 108, "language": "Rust", "has_issues": true, "archived": false, "open_issues_count": 12,
        "license": null, "topics": ["widgets"], "visibility": "private", "default_branch": "main",
    });
    merged([head, links(api, names), tail])
}

pub fn pull_request() -> Value {
    let api = "https://api.github.com/repos/acme/widgets";
    let url = format!("{api}/pulls/1348");
    let end = |branch: &str| json!({"label": format!("acme:{branch}"), "ref": branch, "sha": COMMIT, "user": user("acme"), "repo": repository()});
    let head = json!({
        "url": url, "id": 3_000_000, "node_id": "PR_kwDOAAAD6c5qW1xa", "number": 1348, "state": "open",
        "html_url": "https://github.com/acme/widgets/pull/1348", "issue_url": format!("{api}/issues/1348"),
        "title": "Flush large widgets", "user": user("agent"), "body": prose(500), "labels": labels(api),
        "created_at": WHEN, "updated_at": WHEN, "merged_at": null, "draft": false,
    });
    let tail = json!({
        "head": end("agent/flush"), "base": end("main"), "merge_commit_sha": COMMIT, "merged": false,
        "mergeable": true, "mergeable_state": "clean", "commits": 3, "additions": 100, "deletions": 3,
    });
    merged([head, links(&url, "commits review_comments comments statuses"), tail])
}

/// Every third event is a cross-reference, and the others are comments.
pub fn timeline_event(index: u32) -> Value {
    if index.is_multiple_of(3) {
        return cross_reference(issue("acme/widgets", 100 + index));
    }
    let api = "https://api.github.com/repos/acme/widgets";
    json!({
        "event": "commented", "id": 4_000_000 + index, "url": format!("{api}/issues/comments/{index}"),
        "issue_url": format!("{api}/issues/1347"), "actor": user("alice"), "user": user("alice"),
        "created_at": WHEN, "updated_at": WHEN, "body": prose(500 + index),
    })
}

pub fn cross_reference(issue: Value) -> Value {
    let source = json!({"type": "issue", "issue": issue});
    json!({"event": "cross-referenced", "actor": user("alice"), "created_at": WHEN, "source": source})
}

pub fn graph_issue() -> Value {
    let author = json!({"login": "alice", "id": "U_kgDOAAACWg", "name": "Alice"});
    let reactions = ["THUMBS_UP", "THUMBS_DOWN", "LAUGH", "HOORAY", "CONFUSED", "HEART", "ROCKET", "EYES"]
        .map(|content| json!({"content": content, "users": {"totalCount": 0}}));
    let url = "https://github.com/acme/widgets/issues/1347";
    let label =
        json!({"id": "LA_kwDOAAAD6c4MZoN6", "name": "bug", "description": "Broken", "color": "d73a4a"});
    let comment = json!({
        "id": "IC_kwDOAAAD6c6XyZ1a", "author": author, "authorAssociation": "MEMBER", "body": prose(800),
        "createdAt": WHEN, "includesCreatedEdit": false, "isMinimized": false, "minimizedReason": null,
        "reactionGroups": reactions, "url": format!("{url}#issuecomment-1"), "viewerDidAuthor": false,
    });
    json!({
        "__typename": "Issue", "id": "I_kwDOAAAD6c5qW1xZ", "number": 1347, "url": url,
        "title": "Large widgets are not saved", "body": prose(1300), "state": "OPEN", "stateReason": null,
        "createdAt": WHEN, "updatedAt": WHEN, "closedAt": null, "isPinned": false, "author": author,
        "assignees": {"nodes": [], "totalCount": 0}, "labels": {"nodes": [label], "totalCount": 1},
        "milestone": null, "reactionGroups": reactions,
        "comments": {"nodes": [comment], "pageInfo": {"hasNextPage": false, "endCursor": "Y3Vyc29yOjE="}, "totalCount": 1},
    })
}

/// As GitHub answers repogate's probed query, or else as the agent must get it.
pub fn graph_issue_with_doors(probed: bool) -> Value {
    let linked = |repo: &str, number: u32| {
        let issue = json!({
            "id": format!("I_kwDOAAAD6c5qW{number}"), "number": number, "title": "Flush before closing",
            "url": format!("https://github.com/{repo}/issues/{number}"), "state": "OPEN",
        });
        merged([issue].into_iter().chain(probed.then(|| probe(repo))))
    };
    let forbidden = probed.then(|| linked("acme/secrets", 200));
    let sub_issues: Vec<_> =
        (101..105).map(|number| linked("acme/widgets", number)).chain(forbidden).collect();
    let doors = json!({
        "parent": linked("acme/widgets", 100),
        "subIssues": {"nodes": sub_issues, "totalCount": 5},
        "blockedBy": {"nodes": [linked("acme/widgets", 110)], "totalCount": 1},
    });
    merged([graph_issue(), doors])
}

/// The answer to the fields that repogate splices in behind a door.
fn probe(repo: &str) -> Value {
    json!({"rgProbeDoor": "Issue", "rgProbeInIssue": {"nameWithOwner": repo}})
}
