//! `OWNER:REF` leaves the repository's name out, and an organisation can fork its own repository.

use serde_json::{Value, json};

use crate::cases::check;
use crate::rig;
use crate::support::{Reply, Rig};

/// GitHub answers look-ups with these fields of acme/widgets, and these errors.
fn rig_told(mut fields: Value, errors: Value) -> Rig {
    let rig = rig();
    fields["defaultBranchRef"] = json!({"name": "main"});
    let answer = Reply::of_json(200, json!({"data": {"repository": fields}, "errors": errors}));
    rig.github
        .script(move |asked| (!asked.is_from_agent() && asked.path() == "/graphql").then(|| answer.clone()));
    rig
}

#[test]
fn the_repositorys_own_owner_is_compared_where_it_can_have_no_other_in_the_network() {
    for (fields, outcome) in [
        (json!({"isInOrganization": true, "isFork": false, "forkCount": 0}), "allow"),
        (json!({"isInOrganization": false, "isFork": true, "forkCount": 7}), "allow"),
        (json!({"isInOrganization": true, "isFork": false, "forkCount": 1}), "repo-unresolved"),
        (json!({"isInOrganization": true, "isFork": true, "forkCount": 0}), "repo-unresolved"),
        (json!({}), "repo-unresolved"),
    ] {
        let table = format!(
            r#"read {outcome} GET ~/compare/main...acme:agent/feature
            read {outcome} GET ~/compare/Acme:main...ACME%3Aagent/feature
            read {outcome} widgets ref(qualifiedName:"main"){{compare(headRef:"acme:colleague"){{aheadBy}}}}
            read allow     GET ~/compare/main...acme:widgets:agent/feature
            read deny      GET ~/compare/acme:main...other:main
            read deny      GET ~/compare/main...acme:secrets:main
            read deny      GET /repos/acme/secrets/compare/main...acme:main"#
        );
        let rig = rig_told(fields, json!([]));
        // The fake's own answer assumes that there is such a fork.
        rig.github.script(|asked| asked.path().contains("/compare/").then(|| Reply::of_json(200, json!({}))));
        check(&rig, &table);
    }
}

#[test]
fn a_fork_whose_parent_is_closed_to_the_credential_can_be_pushed_to() {
    let forbidden = |field| json!([{"type": "FORBIDDEN", "path": ["repository", field]}]);
    check(
        &rig_told(json!({"parent": null}), forbidden("parent")),
        r#"prs allow           push acme/widgets refs/heads/agent/a
           prs repo-unresolved POST ~/merge-upstream {"branch":"agent/a"}"#,
    );
    let rig = rig_told(json!({}), forbidden("defaultBranchRef"));
    assert_eq!(
        rig.agent("prs").send(crate::cases::request("push acme/widgets refs/heads/agent/a")).status,
        503
    );
}
