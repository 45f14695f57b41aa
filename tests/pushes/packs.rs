use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::support::{Reply, Request, Rig, Sandbox, WIDGETS};
use crate::{clone, rig, run, token};

/// What `git pack-objects` makes of `input`.
fn pack(sandbox: &Sandbox, options: &[&str], input: &str) -> Vec<u8> {
    let mut git = Command::new("git");
    git.current_dir(sandbox.path("")).args(["pack-objects", "--stdout", "--quiet"]).args(options);
    let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    git.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    git.wait_with_output().unwrap().stdout
}

fn body(commit: &str, pack: &[u8]) -> Vec<u8> {
    let command = format!("{} {commit} refs/heads/agent/by-hand\0 report-status", "0".repeat(40));
    [format!("{:04x}{command}0000", command.len() + 4).as_bytes(), pack].concat()
}

fn push(rig: &Rig, body: Vec<u8>) -> Reply {
    let request = Request::new("POST", "github.com/acme/widgets.git/git-receive-pack");
    rig.agent("prs")
        .send(request.with_header("content-type", "application/x-git-receive-pack-request").with_body(body))
}

fn long_text(last_line: &str) -> String {
    (0..2000).map(|line| format!("line {}\n", line * 7919 % 10007)).collect::<String>() + last_line
}

#[test]
fn a_thin_pack_is_completed_judged_and_forwarded_as_it_came() {
    let (rig, person) = rig(json!({}));
    let base = person.commit("long.txt", long_text(""));
    run(&person, &["push origin HEAD:main"]);
    let thin = |last_line: &str| {
        run(&person, &[&format!("reset --hard {base}")]);
        let commit = person.commit("long.txt", long_text(last_line));
        let pack = pack(&person, &["--revs", "--thin"], &format!("{commit}\n^{base}\n"));
        assert!(pack.len() < 1000, "the pack should lean on the file's earlier version");
        (body(&commit, &pack), commit)
    };
    assert_eq!(push(&rig, thin(&token()).0).denied(), Some("secret-in-request"));
    let (sent, commit) = thin("harmless");
    push(&rig, sent.clone()).assert_ok();
    assert_eq!(rig.github.commit_at(WIDGETS, "refs/heads/agent/by-hand"), Some(commit));
    assert_eq!(rig.github.forwarded().pop().unwrap().body, sent);
}

#[test]
fn a_secret_that_no_commit_reaches_is_refused() {
    let (rig, person) = rig(json!({}));
    std::fs::write(person.path("loose"), token()).unwrap();
    let blob = person.git("hash-object -w loose").assert_ok().output;
    let tip = rig.github.commit_at(WIDGETS, "main").unwrap();
    assert_eq!(push(&rig, body(&tip, &pack(&person, &[], &blob))).denied(), Some("secret-in-request"));
}

#[test]
fn what_cannot_be_judged_is_denied() {
    let (rig, person) = rig(json!({}));
    let commit = person.commit("a.txt", "a");
    let whole = pack(&person, &["--revs"], &format!("{commit}\n"));
    let too_many = [&b"PACK\0\0\0\x02"[..], &u32::MAX.to_be_bytes()].concat();
    for (pack, reason) in [
        (&whole[..whole.len() / 2], "malformed"),
        (&b""[..], "malformed"),
        (&too_many[..], "too-large"),
        (&pack(&person, &[], "")[..], "repo-unresolved"),
    ] {
        assert_eq!(push(&rig, body(&commit, pack)).denied(), Some(reason));
    }
    assert_eq!(rig.github.commit_at(WIDGETS, "refs/heads/agent/by-hand"), None);
}

#[test]
fn an_object_that_claims_to_inflate_hugely_is_refused_by_its_header() {
    let (rig, _) = rig(json!({}));
    // One blob of 2^32 bytes.
    let bomb = [&b"PACK\0\0\0\x02\0\0\0\x01"[..], b"\xb0\x80\x80\x80\x80\x01", &[0; 64]].concat();
    let refused = push(&rig, body(&"1".repeat(40), &bomb));
    assert_eq!(refused.denied(), Some("too-large"));
    assert!(refused.text().contains("inflated object"), "{}", refused.text());
}

#[test]
fn when_history_cannot_be_fetched_nothing_passes() {
    let (mut rig, _) = rig(json!({}));
    rig.restart();
    let agent = clone(&rig, "prs", "--quiet");
    agent.commit("a.txt", "a");
    rig.github.script(|request| request.target.contains("git-upload-pack").then(|| Reply::new(500, "")));
    agent.git("push origin HEAD:agent/x").assert_fails_saying(&["503"]);
    rig.github.clear_scripts();
    run(&agent, &["push origin HEAD:agent/x"]);
}

#[test]
fn concurrent_pushes_share_a_cache_that_can_be_lost_at_any_time() {
    let (rig, _) = rig(json!({}));
    let agents: Vec<_> = (0..6).map(|_| clone(&rig, "prs", "--quiet")).collect();
    crate::support::eventually("the cache to go", || std::fs::remove_dir_all(rig.path("state/git")).ok());
    std::thread::scope(|scope| {
        for (index, agent) in agents.iter().enumerate() {
            scope.spawn(move || {
                for round in 0..2 {
                    agent.commit("a.txt", format!("{index} {round}"));
                    run(agent, &[&format!("push origin HEAD:refs/heads/agent/{index}")]);
                }
            });
        }
    });
    let stored = crate::support::Ran::of(
        Command::new("git").arg("--git-dir").arg(rig.path("state/git/acme+widgets.git")).args([
            "cat-file",
            "--batch-check",
            "--batch-all-objects",
        ]),
    );
    assert!(stored.output.contains(" commit ") && !stored.output.contains(" blob "), "{}", stored.output);
}
