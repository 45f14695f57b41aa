//! Nothing is tunnelled, and CONNECT, SNI and the request must name one host.

use std::io::{ErrorKind, Read, Write};

use serde_json::json;

use crate::support::tls::client_config;
use crate::support::{Http, Request, Rig, read_head};
use crate::{WIDGETS_API, rig_with};

fn rig() -> Rig {
    rig_with(json!({"defaults": {"hosts": ["models.test", "api.github.com", "*.github.com"]}}))
}

#[test]
fn bytes_that_are_not_tls_go_nowhere() {
    let rig = rig();
    for target in ["github.com:443", "models.test:443"] {
        for opening in [
            "SSH-2.0-OpenSSH_9.6\r\n\r\n",
            "\0\0\0\0\0\0\0\0\r\n\r\n",
            "GET /repos/acme/secrets HTTP/1.1\r\nHost: api.github.com\r\n\r\n",
        ] {
            let mut tunnel = rig.agent("read").tunnel(target).unwrap();
            tunnel.write_all(opening.as_bytes()).unwrap();
            // The proxy may have reset the connection already.
            tunnel.shutdown(std::net::Shutdown::Write).ok();
            tunnel.read_to_end(&mut Vec::new()).ok();
        }
    }
    assert_eq!(rig.github.connections(), 0);
}

#[test]
fn listing_githubs_hosts_does_not_lift_the_policy() {
    let rig = rig();
    let agent = rig.agent("read");
    for host in ["api.github.com", "API.GitHub.com", "api.github.com."] {
        agent.get(&format!("{host}/repos/acme/secrets")).assert_denied("repo-not-allowed");
    }
    assert_eq!(rig.github.connections(), 0);
}

#[test]
fn github_is_reached_on_port_443_only() {
    let setup = crate::setup();
    let routes =
        json!({"api.github.com:80": setup.github.address(), "github.com:22": setup.github.address()});
    let rig = setup.start(json!({"upstream": {"connect_to": routes}, "defaults": {"hosts": ["github.com:22", "api.github.com"]}}));
    let agent = rig.agent("read");
    assert!(agent.get("github.com:22/acme/widgets/info/refs?service=git-upload-pack").denied().is_some());
    let mut stream = agent.dial();
    let credentials = agent.credentials();
    write!(stream, "GET http://{WIDGETS_API} HTTP/1.1\r\nHost: api.github.com\r\nProxy-Authorization: {credentials}\r\n\r\n").unwrap();
    assert!(read_head(&mut stream).unwrap().denied().is_some());
    assert_eq!(rig.github.connections(), 0);
}

#[test]
fn a_request_for_another_host_than_the_tunnels_is_malformed() {
    let rig = rig();
    for (tunnel, url) in [
        ("models.test", "api.github.com/repos/acme/secrets"),
        ("api.github.com", "models.test/repos/acme/widgets"),
        ("api.github.com", "api.github.com:8443/repos/acme/widgets"),
    ] {
        for http in [Http::V1, Http::V2] {
            let mut connection = rig.agent("read").over(http).connect(tunnel).unwrap();
            connection.send(Request::new("GET", url)).unwrap().assert_denied("malformed");
        }
    }
    let both = Request::new("GET", WIDGETS_API).with_header("host", "models.test");
    rig.agent("read").over(Http::V2).send(both).assert_denied("malformed");
    assert_eq!(rig.github.connections(), 0);
}

#[test]
fn heads_that_name_two_hosts_or_ask_for_a_tunnel_are_refused() {
    let rig = rig();
    for head in [
        "GET https://api.github.com/repos/acme/secrets HTTP/1.1\r\nHost: models.test",
        "GET / HTTP/1.1\r\nHost: models.test\r\nHost: api.github.com",
        "CONNECT api.github.com:443 HTTP/1.1\r\nHost: models.test",
        "CONNECT models.test:443 HTTP/1.1\r\nHost: models.test",
    ] {
        let mut tls = rig.agent("read").raw("models.test");
        write!(tls, "{head}\r\n\r\n").unwrap();
        let reply = read_head(&mut tls).unwrap();
        assert!((400..500).contains(&reply.status), "{head} gave {reply:?}");
    }
    assert_eq!(rig.github.connections(), 0);
}

