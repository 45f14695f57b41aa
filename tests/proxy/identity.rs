//! Who is asking: Basic credentials on the proxy port.

use std::io::Write;

use crate::rig;
use crate::support::{Agent, basic, read_head, secret_of};

const CONNECT: &str = "CONNECT api.github.com:443 HTTP/1.1\r\nHost: api.github.com:443\r\n";

#[test]
fn a_407_can_be_answered_on_the_same_connection() {
    let rig = rig();
    let agent = rig.agent("read");
    let mut stream = agent.dial();
    write!(stream, "{CONNECT}\r\n").unwrap();
    let challenge = read_head(&mut stream).unwrap().assert_denied("unauthenticated");
    assert_eq!(challenge.status, 407);
    assert!(challenge.header("proxy-authenticate").unwrap().starts_with("Basic realm="));

    write!(stream, "{CONNECT}Proxy-Authorization: {}\r\n\r\n", agent.credentials()).unwrap();
    read_head(&mut stream).unwrap().assert_ok();
    let mut tls = agent.handshake(stream, "api.github.com").unwrap();
    write!(tls, "GET /repos/acme/widgets/issues HTTP/1.1\r\nHost: api.github.com\r\n\r\n").unwrap();
    read_head(&mut tls).unwrap().assert_ok();
}

#[test]
fn anything_but_an_agents_own_secret_is_unauthenticated() {
    let rig = rig();
    let (agent, secret) = (rig.agent("read"), secret_of("read"));
    for credentials in [
        basic("read", ""),
        basic("read", secret.trim_end_matches('9')),
        basic("read", &format!("{secret}0")),
        basic("maintain", &secret),
        basic("nobody", &secret),
        basic("", ""),
        basic(&secret, "read"),
        format!("Bearer {secret}"),
        "Basic !!!".into(),
    ] {
        for opening in [CONNECT, "GET http://api.github.com/user HTTP/1.1\r\nHost: api.github.com\r\n"] {
            let mut stream = agent.dial();
            write!(stream, "{opening}Proxy-Authorization: {credentials}\r\n\r\n").unwrap();
            assert_eq!(read_head(&mut stream).unwrap().assert_denied("unauthenticated").status, 407);
        }
    }
    assert_eq!(rig.github.connections(), 0);

    // A secret typed in place of the name must not end up in the log.
    agent.get("api.github.com/rate_limit").assert_ok();
    rig.audit_line(|line| line["path"] == "/rate_limit");
    rig.audit_line(|line| line["reason"] == "unauthenticated");
    assert!(!format!("{:?}", rig.audit()).contains(&secret));
}

#[test]
fn a_header_inside_the_tunnel_does_not_change_who_is_asking() {
    let rig = rig();
    let write = crate::cases::request(r#"POST ~/issues {"title":"x"}"#);
    let posing = write.with_header("proxy-authorization", &rig.agent("maintain").credentials());
    rig.agent("read").send(posing).assert_denied("mode-too-low");
    let stranger = Agent::new(rig.process.proxy, "read", "wrong", rig.read("state/ca.pem"));
    crate::support::Sandbox::new(&stranger)
        .git("ls-remote https://github.com/acme/widgets")
        .assert_fails_saying(&["407"]);
}
