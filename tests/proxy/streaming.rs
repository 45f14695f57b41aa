//! Bodies flow as they come, with back-pressure; only what must be judged is held, under a limit.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use futures_util::StreamExt;
use serde_json::json;

use crate::cases::request;
use crate::relay::{Relay, next_text, pipe};
use crate::support::{Http, eventually, gzip, read_head};
use crate::{rig, rig_with, routing};

#[test]
fn a_fetch_reaches_the_client_before_it_has_ended() {
    let relay = Relay::start();
    let rig = rig_with(json!({"upstream": routing("github.com:443", &relay.server)}));
    for http in [Http::V1, Http::V2] {
        let (sender, body) = pipe();
        relay.answer_with(http::Response::new(body));
        let fetch = request("POST github.com/acme/widgets.git/git-upload-pack");
        let mut connection = rig.agent("read").over(http).connect("github.com").unwrap();
        let mut answer = Body::new(connection.stream(fetch, "0000".into()).unwrap().into_body());
        for part in ["first", "second"] {
            sender.send(part);
            assert_eq!(next_text(&mut answer).as_deref(), Some(part));
        }
        drop(sender);
        assert_eq!(next_text(&mut answer), None);
    }
}

#[test]
fn an_upload_reaches_github_before_it_has_ended() {
    let relay = Relay::start();
    let rig = rig_with(json!({"upstream": routing("github.com:443", &relay.server)}));
    let upload = request(&format!("PUT github.com/acme/widgets.git/info/lfs/objects/{}", "a".repeat(64)));
    let (sender, body) = pipe();
    sender.send("start");
    let mut connection = rig.agent("prs").connect("github.com").unwrap();
    let pushing = std::thread::spawn(move || connection.stream(upload, body).unwrap().status());
    let mut received = Body::new(relay.next_request().into_body());
    assert_eq!(next_text(&mut received).as_deref(), Some("start"));
    sender.send("more");
    assert_eq!(next_text(&mut received).as_deref(), Some("more"));
    drop(sender);
    assert_eq!(next_text(&mut received), None);
    relay.answer_with(http::Response::default());
    assert_eq!(pushing.join().unwrap(), 200);
}

#[test]
fn a_client_that_stops_reading_stops_the_download() {
    const CHUNK: usize = 1 << 16;
    let relay = Relay::start();
    let rig = rig_with(json!({"upstream": routing("codeload.github.com:443", &relay.server)}));
    let sent = Arc::new(AtomicUsize::new(0));
    let counter = sent.clone();
    let endless = futures_util::stream::repeat(Bytes::from(vec![0; CHUNK])).map(move |chunk| {
        counter.fetch_add(CHUNK, Ordering::SeqCst);
        std::io::Result::Ok(chunk)
    });
    relay.answer_with(http::Response::new(Body::from_stream(endless)));
    let mut connection = rig.agent("read").connect("codeload.github.com").unwrap();
    let _unread =
        connection.stream(request("GET codeload.github.com/acme/widgets/zip/main"), Body::empty()).unwrap();
    eventually("the download to stall", || {
        let before = sent.load(Ordering::SeqCst);
        assert!(before < 100 << 20, "the proxy keeps reading");
        std::thread::sleep(Duration::from_millis(200));
        (sent.load(Ordering::SeqCst) == before).then_some(())
    });
}

#[test]
fn a_download_that_breaks_off_does_not_look_complete() {
    let relay = Relay::start();
    let rig = rig_with(json!({"upstream": routing("codeload.github.com:443", &relay.server)}));
    let (sender, body) = pipe();
    relay.answer_with(http::Response::new(body));
    let mut connection = rig.agent("read").connect("codeload.github.com").unwrap();
    let answer =
        connection.stream(request("GET codeload.github.com/acme/widgets/zip/main"), Body::empty()).unwrap();
    drop(relay);
    assert!(crate::support::run(crate::support::Reply::read(answer)).is_err());
    drop(sender);
}

#[test]
fn expect_100_continue_is_answered_for_judged_and_for_streamed_bodies() {
    let rig = rig();
    let body = r#"{"title":"x"}"#;
    for (host, path) in [("api.github.com", "issues"), ("uploads.github.com", "releases/1/assets?name=a")] {
        let mut tls = rig.agent("maintain").raw(host);
        let length = body.len();
        write!(tls, "POST /repos/acme/widgets/{path} HTTP/1.1\r\nHost: {host}\r\nExpect: 100-continue\r\nContent-Length: {length}\r\n\r\n").unwrap();
        assert_eq!(read_head(&mut tls).unwrap().status, 100);
        write!(tls, "{body}").unwrap();
        assert_eq!(read_head(&mut tls).unwrap().status, 201);
        assert_eq!(rig.github.requests().pop().unwrap().body, body);
    }
}

#[test]
fn a_body_too_large_to_judge_is_refused_without_being_read() {
    let rig = rig();
    for path in ["/graphql", "/repos/acme/widgets/issues"] {
        let mut tls = rig.agent("issues").raw("api.github.com");
        write!(tls, "POST {path} HTTP/1.1\r\nHost: api.github.com\r\nContent-Length: 4000000000\r\n\r\n")
            .unwrap();
        read_head(&mut tls).unwrap().assert_denied("too-large");
    }
    assert!(rig.github.requests().is_empty());
}

#[test]
fn pages_and_conditional_requests_work() {
    let rig = rig();
    let agent = rig.agent("read");
    let first = agent.send(request("GET ~/issues?per_page=3")).assert_ok();
    let next = first.header("link").unwrap().split(['<', '>']).nth(1).unwrap();
    assert_eq!(agent.get(next).assert_ok().json().as_array().unwrap().len(), 2);
    let again =
        request("GET ~/issues?per_page=3").with_header("if-none-match", first.header("etag").unwrap());
    assert_eq!(agent.send(again).status, 304);
}

#[test]
fn the_limit_holds_for_a_body_that_does_not_announce_its_size() {
    let rig = rig();
    let agent = rig.agent("issues");
    let spaces =
        futures_util::stream::repeat(Bytes::from(vec![b' '; 1 << 20])).take(1024).map(std::io::Result::Ok);
    // Over HTTP/2 the answer can be read while the body is still being sent.
    let mut connection = rig.agent("issues").over(Http::V2).connect("api.github.com").unwrap();
    let answer = connection.stream(request("POST ~/issues"), Body::from_stream(spaces)).unwrap();
    assert_eq!(answer.headers()["x-repogate-denied"], "too-large");

    let bomb = request("POST ~/issues +Content-Encoding:gzip").with_body(gzip(&vec![b' '; 64 << 20]));
    agent.send(bomb).assert_denied("too-large");
    assert!(rig.github.requests().is_empty());
}

#[test]
fn a_client_that_hangs_up_ends_the_download_and_is_logged() {
    let relay = Relay::start();
    let rig = rig_with(json!({"upstream": routing("codeload.github.com:443", &relay.server)}));
    let (sender, body) = pipe();
    relay.answer_with(http::Response::new(body));
    let mut tls = rig.agent("read").raw("codeload.github.com");
    write!(tls, "GET /acme/widgets/zip/main HTTP/1.1\r\nHost: codeload.github.com\r\n\r\n").unwrap();
    read_head(&mut tls).unwrap().assert_ok();
    drop(tls);
    eventually("the upstream request to end", || sender.is_abandoned().then_some(()));
    rig.audit_line(|line| line["host"] == "codeload.github.com" && line["verdict"] == "allow");
}
