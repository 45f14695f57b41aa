//! With `public_reads`, reads outside the scope go upstream with no credential.

use serde_json::json;

use crate::cases::{check, leak, request};
use crate::rig_with;
use crate::support::github::{TOKEN, token_of};
use crate::support::{LIBRARY, Rig};

fn rig() -> Rig {
    rig_with(json!({"agents": {"prs": {"public_reads": true}}}))
}

#[test]
fn a_public_dependency_can_be_cloned_and_a_private_one_stays_closed() {
    let rig = rig();
    let sandbox = rig.sandbox("prs").cloned(LIBRARY);
    sandbox.git("fetch https://github.com/acme/secrets").assert_fails_saying(&[]);
    // Not even with a token that the agent got hold of elsewhere.
    let stolen =
        request("GET /repos/acme/secrets/issues").with_header("authorization", &format!("token {TOKEN}"));
    let reply = rig.agent("prs").send(stolen);
    assert_eq!((reply.status, leak(&reply)), (404, None));
    assert!(rig.github.forwarded().iter().all(|request| token_of(request).is_none()));

    rig.agent("prs").send(request("GET ~/issues")).assert_ok();
    assert_eq!(token_of(&rig.github.forwarded().pop().unwrap()).as_deref(), Some(TOKEN));
}

#[test]
fn it_opens_reads_only_and_for_that_agent_only() {
    check(
        &rig(),
        r#"
        prs   allow            GET /repos/oss/library/releases
        prs   allow            GET raw.githubusercontent.com/oss/library/main/README.md
        merge repo-not-allowed GET /repos/oss/library/releases
        prs   repo-not-allowed POST /repos/oss/library/issues {"title":"x"}
        prs   repo-not-allowed push oss/library refs/heads/agent/a
        prs   deny             query {a:repository(owner:"acme",name:"widgets"){id} b:repository(owner:"acme",name:"secrets"){description}}
        prs   deny             POST ~/pulls {"title":"x","head":"main","head_repo":"acme/secrets","base":"main"}
        prs   allow            widgets parent{description}
        prs   allow            GET ~/issues/1/sub_issues
        "#,
    );
}
