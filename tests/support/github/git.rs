//! Real repositories behind `git http-backend`, each made on first use.

use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::Command;

use parking_lot::Mutex;
use tempfile::TempDir;

use super::super::sandbox::{Ran, clean_git};
use super::world::Repo;
use super::{Reply, Request};

pub struct Repositories(Mutex<TempDir>);

impl Default for Repositories {
    fn default() -> Self {
        Self(TempDir::new().unwrap().into())
    }
}

impl Repositories {
    pub fn smart_http(&self, request: &Request, repo: Repo, path: &str) -> Reply {
        let folder = self.folder(repo);
        let header = |name| request.header(name).unwrap_or_default();
        let mut backend = clean_git(&folder);
        backend.arg("http-backend").env("GIT_PROJECT_ROOT", &folder).envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REMOTE_USER", "agent"),
            ("REQUEST_METHOD", &request.method),
            ("PATH_INFO", &format!("/{path}")),
            ("QUERY_STRING", request.target.split_once('?').map_or("", |(_, query)| query)),
            ("CONTENT_TYPE", header("content-type")),
            ("HTTP_CONTENT_ENCODING", header("content-encoding")),
            ("GIT_PROTOCOL", header("git-protocol")),
        ]);
        let output = fed(&mut backend, &request.body).output().unwrap().stdout;
        let Some(end) = memchr::memmem::find(&output, b"\r\n\r\n") else { return Reply::new(500, "") };
        let head = String::from_utf8_lossy(&output[..end]);
        let fields = head.lines().filter_map(|line| line.split_once(": "));
        fields.fold(Reply::new(200, output[end + 4..].to_vec()), |reply, (name, value)| match name {
            "Status" => Reply { status: value.split(' ').next().unwrap().parse().unwrap(), ..reply },
            _ => reply.with_header(name, value),
        })
    }

    pub fn commit_at(&self, repo: Repo, name: &str) -> Option<String> {
        let ran = Ran::of(clean_git(&self.folder(repo)).args(["rev-parse", "--verify", name]));
        ran.succeeded.then(|| ran.output.trim().into())
    }

    /// After the empty first commit, one that adds README.md, on the default branch, `agent/feature`, `colleague` and `release/1`, tagged `v1`.
    fn folder(&self, repo: Repo) -> PathBuf {
        let root = self.0.lock();
        let folder = root.path().join(repo.name);
        if !folder.exists() {
            let (default, readme) = (repo.default_branch, repo.text("README"));
            Ran::of(clean_git(root.path()).args(["init", "--bare", "--template=", "-b", default, repo.name]))
                .assert_ok();
            let config = "[core]\nbare = true\n[uploadpack]\nallowFilter = true\nallowAnySHA1InWant = true\n[receive]\nautogc = false\n";
            std::fs::write(folder.join("config"), config).unwrap();
            let by = "committer maintainer <maintainer@example.com> 1767323045 +0000";
            let mut script = format!(
                "commit refs/heads/{default}\n{by}\ndata 5\nStart\n\
                 commit refs/heads/{default}\nmark :1\n{by}\ndata 4\nRead\nM 644 inline README.md\ndata {}\n{readme}\n",
                readme.len()
            );
            for name in ["heads/agent/feature", "heads/colleague", "heads/release/1", "tags/v1"] {
                script += &format!("reset refs/{name}\nfrom :1\n\n");
            }
            Ran::of(fed(clean_git(&folder).arg("fast-import"), script.as_bytes())).assert_ok();
        }
        folder
    }
}

/// Through a file, which cannot fill up as a pipe does.
fn fed<'a>(command: &'a mut Command, input: &[u8]) -> &'a mut Command {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).unwrap();
    file.rewind().unwrap();
    command.stdin(file)
}
