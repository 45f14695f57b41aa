//! Copilot's model and token endpoints, under an action and a credential of their own.

use serde_json::json;

use crate::cases::check;
use crate::setup;
use crate::support::github::{OWN_TOKEN, token_of};

#[test]
fn copilot_needs_its_action_and_gets_its_own_token() {
    let setup = setup();
    setup.write("copilot.token", OWN_TOKEN);
    let rig = setup.start(json!({
        "github": {"copilot_token": {"file": "copilot.token"}},
        "agents": {"read": {"allow": ["copilot.use"]}, "maintain": {"hosts": ["*.githubcopilot.com"]}},
    }));
    for endpoint in [
        "GET /copilot_internal/user",
        "GET api.individual.githubcopilot.com/models",
        r#"POST api.githubcopilot.com/chat/completions {"messages":[]}"#,
    ] {
        check(&rig, &format!("maintain mode-too-low {endpoint}\nread allow {endpoint}"));
        assert_eq!(token_of(&rig.github.forwarded()[0]).as_deref(), Some(OWN_TOKEN), "{endpoint}");
    }
    check(
        &rig,
        r#"
        read deny POST api.githubcopilot.com/mcp/ {}
        read deny POST api.individual.githubcopilot.com/mcp/readonly {}
        read deny POST api.githubcopilot.com/%6Dcp {}
        read deny POST api.githubcopilot.com/models/../mcp {}
        read deny POST api.githubcopilot.com/agents/swe/v1/jobs/acme/secrets {}
        read deny POST github.com/login/device/code {}
        read deny POST github.com/login/oauth/access_token {}
        "#,
    );
}

#[test]
fn the_shared_token_never_stands_in_for_copilots() {
    let setup = setup();
    setup.configure(json!({"agents": {"read": {"allow": ["copilot.use"]}}}));
    assert!(setup.serve().err().unwrap().contains("github.copilot_token"));
}