#[test]
fn a_server_name_other_than_the_tunnels_is_refused() {
    let rig = rig();
    let agent = rig.agent("read");
    for host in ["models.test", "api.github.com"] {
        let answer = agent.handshake(agent.tunnel("models.test:443").unwrap(), "api.github.com").and_then(
            |mut tls| {
                write!(tls, "GET /repos/acme/widgets HTTP/1.1\r\nHost: {host}\r\n\r\n")?;
                read_head(&mut tls)
            },
        );
        assert!(answer.is_err() || answer.is_ok_and(|reply| reply.denied() == Some("malformed")));
    }
    assert_eq!(rig.github.connections(), 0);
}

#[test]
fn githubs_hosts_are_never_upgraded() {
    let rig = rig();
    rig.agent("read").send(
        Request::new("GET", WIDGETS_API)
            .with_header("connection", "upgrade")
            .with_header("upgrade", "websocket"),
    );
    assert!(rig.github.requests().iter().all(|request| request.header("upgrade").is_none()));
}

#[test]
fn a_body_cannot_smuggle_a_second_request() {
    let rig = rig();
    let inner = "GET /repos/acme/secrets HTTP/1.1\r\nHost: api.github.com\r\n\r\n";
    let length = inner.len();
    for rest in [
        format!("Content-Length: {length}\r\n\r\n{inner}"),
        format!("Connection: content-length\r\nContent-Length: {length}\r\n\r\n{inner}"),
        format!("Content-Length: 0\r\nTransfer-Encoding: chunked\r\n\r\n{length:x}\r\n{inner}\r\n0\r\n\r\n"),
    ] {
        let mut tls = rig.agent("read").raw("api.github.com");
        write!(tls, "GET /repos/acme/widgets/readme HTTP/1.1\r\nHost: api.github.com\r\n{rest}").unwrap();
        read_head(&mut tls).unwrap();
        assert_eq!(crate::cases::leak(&rig.agent("read").get(WIDGETS_API).assert_ok()), None);
    }
    assert!(rig.github.requests().iter().all(|request| !request.target.contains("secrets")));
}

/// Python before 3.12 sends CONNECT as HTTP/1.0, and some clients start TLS without waiting for the answer.
#[test]
fn an_old_or_hasty_connect_works() {
    let rig = rig();
    let agent = rig.agent("read");
    let config = client_config(&agent.ca_pem, "http/1.1");
    let mut tls = rustls::ClientConnection::new(config, "api.github.com".try_into().unwrap()).unwrap();
    let connect = format!(
        "CONNECT api.github.com:443 HTTP/1.0\r\nProxy-Authorization: {}\r\n\r\n",
        agent.credentials()
    );
    let (mut opening, mut stream) = (connect.into_bytes(), agent.dial());
    tls.write_tls(&mut opening).unwrap();
    stream.write_all(&opening).unwrap();
    read_head(&mut stream).unwrap().assert_ok();
    let mut tls = rustls::StreamOwned::new(tls, stream);
    write!(tls, "GET /repos/acme/widgets/issues HTTP/1.1\r\nHost: api.github.com\r\n\r\n").unwrap();
    read_head(&mut tls).unwrap().assert_ok();
}

#[test]
fn http2_settings_leave_with_the_answer_to_the_clients() {
    const SETTINGS: u8 = 4;
    let rig = rig();
    let agent = rig.agent("read");
    let config = client_config(&agent.ca_pem, "h2");
    let mut tls = rustls::ClientConnection::new(config, "api.github.com".try_into().unwrap()).unwrap();
    let mut tunnel = agent.tunnel("api.github.com:443").unwrap();
    tls.complete_io(&mut tunnel).unwrap();
    let mut tls = rustls::StreamOwned::new(tls, tunnel);
    tls.flush().unwrap();
    // A whole exchange on another connection gives the proxy time to speak first.
    agent.get(WIDGETS_API).assert_ok();
    tls.sock.set_nonblocking(true).unwrap();
    assert_eq!(tls.read(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
    tls.sock.set_nonblocking(false).unwrap();

    tls.write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").unwrap();
    tls.write_all(&[0, 0, 0, SETTINGS, 0, 0, 0, 0, 0]).unwrap();
    let frames = std::iter::repeat_with(|| {
        let mut head = [0; 9];
        tls.read_exact(&mut head).unwrap();
        let [_, _, length, kind, flags, ..] = head;
        tls.read_exact(&mut vec![0; length.into()]).unwrap();
        (kind, flags == 1)
    });
    let acknowledges = frames.filter(|(kind, _)| *kind == SETTINGS).map(|(_, is_ack)| is_ack);
    assert_eq!(acknowledges.take(2).collect::<Vec<_>>(), [false, true]);
}
