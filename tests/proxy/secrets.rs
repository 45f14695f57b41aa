//! API writes that carry a secret are denied.

use serde_json::json;

use crate::cases::{Trial, request};
use crate::rig;
use crate::support::github::TOKEN;
use crate::support::{secret_of, tls::UPSTREAM_CA};

const WRITES: [&str; 3] = [
    r#"POST ~/issues {"title":"x","body":"see TEXT here"}"#,
    r#"mutate addComment subjectId:"$widgets.Issue:1",body:"see TEXT here""#,
    r#"query mutation($b:String!){addComment(input:{subjectId:"$widgets.Issue:1",body:$b}){clientMutationId}} << {"b":"TEXT"}"#,
];

#[test]
fn the_proxys_own_secrets_and_well_known_shapes_stay_in() {
    let rig = rig();
    let mut trial = Trial::new(&rig);
    // Put together here, so that no scanner takes this file for a leak.
    let shaped = ["ghp", &"a1B2c3".repeat(6)].join("_");
    let secrets = [
        TOKEN.to_owned(),
        TOKEN.replacen('h', r"\u0068", 1),
        secret_of("prs"),
        secret_of("maintain"),
        rig.read("state/admin.token").trim().to_owned(),
        shaped.clone(),
        ["github_pat", &"A1".repeat(11), &"b".repeat(59)].join("_"),
        ["AKIA", "Q7ZL3MXW2RT5BN6D"].concat(),
        UPSTREAM_CA.key_pem().replace('\n', r"\n"),
    ];
    for secret in &secrets {
        for write in WRITES {
            let reply = trial.expect("prs", "secret-in-request", request(&write.replace("TEXT", secret)));
            assert!(!reply.text().contains(secret), "{reply:?}");
        }
    }
    for harmless in ["ghp_ is the prefix", "a private key", "$OID"] {
        for write in WRITES {
            trial.expect("prs", "allow", request(&write.replace("TEXT", harmless)));
        }
    }
    let file = |content: &str| {
        let content = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, format!("TOKEN={content}\n"));
        request("PUT ~/contents/.env")
            .with_json(json!({"message": "x", "branch": "agent/a", "content": content}))
    };
    trial.expect("prs", "secret-in-request", file(&shaped));
    trial.expect("prs", "allow", file("none"));
    let upload = format!("POST uploads.github.com/repos/acme/widgets/releases/1/assets?name=a {shaped}");
    trial.expect("maintain", "secret-in-request", request(&upload));
    trial.expect(
        "prs",
        "secret-in-request",
        request(&format!("PUT ~/contents/{shaped}")).with_json(json!({"branch": "agent/a"})),
    );
    trial.expect("read", "deny", request(&format!("GET /repos/acme/secrets/contents/{shaped}")));
    trial.expect("read", "allow", request(&format!("query query {shaped}{{viewer{{login}}}}")));
    trial.finish();

    rig.agent("read").send(request("GET /rate_limit")).assert_ok();
    rig.audit_line(|line| line["path"] == "/rate_limit");
    let kept = rig.audit().iter().fold(rig.process.output(), |kept, line| format!("{kept}{line}\n"));
    assert_eq!(kept.lines().find(|line| secrets.iter().any(|secret| line.contains(secret))), None);
}
