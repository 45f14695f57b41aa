//! An App's token ends while an agent is at work.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde_json::json;

use crate::cases::request;
use crate::support::{Rig, eventually};
use crate::{assert_serving, setup};

/// The proxy renews a token this long before its end.
const MARGIN_SECONDS: i64 = 600;

pub fn rig_with_an_app() -> Rig {
    let (setup, label) = (setup(), "PRIVATE KEY");
    let key = BASE64_STANDARD.encode(KeyPair::generate(KeySize::Rsa2048).unwrap().as_der().unwrap().as_ref());
    setup.write("app.pem", format!("-----BEGIN {label}-----\n{key}\n-----END {label}-----\n"));
    setup.start(json!({"github": {"token": null, "app": {"id": 4242, "private_key": {"file": "app.pem"}}}}))
}

fn end_all_tokens(rig: &Rig) {
    rig.github.world().grants.iter_mut().for_each(|grant| grant.expires = Timestamp::now());
}

#[test]
fn a_token_is_renewed_mid_run_and_no_request_notices() {
    let rig = rig_with_an_app();
    rig.github.world().grant_seconds = MARGIN_SECONDS + 1;
    let mut connection = rig.agent("read").connect("api.github.com").unwrap();
    eventually("a second token", || {
        connection.send(request("GET ~/labels")).unwrap().assert_ok();
        (rig.github.world().grants.len() > 1).then_some(())
    });
    rig.github.world().grants[0].expires = Timestamp::now();
    connection.send(request("GET ~/labels")).unwrap().assert_ok();
}

#[test]
fn a_token_that_github_has_ended_early_fails_one_request_which_is_not_retried() {
    let rig = rig_with_an_app();
    let write = || rig.agent("issues").send(request(r#"POST ~/issues {"title":"once"}"#));
    write().assert_ok();
    end_all_tokens(&rig);
    assert_eq!((write().status, rig.github.forwarded().len()), (401, 2));
    write().assert_ok();
    assert_serving(&rig);
}
