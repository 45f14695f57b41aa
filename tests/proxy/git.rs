//! Real git through the proxy.

use crate::cases::{Trial, check, packet, request};
use crate::rig;
use crate::support::github::world::OID;
use crate::support::tls::client_config;
use crate::support::{Sandbox, WIDGETS, gzip};

#[test]
fn clone_push_and_delete_a_branch() {
    let rig = rig();
    let sandbox = rig.sandbox("prs").cloned(WIDGETS);
    assert_eq!(std::fs::read_to_string(sandbox.path("README.md")).unwrap(), WIDGETS.text("README"));
    let commit = sandbox.commit("a.txt", "a");
    sandbox.git("push origin HEAD:agent/topic").assert_ok();
    assert_eq!(rig.github.commit_at(WIDGETS, "refs/heads/agent/topic"), Some(commit));
    sandbox.git("-c protocol.version=0 fetch https://github.com/Acme/Widgets agent/topic").assert_ok();
    sandbox.git("push origin --delete agent/topic").assert_ok();
    assert_eq!(rig.github.commit_at(WIDGETS, "refs/heads/agent/topic"), None);
    assert!(rig.audit().iter().all(|line| line["verdict"] != "deny"), "git's sign-in is no denial");
}

/// Above a megabyte, git first posts a bare flush and then sends the pack in chunks.
fn commit_megabytes(sandbox: &Sandbox) -> String {
    let mut noise = vec![0; 3 << 20];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    sandbox.commit("noise.bin", noise)
}

#[test]
fn a_large_push_is_judged_like_a_small_one() {
    let rig = rig();
    let sandbox = rig.sandbox("prs").cloned(WIDGETS);
    let commit = commit_megabytes(&sandbox);
    sandbox.git("push origin HEAD:main").assert_fails_saying(&["[remote rejected]", "main is protected"]);
    sandbox.git("push origin HEAD:agent/large").assert_ok();
    assert_eq!(rig.github.commit_at(WIDGETS, "refs/heads/agent/large"), Some(commit));
}

#[test]
fn a_push_from_a_shallow_clone_works() {
    let rig = rig();
    let sandbox = rig.sandbox("prs");
    sandbox.git("clone --depth 1 https://github.com/acme/widgets .").assert_ok();
    let commit = sandbox.commit("a.txt", "a");
    sandbox.git("push origin HEAD:refs/heads/agent/shallow").assert_ok();
    assert_eq!(rig.github.commit_at(WIDGETS, "refs/heads/agent/shallow"), Some(commit));
}

#[test]
fn one_forbidden_ref_refuses_the_whole_push_and_git_says_why() {
    let rig = rig();
    let sandbox = rig.sandbox("prs").cloned(WIDGETS);
    let before = rig.github.commit_at(WIDGETS, "refs/heads/main").unwrap();
    let commit = sandbox.commit("a.txt", "a");
    let refused = sandbox.git("push origin HEAD:agent/fine HEAD:main").assert_fails_saying(&[
        "[remote rejected] HEAD -> agent/fine",
        "[remote rejected] HEAD -> main",
        "default branch",
    ]);
    assert_eq!(rig.github.commit_at(WIDGETS, "refs/heads/main").as_ref(), Some(&before));
    assert_eq!(rig.github.commit_at(WIDGETS, "refs/heads/agent/fine"), None);

    let line = rig.audit_line(|line| line["reason"] == "branch-protected");
    assert!(refused.output.contains(line["id"].as_str().unwrap()), "{}", refused.output);
    let main =
        line["accesses"].as_array().unwrap().iter().find(|access| access["ref"]["name"] == "refs/heads/main");
    let change = &main.unwrap()["ref"];
    assert_eq!([&change["old"], &change["new"]], [&before, &commit]);
}

#[test]
fn git_shows_why_a_fetch_or_a_read_only_push_was_denied() {
    let rig = rig();
    let sandbox = rig.sandbox("read").cloned(WIDGETS);
    sandbox.git("fetch https://github.com/acme/secrets").assert_fails_saying(&[
        "remote: ",
        "acme/secrets",
        "agents.read.read_repos",
    ]);
    sandbox.commit("a.txt", "a");
    sandbox.git("push origin HEAD:agent/a").assert_fails_saying(&["`prs`", "agents.read.mode"]);
    assert!(rig.github.requests().iter().all(|request| !request.target.contains("secrets")));
    assert_eq!(rig.github.commit_at(WIDGETS, "refs/heads/agent/a"), None);
}

