//! What `check` and `serve` make of the control plane's settings.

use serde_json::{Value, json};

use crate::support::tls::Authority;
use crate::support::{Ran, Setup};
use crate::{BINARY, watching};

fn check(changes: &[Value]) -> Ran {
    let setup = Setup::new(BINARY);
    changes.iter().for_each(|change| setup.configure(change.clone()));
    Ran::of(&mut setup.command(&["check", "--config", "repogate.yaml"]))
}

#[test]
fn an_inert_trigger_is_flagged() {
    assert!(!check(&[watching()]).assert_ok().output.contains("inert"));
    for (change, warning) in [
        (json!({"acmm_level": 4}), "plan_from_label: inert at acmm_level 4"),
        (json!({"planning": {"repos": []}}), "inert while `planning.repos` lists no repository"),
        (json!({"planning": {"plan_auto_approve": true}}), "plan_auto_approve: inert at acmm_level 5"),
    ] {
        let output = check(&[watching(), change]).output;
        assert!(output.contains(warning), "{output}");
    }
}

#[test]
fn mistakes_are_named() {
    for (change, cause) in [
        (json!({"acmm_level": 7}), "1 to 6"),
        (json!({"admin": {"listen": "0.0.0.0:3129"}}), "serves only TLS"),
        (json!({"governor": {"replan": {"max_replan": 1}}}), "did you mean `max_replans`"),
        (json!({"governor": {"lease_s": 0}}), "lease_s"),
        (json!({"planning": {"registry": "nowhere.json"}}), "planning.registry"),
    ] {
        check(&[change]).assert_fails_saying(&[cause]);
    }
}

#[test]
fn with_a_certificate_the_admin_port_speaks_only_tls() {
    let (setup, authority) = (Setup::new(BINARY), Authority::new("Admin CA"));
    let issuer = rcgen::KeyPair::from_pem(&authority.key_pem()).unwrap();
    let issuer = rcgen::Issuer::from_ca_cert_pem(&authority.pem(), issuer).unwrap();
    let key = rcgen::KeyPair::generate().unwrap();
    let certificate =
        rcgen::CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &issuer).unwrap();
    setup.write("admin.pem", certificate.pem().replace('\n', "\r\n"));
    setup.write("admin.key", key.serialize_pem());
    setup.write("admin-ca.pem", authority.pem());
    let rig = setup.start(json!({"admin": {"tls": {"cert": "admin.pem", "key": "admin.key"}}}));
    Ran::of(&mut rig.command(&["status", "--ca-file", "admin-ca.pem"])).assert_ok();
    Ran::of(&mut rig.command(&["status"])).assert_fails_saying(&["certificate"]);
    let plain = format!("http://{}", rig.process.admin);
    Ran::of(&mut rig.command(&["status", "--url", &plain])).assert_fails_saying(&["cannot reach"]);
}
