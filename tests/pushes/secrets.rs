use base64::Engine;
use serde_json::json;

use crate::support::github::TOKEN;
use crate::{CLONES, clone, rig, run, token};

#[test]
fn a_secret_in_a_file_or_message_is_refused_and_never_shown() {
    let (rig, _) = rig(json!({}));
    for how in CLONES {
        let agent = clone(&rig, "prs", how);
        let guilty = agent.commit("config/.env", format!("KEY={}", token()));
        agent.commit("config/.env", "KEY=");
        let said = agent.git("push origin HEAD:refs/heads/agent/x");
        let said = said.assert_fails_saying(&[
            "secret-in-request",
            "a GitHub token in config/.env",
            guilty.get(..12).unwrap(),
            "secret_exempt_paths",
        ]);
        assert!(!said.output.contains(&token()));

        run(&agent, &["reset --hard origin/main", &format!("commit --allow-empty -m {}", token())]);
        agent
            .git("push origin HEAD:refs/heads/agent/x")
            .assert_fails_saying(&["secret-in-request", "commit message"]);

        run(&agent, &["reset --hard origin/main"]);
        agent.commit(&token(), "a secret for a name");
        let said =
            agent.git("push origin HEAD:refs/heads/agent/x").assert_fails_saying(&["secret-in-request"]);
        assert!(!said.output.contains(&token()));
    }
    assert!(!json!(rig.audit()).to_string().contains(&token()));
}

#[test]
fn fixtures_may_hold_shapes_on_git_and_the_api_but_never_our_own_token() {
    let (rig, _) = rig(json!({"secret_exempt_paths": ["tests/fixtures/**"]}));
    let agent = clone(&rig, "prs", "--quiet");
    agent.commit("tests/fixtures/a.txt", format!("{} 1", token()));
    run(&agent, &["push origin HEAD:agent/x"]);
    agent.commit("tests/fixtures/b.txt", format!("{} 2", token()));
    agent.commit("src/copy.txt", format!("{} 2", token()));
    agent.git("push origin HEAD:agent/x").assert_fails_saying(&["src/copy.txt"]);
    run(&agent, &["reset --hard origin/agent/x"]);
    agent.commit("tests/fixtures/c.txt", TOKEN);
    let refused = agent.git("push origin HEAD:agent/x").assert_fails_saying(&["the proxy's own secrets"]);
    assert!(!refused.output.contains("secret_exempt_paths"), "{}", refused.output);

    let put = |path: &str, text: &str| {
        let body = json!({"message": "m", "branch": "agent/x", "content": base64::engine::general_purpose::STANDARD.encode(text)});
        rig.agent("prs").call("PUT", &format!("api.github.com/repos/acme/widgets/contents/{path}"), body)
    };
    put("tests/fixtures/d.txt", &token()).assert_ok();
    put("src/d.txt", &token()).assert_denied("secret-in-request");
    put("tests/fixtures/d.txt", TOKEN).assert_denied("secret-in-request");
}

#[test]
fn a_secret_that_github_has_already_does_not_block_a_push_that_sends_it_again() {
    let (rig, person) = rig(json!({"secret_exempt_paths": ["old.txt"]}));
    person.commit("old.txt", token());
    run(&person, &["push origin HEAD:main", "push --delete origin agent/feature colleague release/1 v1"]);
    let mut rig = rig;
    rig.configure(json!({"secret_exempt_paths": []}));
    rig.restart();
    let (agent, person) = (clone(&rig, "prs", "--quiet"), clone(&rig, "person", "--quiet"));
    // The agent now knows none of GitHub's tips, so git sends all of its history.
    person.commit("b.txt", "b");
    run(&person, &["push origin HEAD:main"]);
    agent.commit("a.txt", "a");
    let said = agent.git("push --progress origin HEAD:agent/x").assert_ok();
    assert!(
        said.output.contains("Total ") && !said.output.contains("Total 3 "),
        "only the new commit was sent: {}",
        said.output
    );
}
