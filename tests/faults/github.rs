//! GitHub resets, stalls, limits, garbles, or is not GitHub.

use std::sync::Arc;

use rcgen::{CertificateParams, Issuer, KeyPair};
use rustls::ServerConfig;
use serde_json::json;

use crate::cases::request;
use crate::machine::{capped, send_patiently};
use crate::raw_origin::{Act, RawOrigin, answer};
use crate::relay::Relay;
use crate::support::tls::{Authority, UPSTREAM_CA};
use crate::support::{Http, Reply, Request, Rig, SECRETS, gzip};
use crate::{assert_serving, rig, rig_routing};

const API: &str = "api.github.com";
const WRITE: &str = r#"POST ~/issues/1/comments {"body":"once"}"#;
const BY_ID: &str = r#"query {node(id:"$widgets.Issue:1"){id}}"#;

/// A fault is a 5xx, and never passes for a denial.
#[track_caller]
fn assert_fault(reply: &Reply) {
    assert!(reply.status >= 500 && reply.denied().is_none(), "{reply:?}");
}

fn try_over(rig: &Rig, http: Http, request: Request) -> hyper::Result<Reply> {
    rig.agent("read").over(http).connect(&request.host).unwrap().send(request)
}

#[test]
fn a_write_is_sent_once_however_its_answer_fails() {
    let origin = RawOrigin::start();
    let rig = rig_routing(API, origin.address);
    let agent = rig.agent("issues");
    let busy = b"HTTP/1.1 503 Busy\r\nRetry-After: 0\r\nContent-Length: 0\r\n\r\n";
    for failure in [&b""[..], b"HTTP/1.1 20", b"\0not HTTP\r\n\r\n", &answer("Content-Length: 9", "{"), busy]
    {
        // The first write goes on a pooled connection, and the second on a new one.
        agent.send(request("GET ~")).assert_ok();
        for _ in 0..2 {
            origin.then(Act::BreakOff(failure.into()));
            let reply = agent.send(request(WRITE));
            assert_fault(&reply);
            if failure == busy {
                break;
            }
            let id = reply.header("x-repogate-id").unwrap();
            rig.audit_line(|line| line["id"] == id && line["kind"] == "outcome" && line["status"] == 502);
        }
        assert_eq!(origin.take_methods()[1..], vec!["POST"; if failure == busy { 1 } else { 2 }]);
    }
}

#[test]
fn an_answer_that_breaks_off_never_looks_complete() {
    let origin = RawOrigin::start();
    let rig = rig_routing(API, origin.address);
    // The second is too long to be gathered before its head is sent.
    for body in ["[]".into(), format!("[{}]", " ".repeat(100_000))] {
        let length = body.len();
        for cut in [
            answer(&format!("Content-Length: {}", length + 1), &body),
            answer("Transfer-Encoding: chunked", format!("{length:x}\r\n{body}\r\n")),
            answer("Transfer-Encoding: chunked", format!("{length:x}\r\n{body}\r\nnot a size\r\n")),
            answer("Connection: close", &body),
        ] {
            for written in ["GET ~/issues/1/timeline", "GET ~/labels", "widgets parent{name}"] {
                for http in [Http::V1, Http::V2] {
                    origin.then(Act::BreakOff(cut.clone()));
                    try_over(&rig, http, request(written)).iter().for_each(assert_fault);
                }
            }
        }
    }
    assert_serving(&rig);
}

#[test]
fn a_garbled_answer_is_never_passed_on_unscreened() {
    let origin = RawOrigin::start();
    let rig = rig_routing(API, origin.address);
    let whole = json!({"parent": {"full_name": "acme/secrets", "description": SECRETS.canary()}}).to_string();
    let (packed, mut flipped) = (gzip(whole.as_bytes()), gzip(whole.as_bytes()));
    *flipped.iter_mut().nth_back(6).unwrap() ^= 1;
    let deep = format!("{}{whole}{}", "[".repeat(100_000), "]".repeat(100_000));
    capped(rig, |rig| {
        for (encoding, body) in [
            ("identity", &whole.as_bytes()[..whole.len() - 1]),
            ("identity", deep.as_bytes()),
            ("identity", &packed),
            ("gzip", whole.as_bytes()),
            ("gzip", &packed[..packed.len() - 4]),
            ("gzip", &flipped),
        ] {
            origin.then(Act::Answer(answer(
                &format!("Content-Encoding: {encoding}\r\nContent-Length: {}", body.len()),
                body,
            )));
            let reply = rig.agent("read").send(request("GET ~ +Accept-Encoding:gzip"));
            assert_fault(&reply);
            assert!(!reply.text().contains("CANARY"), "{reply:?}");
        }
    });
}

