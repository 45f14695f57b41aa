//! `github.host`: an Enterprise Server, or a tenant of ghe.com.

use serde_json::json;

use crate::cases::check;
use crate::rig_with;
use crate::support::github::ENTERPRISE_SERVER;
use crate::support::{Rig, SECRETS, WIDGETS};

const TABLE: &str = r#"
    prs allow            GET REST/repos/acme/widgets/issues/1/sub_issues
    prs allow            GET REST/repositories/1001/issues
    prs repo-not-allowed GET REST/repos/acme/secrets
    prs repo-not-allowed GET REST/repositories/1002
    prs allow            POST GRAPHQL {"query":"{node(id:\"OWN_ID\"){...on Issue{parent{title}}}}"}
    prs repo-not-allowed POST GRAPHQL {"query":"{node(id:\"FOREIGN_ID\"){id}}"}
    prs branch-protected PUT REST/repos/acme/widgets/contents/a {"message":"x","content":"eA=="}
    prs deny             GET api.github.com/repos/acme/widgets
    prs deny             GET api.other.ghe.com/repos/acme/widgets
"#;

fn confines(host: &str, rest: &str, graphql: &str) -> Rig {
    let rig =
        rig_with(json!({"github": {"host": host}, "defaults": {"hosts": ["api.github.com", "*.ghe.com"]}}));
    let table = TABLE
        .replace("OWN_ID", &WIDGETS.node("Issue", "1"))
        .replace("FOREIGN_ID", &SECRETS.node("Issue", "1"));
    check(&rig, &table.replace("REST", rest).replace("GRAPHQL", graphql));

    let sandbox = rig.sandbox("prs");
    sandbox.git(&format!("clone https://{host}/acme/widgets.git .")).assert_ok();
    sandbox.commit("a.txt", "a");
    sandbox.git("push origin HEAD:agent/a").assert_ok();
    sandbox.git("push origin HEAD:main").assert_fails_saying(&["main is protected"]);
    assert!(rig.github.requests().iter().all(|request| request.host.ends_with(host)));
    rig
}

#[test]
fn on_an_enterprise_server() {
    let host = ENTERPRISE_SERVER;
    let rig = confines(host, &format!("{host}/api/v3"), &format!("{host}/api/graphql"));
    let table = "
        maintain allow            POST HOST/api/uploads/repos/acme/widgets/releases/1/assets?name=a bytes
        maintain repo-not-allowed POST HOST/api/uploads/repos/acme/secrets/releases/1/assets?name=a bytes
        read     repo-not-allowed GET HOST/raw/acme/secrets/main/README.md
        read     deny             GET HOST/raw/acme/widgets/../../../api/v3/repos/acme/secrets
        read     deny             GET HOST/%61pi/v3/repos/acme/secrets
    ";
    check(&rig, &table.replace("HOST", host));
}

#[test]
fn on_ghe_com() {
    confines("acme.ghe.com", "api.acme.ghe.com", "api.acme.ghe.com/graphql");
}
