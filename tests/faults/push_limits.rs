//! One step past each limit on a push.

use std::io::Write;

use crate::cases::{packet, request};
use crate::machine::{capped, send_patiently};
use crate::support::github::world::OID;
use crate::support::{Ran, Request, Rig, WIDGETS, read_head};
use crate::{assert_over, rig};

const PATH: &str = "/acme/widgets.git/git-receive-pack";

/// It asks for no report, so a refusal is a plain HTTP answer.
fn commands(count: usize, name: &str) -> String {
    let zeros = "0".repeat(40);
    (0..count).map(|n| packet(&format!("{zeros} {OID} refs/heads/agent/{name}{n}"))).collect::<String>()
        + "0000"
}

fn push(commands: String, pack: &[u8]) -> Request {
    request(&format!("POST github.com{PATH}")).with_body([commands.as_bytes(), pack].concat())
}

fn header(objects: u32) -> Vec<u8> {
    [*b"PACK", 2_u32.to_be_bytes(), objects.to_be_bytes()].concat()
}

#[test]
fn a_pack_that_inflates_hugely_is_refused_before_git_is_run() {
    // A blob of 2^23 bytes.
    let mut object =
        flate2::write::ZlibEncoder::new(b"\xb0\x80\x80\x20".to_vec(), flate2::Compression::default());
    object.write_all(&vec![0; 1 << 23]).unwrap();
    let bomb = push(commands(1, "b"), &[header(100), object.finish().unwrap().repeat(100)].concat());
    let limit = (512 << 20) + 100 * bomb.body.len();
    capped(rig(), |rig| {
        assert_over(send_patiently(rig, "prs", bomb), "inflated size of this pack", limit);
        assert!(!rig.path("state/git/acme+widgets.git").exists());
    });
}

/// A push of one commit, whose few trees each list the next `width` times, under names of this length.
fn nested_trees(rig: &Rig, depth: u32, width: usize, name_bytes: usize) -> Request {
    let sandbox = rig.sandbox("prs").cloned(WIDGETS);
    let git = |arguments: &str, input: &str| {
        std::fs::write(sandbox.path("input"), input).unwrap();
        let mut git = std::process::Command::new("git");
        git.current_dir(sandbox.path("")).args(arguments.split(' '));
        git.stdin(std::fs::File::open(sandbox.path("input")).unwrap()).output().unwrap().stdout
    };
    let id =
        |arguments: &str, input: &str| String::from_utf8(git(arguments, input)).unwrap().trim().to_owned();
    let (mut kind, mut inner) = ("100644 blob", id("hash-object -w --stdin", ""));
    for _ in 0..depth {
        let entries: String = (0..width).map(|n| format!("{kind} {inner}\t{n:0name_bytes$}\n")).collect();
        (kind, inner) = ("040000 tree", id("mktree", &entries));
    }
    let commit = sandbox.git(&format!("commit-tree -m Nested {inner}")).assert_ok().output;
    push(commands(1, "b").replace(OID, commit.trim()), &git("pack-objects --revs --stdout", &commit))
}

#[test]
fn a_list_of_changes_that_is_too_long() {
    capped(rig(), |rig| {
        let refusal = send_patiently(rig, "prs", nested_trees(rig, 2, 140, 1900));
        assert_over(refusal, "list of changes", 64 << 20);
    });
}

#[test]
#[ignore = "git takes a gigabyte; `.ci/run faults` runs it"]
fn trees_that_stand_for_more_paths_than_git_can_hold() {
    // Not `capped`, whose limit on memory git would inherit.
    let rig = rig();
    assert_over(send_patiently(&rig, "prs", nested_trees(&rig, 3, 100, 1000)), "memory", 1 << 30);
}

#[test]
fn commands_and_packs() {
    // One blob of 2^28 bytes.
    let inflating = [&header(1)[..], b"\xb0\x80\x80\x80\x08", &[0; 64]].concat();
    capped(rig(), |rig| {
        for (request, what, limit) in [
            (push(commands(10_001, "b"), b""), "refs in one push", 10_000),
            (push(commands(50, &"b".repeat(60_000)), b""), "size of the body", 2 << 20),
            (push(commands(1, "b"), &header(2_000_001)), "objects in the push", 2_000_000),
            (push(commands(1, "b"), &inflating), "inflated object", 128 << 20),
        ] {
            assert_over(rig.agent("prs").send(request), what, limit);
        }
        let mut tls = rig.agent("prs").raw("github.com");
        let (length, start) = (3_u64 << 30, commands(1, "b"));
        write!(tls, "POST {PATH} HTTP/1.1\r\nHost: github.com\r\nContent-Length: {length}\r\n\r\n{start}")
            .unwrap();
        assert_over(read_head(&mut tls).unwrap(), "size of the push", 2 << 30);
        assert!(rig.github.forwarded().is_empty());
    });
}

/// A commit for `git fast-import`, on top of the branch's last.
fn commit(mark: usize, rest: &str) -> String {
    format!(
        "commit refs/heads/made\nmark :{mark}\ncommitter agent <agent@example.com> {mark} +0000\ndata 0\n{rest}\n"
    )
}

#[test]
fn what_the_commits_hold() {
    let merge =
        |parents: std::ops::Range<usize>| parents.map(|mark| format!("merge :{mark}\n")).collect::<String>();
    let line = |length: usize| (1..=length).map(|mark| commit(mark, "")).collect::<String>();
    let files = |folder: &str, content: fn(usize) -> String| {
        let file = |n| format!("M 644 inline {folder}/{}/{n}\ndata <<END\n{}\nEND\n", n / 100, content(n));
        commit(1, &(0..5001).map(file).collect::<String>())
    };
    let table = [
        (line(17) + &commit(18, &merge(1..17)), "parents is over the limit of 16"),
        (
            line(2) + &(3..504).map(|mark| commit(mark, &merge(1..2))).collect::<String>(),
            "merge commits is over the limit of 500",
        ),
        (files(".github/workflows", |_| "on: push".into()), "protected paths is over the limit of 5000"),
        (
            files("keys", |n| format!("ghp_{}{n:04}", "a1B2".repeat(8))),
            "hold a secret is over the limit of 5000",
        ),
    ];
    capped(rig(), |rig| {
        let sandbox = rig.sandbox("prs").cloned(WIDGETS);
        for (script, refusal) in table {
            std::fs::write(sandbox.path("script"), script).unwrap();
            sandbox.git("update-ref -d refs/heads/made").assert_ok();
            let mut import = std::process::Command::new("git");
            import.arg("--git-dir").arg(sandbox.path(".git")).arg("fast-import");
            Ran::of(import.stdin(std::fs::File::open(sandbox.path("script")).unwrap())).assert_ok();
            sandbox
                .git("-c pack.window=0 push origin made:agent/made")
                .assert_fails_saying(&["too-large", refusal]);
        }
        assert_eq!(rig.github.commit_at(WIDGETS, "agent/made"), None);
    });
}