#[test]
#[ignore = "takes seconds in a debug build; `.ci/run faults` runs it"]
fn an_answer_that_inflates_hugely_is_a_502() {
    let (origin, body) = (RawOrigin::start(), gzip(&vec![b' '; 1 << 20]).repeat(4096));
    origin.then(Act::Answer(answer(
        &format!("Content-Encoding: gzip\r\nContent-Length: {}", body.len()),
        body,
    )));
    capped(rig_routing(API, origin.address), |rig| {
        let reply = send_patiently(rig, "read", request("GET ~ +Accept-Encoding:gzip"));
        assert!(reply.status == 502 && reply.text().contains(&format!("limit of {}", 64 << 20)), "{reply:?}");
    });
}

#[test]
fn a_look_up_that_fails_decides_nothing_and_is_not_remembered() {
    let rig = rig();
    for broken in [
        Reply::new(502, "<html>"),
        Reply::new(200, r#"{"data":{"nodes":[{"__typename":"Iss"#),
        Reply::of_json(200, json!({"data": {"nodes": []}})),
        Reply::of_json(200, json!({"data": {"nodes": [null]}, "errors": [{"message": "Timeout"}]})),
        Reply::redirect("https://api.github.com/graphql"),
    ] {
        rig.github.script(move |_| Some(broken.clone()));
        assert_fault(&rig.agent("read").send(request(BY_ID)));
    }
    assert!(rig.github.forwarded().is_empty());
    rig.github.clear_scripts();
    rig.agent("read").send(request(BY_ID)).assert_ok();
}

#[test]
fn githubs_rate_limit_reaches_the_client_as_it_was_sent() {
    let rig = rig();
    let limited =
        Reply::error(403, "You have exceeded a secondary rate limit").with_header("retry-after", "77");
    let sent = limited.clone();
    rig.github.script(move |_| Some(sent.clone()));
    let reply = rig.agent("issues").send(request(WRITE));
    assert_eq!((reply.status, reply.header("retry-after"), reply.denied()), (403, Some("77"), None));
    assert_eq!((reply.body, rig.github.requests().len()), (limited.body, 1));
}

#[test]
fn a_slow_answer_holds_up_no_other_request() {
    let relay = Relay::start();
    let rig = rig_routing("codeload.github.com", relay.server.address);
    let mut connection = rig.agent("read").connect("codeload.github.com").unwrap();
    let waiting =
        std::thread::spawn(move || connection.send(request("GET codeload.github.com/acme/widgets/zip/main")));
    let _held = relay.next_request();
    assert_serving(&rig);
    relay.answer_with(http::Response::new("at last".into()));
    assert_eq!(waiting.join().unwrap().unwrap().text(), "at last");
}

/// Signed by the CA that the proxy trusts, and valid between these years.
fn dated(from: i32, until: i32) -> Arc<ServerConfig> {
    let issuer =
        Issuer::from_ca_cert_pem(&UPSTREAM_CA.pem(), KeyPair::from_pem(&UPSTREAM_CA.key_pem()).unwrap())
            .unwrap();
    let (mut params, key) = (CertificateParams::new([API.to_owned()]).unwrap(), KeyPair::generate().unwrap());
    [params.not_before, params.not_after] = [from, until].map(|year| rcgen::date_time_ymd(year, 1, 1));
    let builder = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    builder
        .with_single_cert(vec![params.signed_by(&key, &issuer).unwrap().into()], key.into())
        .unwrap()
        .into()
}

#[test]
fn a_server_with_a_bad_certificate_is_sent_nothing() {
    assert_serving(&rig_routing(API, RawOrigin::with_tls(dated(2000, 3000)).address));
    for (tls, cause) in [
        (dated(2000, 2001), "expired"),
        (dated(2999, 3000), "not valid yet"),
        (UPSTREAM_CA.server_config(&["models.test"]), "not valid for name"),
        (Authority::new("Another CA").server_config(&[API]), "UnknownIssuer"),
    ] {
        let origin = RawOrigin::with_tls(tls);
        let rig = rig_routing(API, origin.address);
        for written in [WRITE, BY_ID] {
            let reply = rig.agent("issues").send(request(written));
            assert_fault(&reply);
            assert!(reply.text().contains(cause), "{reply:?}");
        }
        assert_eq!(origin.take_methods(), [""; 0]);
    }
}
