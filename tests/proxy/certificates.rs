//! The CA and its leaves.

use std::os::unix::fs::PermissionsExt;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::server::ParsedCertificate;
use serde_json::json;

use crate::support::tls::Authority;
use crate::support::{Agent, secret_of};
use crate::{WIDGETS_API, rig, setup};

const SUBJECT_KEY_ID: u8 = 14;
const KEY_USAGE: u8 = 15;
const AUTHORITY_KEY_ID: u8 = 35;
const EXTENDED_KEY_USAGE: u8 = 37;

fn has_extension(certificate: &[u8], number: u8) -> bool {
    certificate.windows(5).any(|bytes| bytes == [0x06, 0x03, 0x55, 0x1d, number])
}

fn leaf(agent: &Agent, host: &str) -> CertificateDer<'static> {
    agent.raw(host).conn.peer_certificates().unwrap()[0].clone()
}

#[test]
fn the_ca_and_admin_token_are_private_and_outlive_a_restart() {
    let mut rig = rig();
    let before = ["state/ca.pem", "state/admin.token"].map(|name| rig.read(name));
    let files = std::fs::read_dir(rig.path("state")).unwrap().map(|entry| entry.unwrap().path());
    let mut private: Vec<_> = files
        .filter(|file| std::fs::read_to_string(file).is_ok_and(|text| text.contains("PRIVATE KEY")))
        .collect();
    assert!(private.len() == 1 && !before[0].contains("PRIVATE KEY"), "{private:?}");
    private.push(rig.path("state/admin.token"));
    for file in private {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0, "{file:?}");
    }
    rig.restart();
    assert_eq!(["state/ca.pem", "state/admin.token"].map(|name| rig.read(name)), before);
    rig.agent("read").get(WIDGETS_API).assert_ok();
}

#[test]
fn a_damaged_ca_is_reported_and_never_replaced() {
    let mut rig = rig();
    rig.process.kill();
    rig.write("state/ca.pem", "damaged");
    let printed = rig.serve().err().unwrap();
    assert!(printed.contains("ca.pem"), "{printed}");
    assert_eq!(rig.read("state/ca.pem"), "damaged");
}

#[test]
fn leaves_are_cached_have_keys_of_their_own_and_suit_strict_clients() {
    let rig = rig();
    let agent = rig.agent("read");
    let ca = CertificateDer::from_pem_slice(agent.ca_pem.as_bytes()).unwrap();
    let (api, web) = (leaf(&agent, "api.github.com"), leaf(&agent, "github.com"));
    assert_eq!(leaf(&agent, "api.github.com"), api);
    let key = |certificate| ParsedCertificate::try_from(certificate).unwrap().subject_public_key_info();
    assert!(key(&api) != key(&ca) && key(&api) != key(&web));
    assert!(has_extension(&ca, SUBJECT_KEY_ID) && has_extension(&ca, KEY_USAGE));
    assert!(has_extension(&api, AUTHORITY_KEY_ID) && has_extension(&api, EXTENDED_KEY_USAGE));
}

#[test]
fn the_operators_own_ca_is_used_if_its_key_fits() {
    let (setup, own) = (setup(), Authority::new("Operator"));
    setup.configure(json!({"ca": {"cert": "own.pem", "key": "own.key"}}));
    setup.write("own.pem", own.pem().replace('\n', "\r\n"));
    setup.write("own.key", Authority::new("Other").key_pem());
    std::fs::set_permissions(setup.path("own.key"), PermissionsExt::from_mode(0o600)).unwrap();
    let printed = setup.serve().err().unwrap();
    assert!(printed.contains("own.key") || printed.contains("own.pem"), "{printed}");

    setup.write("own.key", own.key_pem());
    let process = setup.serve().unwrap();
    Agent::new(process.proxy, "read", &secret_of("read"), own.pem()).get(WIDGETS_API).assert_ok();
}
