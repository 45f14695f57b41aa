use std::net::TcpListener;

use serde_json::json;

use crate::support::github::TOKEN;
use crate::support::{Ran, Reply, Setup};
use crate::{assert_says, command, repogate, setup};

fn token_with(setup: &Setup, scopes: &'static str, repos: &'static [&str]) {
    let listed: Vec<_> = repos.iter().map(|name| json!({"full_name": name})).collect();
    setup.github.script(move |request| {
        (request.path() == "/user/repos")
            .then(|| Reply::of_json(200, json!(listed)).with_header("x-oauth-scopes", scopes))
    });
}

#[test]
fn a_sound_setup_passes_and_is_left_as_it_was() {
    let setup = setup();
    token_with(&setup, "repo, read:org", &["Acme/Widgets"]);
    assert_says(&repogate(&setup, "doctor --strict").assert_ok().output, &["reads acme/widgets"]);
    assert!(!setup.path("state").exists());
    Ran::of(command(&setup, "doctor").env_remove("GITHUB_TOKEN")).assert_fails_saying(&["failures: 1,"]);

    let rig = setup.start(json!({}));
    assert_says(&repogate(&rig, "doctor --strict").assert_ok().output, &["fits its key"]);
}

#[test]
fn a_token_wider_than_the_policy_draws_a_warning() {
    let setup = setup();
    token_with(&setup, "repo, workflow, admin:org", &["acme/widgets", "acme/secrets"]);
    let output = repogate(&setup, "doctor").assert_ok().output;
    assert_says(&output, &["such as acme/secrets;", "the scopes workflow, admin:org", "warnings: 2"]);
    assert!(!output.contains(TOKEN));
    assert!(!repogate(&setup, "doctor --strict").succeeded);

    setup.configure(json!({"agents": {"merge": {"allow": ["workflow.write"], "read_repos": ["acme/*"]}}}));
    assert_says(&repogate(&setup, "doctor").output, &["the scopes admin:org", "warnings: 1"]);

    token_with(&setup, "repo", &[]);
    setup.configure(json!({"agents": {"read": {"token": {"env": "GITHUB_TOKEN"}}}}));
    assert_says(&repogate(&setup, "doctor").output, &["agents.read.token: wider", "warnings: 1"]);
}

#[test]
fn each_fault_is_named_in_one_pass() {
    let (setup, taken) = (setup(), TcpListener::bind("127.0.0.1:0").unwrap());
    drop(setup.serve().unwrap());
    setup.write("state/ca.key", "lost");
    setup.write("state/store.sqlite", "not a database, ".repeat(500));
    setup.write("state/store.sqlite-wal", "");
    setup.write("read.secret", "");
    setup.configure(
        json!({"listen": taken.local_addr().unwrap(), "agents": {"prs": {"repos": ["acme/gone"]}}}),
    );
    repogate(&setup, "doctor").assert_fails_saying(&[
        "FAIL  ca:",
        "FAIL  store:",
        "FAIL  agents.read.secret:",
        "warn  listen:",
        "acme/gone: GitHub answered 404",
    ]);

    Ran::of(command(&setup, "doctor").env("PATH", "/nowhere")).assert_fails_saying(&["FAIL  git:"]);
    setup.github.script(|_| Some(Reply::error(401, "Bad credentials")));
    repogate(&setup, "doctor").assert_fails_saying(&["FAIL  github.token: GitHub refuses it"]);
    setup.write("upstream-ca.pem", setup.read("state/ca.pem"));
    repogate(&setup, "doctor").assert_fails_saying(&["FAIL  upstream:", "certificate"]);
}
