use serde_json::json;

use crate::support::{eventually, secret_of};
use crate::{Browser, sign_in_request, start, token_of};

#[test]
fn a_token_buys_a_cookie_that_scripts_and_other_sites_do_not_get() {
    let (rig, token) = (start(json!({})), token_of("viewer"));
    let answer = rig.send_admin(sign_in_request(&rig, &token)).assert_ok();
    let cookie = answer.header("set-cookie").unwrap();
    assert!(cookie.ends_with("; Max-Age=43200; HttpOnly; SameSite=Strict"), "{cookie}");
    assert!(!cookie.contains(&token) && !answer.text().contains(&token));
    assert_eq!(rig.audit_line(|line| line["action"] == "session.started")["actor"], "token:viewer");

    let behind_tls = rig.send_admin(
        sign_in_request(&rig, &token).with_header("origin", &format!("https://{}", rig.process.admin)),
    );
    assert!(behind_tls.header("set-cookie").unwrap().ends_with("; Secure"));
}

#[test]
fn nothing_but_an_admin_token_buys_one() {
    let rig = start(json!({}));
    for wrong in ["", "guess", &secret_of("prs")] {
        let answer = rig.send_admin(sign_in_request(&rig, wrong));
        assert_eq!((answer.status, answer.header("set-cookie")), (401, None));
    }
    let renewal = Browser::sign_in(&rig, &token_of("viewer")).call(&rig, "POST", "/v1/session");
    assert_eq!((renewal.status, renewal.header("set-cookie")), (403, None));
}

#[test]
fn a_session_takes_its_own_cookie_and_its_own_key() {
    let rig = start(json!({}));
    let [own, other] = ["reviewer", "viewer"].map(|role| Browser::sign_in(&rig, &token_of(role)));
    for key in ["", &other.key] {
        assert!(!Browser { key: key.into(), ..own.clone() }.is_signed_in(&rig));
    }
    for cookie in ["", &other.cookie, "repogate_session_1=99999999999.00", "repogate_session=.;="] {
        assert!(!Browser { cookie: cookie.into(), ..own.clone() }.is_signed_in(&rig));
    }
    let among_others = Browser { cookie: format!("flag; name=a=b; {}; {}", other.cookie, own.cookie), ..own };
    assert_eq!(among_others.call(&rig, "GET", "/v1/whoami").json()["role"], "reviewer");
}

#[test]
fn a_session_has_the_role_of_its_token() {
    let rig = start(json!({}));
    for (token, expected) in [
        (token_of("viewer"), [200, 403, 403]),
        (token_of("reviewer"), [200, 200, 403]),
        (rig.read("state/admin.token").trim().to_owned(), [200, 200, 200]),
    ] {
        let browser = Browser::sign_in(&rig, &token);
        let plan =
            browser.request(&rig, "POST", "/v1/epics").with_json(json!({"repo": "acme/widgets", "issue": 1}));
        let statuses = [
            browser.call(&rig, "GET", "/v1/epics").status,
            rig.send_admin(plan).status,
            browser.call(&rig, "POST", "/v1/agents/prs/pause").status,
        ];
        assert_eq!(statuses, expected);
    }
}

#[test]
fn a_session_outlives_a_restart_and_follows_its_token() {
    let mut rig = start(json!({}));
    let browser = Browser::sign_in(&rig, &token_of("reviewer"));
    rig.restart();
    assert!(browser.is_signed_in(&rig));

    rig.reload(json!({"admin": {"tokens": {"reviewer": {"role": "viewer"}}}}));
    eventually("the lower role", || {
        (browser.call(&rig, "GET", "/v1/whoami").json()["role"] == "viewer").then_some(())
    });
    rig.write("reviewer", token_of("next"));
    rig.reload(json!({}));
    eventually("the session to end", || (!browser.is_signed_in(&rig)).then_some(()));
}

#[test]
fn signing_out_ends_that_session_alone() {
    let rig = start(json!({}));
    let [leaving, staying] = [(); 2].map(|()| Browser::sign_in(&rig, &token_of("viewer")));
    let answer = leaving.call(&rig, "DELETE", "/v1/session").assert_ok();
    assert!(answer.header("set-cookie").unwrap().contains("=; Max-Age=0"));
    assert!(!leaving.is_signed_in(&rig) && staying.is_signed_in(&rig));
}
