//! Redirects, signed URLs and LFS.

use serde_json::{Value, json};

use crate::cases::{check, request};
use crate::support::{Agent, Reply, Request, WIDGETS};
use crate::{rig, rig_with};

const BATCH: &str = "github.com/acme/widgets.git/info/lfs/objects/batch";

#[test]
fn a_signed_url_opens_for_the_agent_that_was_given_it_and_exactly_as_given() {
    // `hosts` is no way to these.
    let rig = rig_with(json!({"defaults": {"hosts": ["*.githubusercontent.com", "*.windows.net"]}}));
    for (agent, written) in [
        ("read", "GET ~/releases/assets/5 +Accept:application/octet-stream"),
        ("issues", "GET ~/actions/jobs/8/logs"),
        ("prs", "GET ~/actions/artifacts/9/zip"),
        ("merge", "GET github.com/acme/widgets/releases/download/v1/a.zip"),
    ] {
        let url = rig.github.answer(request(written)).header("location").unwrap().to_owned();
        check(&rig, &format!("{agent} deny GET {url}"));
        let redirect = rig.agent(agent).send(request(written));
        assert_eq!((redirect.status, redirect.header("location")), (302, Some(&*url)));
        assert_eq!(rig.github.requests().len(), 1, "the redirect was followed");

        let (foreign, unsigned) = (url.replace("1001", "1002"), url.split('?').next().unwrap());
        check(
            &rig,
            &format!(
                "maintain deny GET {url}
                {agent} deny GET {foreign}
                {agent} deny GET {unsigned}
                {agent} deny GET {url}&more=1
                {agent} deny PUT {url} bytes"
            ),
        );
        assert_eq!(rig.agent(agent).get(&url).assert_ok().text(), WIDGETS.text("Stored"));
        let token = crate::support::github::token_of(&rig.github.forwarded()[0]);
        assert_ne!(token.as_deref(), Some(crate::support::github::TOKEN));
    }
}

#[test]
fn a_redirect_into_a_foreign_repository_opens_nothing() {
    let rig = rig();
    let agent = rig.agent("read");
    for target in [
        "https://api.github.com/repos/acme/secrets/issues/1",
        "https://api.github.com/repositories/1002/issues/1",
        "https://codeload.github.com/acme/secrets/zip/main?token=signed",
    ] {
        rig.github.script(move |request| request.path().contains("widgets").then(|| Reply::redirect(target)));
        for written in ["GET ~/issues/1", "GET ~/zipball/main"] {
            assert_eq!(agent.send(request(written)).status, 302);
            agent.get(target).assert_denied("repo-not-allowed");
        }
    }
    assert!(rig.github.forwarded().iter().all(|request| request.path().contains("widgets")));
}

#[test]
fn an_archive_is_fetched_through_its_redirect() {
    let rig = rig();
    let agent = rig.agent("read");
    let redirect = agent.send(request("GET ~/zipball/main"));
    assert!(agent.get(redirect.header("location").unwrap()).assert_ok().text().contains(&WIDGETS.canary()));
}

fn batch(agent: &Agent, operation: &str) -> Reply {
    let objects = json!({"operation": operation, "objects": [{"oid": "a".repeat(64), "size": 5}]});
    agent.send(Request::new("POST", BATCH).with_json(objects).with_header("accept-encoding", "gzip"))
}

fn follow(method: &str, action: &Value) -> Request {
    let headers = action["header"].as_object().into_iter().flatten();
    let request = Request::new(method, action["href"].as_str().unwrap());
    headers.fold(request, |request, (name, value)| request.with_header(name, value.as_str().unwrap()))
}

#[test]
fn lfs_downloads_in_read_mode_and_uploads_from_prs_mode() {
    let rig = rig();
    let (reader, writer) = (rig.agent("read"), rig.agent("prs"));
    let actions = &batch(&reader, "download").assert_ok().json()["objects"][0]["actions"];
    assert_eq!(reader.send(follow("GET", &actions["download"])).text(), WIDGETS.text("Stored"));
    batch(&reader, "upload").assert_denied("mode-too-low");

    let actions = &batch(&writer, "upload").assert_ok().json()["objects"][0]["actions"];
    for (method, name, authorization) in
        [("PUT", "upload", "AWS4-HMAC-SHA256 signed"), ("POST", "verify", "RemoteAuth granted")]
    {
        let sent = follow(method, &actions[name]).with_json(json!({"size": 5}));
        assert!(reader.send(sent.clone()).denied().is_some());
        writer.send(sent.clone()).assert_ok();
        let got = rig.github.forwarded().pop().unwrap();
        assert_eq!((got.header("authorization"), &got.body), (Some(authorization), &sent.body));
    }
}

#[test]
fn lfs_is_judged_by_its_operation_and_repository() {
    let table = r#"
        read allow            GET LFS/locks
        read mode-too-low     POST LFS/locks {"path":"a.bin"}
        prs  allow            POST LFS/locks/verify {}
        read deny             POST LFS/objects/batch {"objects":[]}
        read deny             POST LFS/objects/batch {"operation":"UPLOAD","objects":[]}
        read malformed        POST LFS/objects/batch {"operation":"upload","operation":"download","objects":[]}
        prs  repo-not-allowed POST github.com/acme/secrets.git/info/lfs/objects/batch {"operation":"download","objects":[]}
    "#;
    check(&rig(), &table.replace("LFS", "github.com/acme/widgets.git/info/lfs"));
}