#[test]
fn only_the_smart_protocol_is_spoken_and_wikis_follow_their_repository() {
    check(
        &rig(),
        r#"
        prs allow            GET github.com/acme/widgets.wiki.git/info/refs?service=git-upload-pack
        prs repo-not-allowed GET github.com/acme/secrets.wiki.git/info/refs?service=git-upload-pack
        prs repo-not-allowed POST github.com/acme/secrets/git-upload-pack 0000
        prs repo-not-allowed push acme/secrets refs/heads/agent/a
        prs deny             GET github.com/acme/widgets.git/info/refs
        prs deny             GET github.com/acme/widgets.git/objects/info/packs
        "#,
    );
}

#[test]
fn commands_that_gits_server_would_accept_cannot_be_hidden() {
    let rig = rig();
    let command = |name: &str| format!("{OID} {OID} refs/heads/{name}");
    let fine = packet(&format!("{}\0report-status", command("agent/a")));
    let mut trial = Trial::new(&rig);
    for body in [
        [
            packet("push-cert\0report-status"),
            packet("\n"),
            packet(&command("main\n")),
            packet("push-cert-end\n"),
        ]
        .concat(),
        [fine.clone(), packet(&format!("shallow {OID}")), packet(&command("main"))].concat(),
        [fine.clone(), packet(&command("main\0agent/b"))].concat(),
        [fine.clone(), packet(&command("main\n"))].concat(),
        [fine.clone(), "0001".into(), packet(&command("main"))].concat(),
        [fine.repeat(3000), packet(&command("main"))].concat(),
        "zzzz".into(),
    ] {
        trial.expect("prs", "deny", request("push acme/widgets unused").with_body(body + "0000"));
    }
    trial.finish();
}

#[test]
fn a_compressed_fetch_request_is_passed_on() {
    let rig = rig();
    let want = format!("want {}\n", rig.github.commit_at(WIDGETS, "refs/heads/main").unwrap());
    let fetch = request("POST github.com/acme/widgets.git/git-upload-pack +Content-Encoding:gzip")
        .with_header("content-type", "application/x-git-upload-pack-request")
        .with_body(gzip([packet(&want), "0000".into(), packet("done\n")].concat().as_bytes()));
    assert!(rig.agent("read").send(fetch).assert_ok().text().contains("PACK"));
}

#[test]
fn what_an_agent_sent_cannot_drive_the_terminal_that_shows_the_denial() {
    let rig = rig();
    for written in [
        "GET github.com/acme/%1B%5B2J/info/refs?service=git-upload-pack",
        "push acme/widgets refs/heads/\u{1b}[2J",
        "push acme/widgets refs/heads/a\u{9b}2J",
        "GET ~/%1B%5B2J%C2%9B",
    ] {
        let reply = rig.agent("prs").send(request(written));
        let text = serde_json::from_slice::<serde_json::Value>(&reply.body)
            .map_or(reply.text(), |json| json["message"].as_str().unwrap().into());
        // git needs the ref's own name back, to match the refusal to it.
        let message = text.replace(&written.replace("push acme/widgets", "ng"), "");
        assert!(
            reply.denied().is_some() && !message.contains(['\u{1b}', '\u{9b}']),
            "{written:?} gave {text:?}"
        );
    }
}

/// Over HTTP/2, git with libcurl 7.88 can hang at the end of a large push when the proxy is busy.
#[test]
fn git_is_steered_to_http1() {
    let rig = rig();
    let agent = rig.agent("prs");
    let mut config = (*client_config(&agent.ca_pem, "h2")).clone();
    config.alpn_protocols.push(b"http/1.1".into());
    let mut tls = rustls::ClientConnection::new(config.into(), "github.com".try_into().unwrap()).unwrap();
    tls.complete_io(&mut agent.tunnel("github.com:443").unwrap()).unwrap();
    assert_eq!(tls.alpn_protocol().map(String::from_utf8_lossy).as_deref(), Some("http/1.1"));
}
