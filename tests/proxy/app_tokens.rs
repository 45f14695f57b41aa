//! A GitHub App's installation tokens are a second wall: narrowed to the request and to the agent.

use std::sync::LazyLock;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use crate::cases::{check, request};
use crate::setup;
use crate::support::github::{Grant, token_of};
use crate::support::{Reply, Rig, WIDGETS};

static KEY: LazyLock<KeyPair> = LazyLock::new(|| KeyPair::generate(KeySize::Rsa2048).unwrap());

fn rig() -> Rig {
    let setup = setup();
    // GitHub hands out PKCS #1, which is what follows the first 26 bytes of PKCS #8.
    let encoded = BASE64_STANDARD.encode(&KEY.as_der().unwrap().as_ref()[26..]);
    let label = "RSA PRIVATE KEY";
    setup.write("app.pem", format!("-----BEGIN {label}-----\n{encoded}\n-----END {label}-----\n"));
    setup.start(json!({
        "github": {"token": null, "app": {"id": 4242, "private_key": {"file": "app.pem"}}},
        "agents": {"prs": {"repos": ["acme/widgets", "acme/design"]}, "merge": {"allow": ["workflow.write"]}},
    }))
}

/// The token that an allowed request went upstream with.
fn grant_for(rig: &Rig, agent: &str, written: &str) -> Grant {
    check(rig, &format!("{agent} allow {written}"));
    let token = token_of(&rig.github.forwarded()[0]).unwrap();
    rig.github.world().grants.iter().find(|grant| grant.token == token).unwrap().clone()
}

#[test]
fn a_token_covers_the_requests_repositories_and_the_agents_permissions() {
    let rig = rig();
    let read = grant_for(&rig, "read", "GET ~/issues").asked;
    assert_eq!(read["repositories"], json!(["widgets"]));
    let levels: Vec<_> = read["permissions"].as_object().unwrap().values().collect();
    assert!(!levels.is_empty() && levels.iter().all(|level| *level == "read"), "{read}");

    let push = grant_for(&rig, "prs", "push acme/design refs/heads/agent/a").asked;
    assert_eq!(
        (&push["repositories"], &push["permissions"]["contents"]),
        (&json!(["design"]), &json!("write"))
    );
    assert!(["workflows", "administration"].iter().all(|name| push["permissions"][name].is_null()), "{push}");

    let trusted = grant_for(&rig, "merge", "push acme/widgets refs/heads/agent/a").asked;
    assert_eq!(trusted["permissions"]["workflows"], "write");

    // Leaving either out would grant all that the installation has.
    for written in
        ["GET /rate_limit", "query {viewer{login}}", r#"mutate closeIssue issueId:"$widgets.Issue:1""#]
    {
        let asked = grant_for(&rig, "issues", written).asked;
        assert!(
            asked["repositories"] == json!(["widgets"])
                || asked["permissions"] == json!({"metadata": "read"}),
            "{asked}"
        );
    }
    rig.sandbox("read").cloned(WIDGETS);
}

#[test]
fn the_app_signs_in_as_github_documents() {
    let rig = rig();
    grant_for(&rig, "read", "GET ~/issues");
    let minting =
        rig.github.own_calls().into_iter().find(|call| call.path().ends_with("access_tokens")).unwrap();
    let jwt = token_of(&minting).unwrap();
    let (signed, signature) = jwt.rsplit_once('.').unwrap();
    let decode = |part| BASE64_URL_SAFE_NO_PAD.decode(part).unwrap();
    let public = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, KEY.public_key().as_ref());
    public.verify(signed.as_bytes(), &decode(signature)).unwrap();
    let claims: Value = serde_json::from_slice(&decode(signed.split('.').nth(1).unwrap())).unwrap();
    let now = jiff::Timestamp::now().as_second();
    assert_eq!(claims["iss"].to_string().trim_matches('"'), "4242");
    assert!(
        claims["iat"].as_i64().unwrap() < now && (now..=now + 600).contains(&claims["exp"].as_i64().unwrap())
    );
}

#[test]
fn tokens_are_kept_until_shortly_before_they_expire() {
    let rig = rig();
    let token = |agent| grant_for(&rig, agent, "GET ~/issues").token;
    assert_eq!(token("read"), token("read"));
    rig.github.world().grant_seconds = 30;
    assert_ne!(token("issues"), token("issues"));
}

#[test]
fn a_token_that_cannot_be_had_is_a_5xx() {
    let rig = rig();
    rig.github.script(|request| {
        request.path().ends_with("access_tokens").then(|| Reply::error(500, "Server Error"))
    });
    let reply = rig.agent("read").send(request("GET ~/issues"));
    assert!(reply.status >= 500 && rig.github.forwarded().is_empty(), "{reply:?}");
}
