//! Real git, with nothing in its environment but what a sandbox is given.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

use super::{Agent, PATIENCE, Repo};

pub struct Sandbox {
    folder: TempDir,
    proxy_url: String,
}

/// How a program ended, and all that it printed.
#[derive(Debug)]
pub struct Ran {
    pub succeeded: bool,
    pub output: String,
}

impl Sandbox {
    pub fn new(agent: &Agent) -> Self {
        let folder = TempDir::new().unwrap();
        std::fs::write(folder.path().join("ca.pem"), &agent.ca_pem).unwrap();
        std::fs::create_dir(folder.path().join("work")).unwrap();
        Self { folder, proxy_url: format!("http://{}:{}@{}", agent.name, agent.secret, agent.proxy) }
    }

    /// In the working folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("work").join(name)
    }

    /// `arguments` are split at spaces.
    pub fn git(&self, arguments: &str) -> Ran {
        let mut git = clean_git(&self.path(""));
        git.env("HTTPS_PROXY", &self.proxy_url).env("GIT_SSL_CAINFO", self.folder.path().join("ca.pem"));
        Ran::of(git.args(arguments.split(' ')))
    }

    /// Into the working folder.
    #[track_caller]
    pub fn cloned(self, repo: Repo) -> Self {
        self.git(&format!("clone https://github.com/{repo}.git .")).assert_ok();
        self
    }

    /// Gives the new commit's id.
    pub fn commit(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let file = self.path(name);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, content).unwrap();
        self.git("add --all").assert_ok();
        self.git("commit --message Change").assert_ok();
        self.git("rev-parse HEAD").assert_ok().output.trim().into()
    }
}

impl Ran {
    /// A program that hangs is killed with its children, and fails the test.
    pub fn of(command: &mut Command) -> Self {
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).spawn().unwrap();
        let (group, (finished, watch)) = (Pid::from_child(&child), mpsc::channel::<()>());
        std::thread::spawn(move || {
            if watch.recv_timeout(PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
                kill_process_group(group, Signal::KILL).ok();
            }
        });
        let ended = child.wait_with_output().unwrap();
        drop(finished);
        assert!(ended.status.code().is_some(), "{command:?} hung or crashed: {ended:?}");
        let output = String::from_utf8_lossy(&[ended.stdout, ended.stderr].concat()).into();
        Self { succeeded: ended.status.success(), output }
    }

    #[track_caller]
    pub fn assert_ok(self) -> Self {
        assert!(self.succeeded, "failed:\n{}", self.output);
        self
    }

    #[track_caller]
    pub fn assert_fails_saying(self, phrases: &[&str]) -> Self {
        assert!(!self.succeeded, "succeeded:\n{}", self.output);
        for phrase in phrases {
            assert!(self.output.contains(phrase), "{phrase:?} is not in:\n{}", self.output);
        }
        self
    }
}

pub(super) fn clean_git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder).stdin(Stdio::null()).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    git.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_TERMINAL_PROMPT", "0")]);
    for role in ["AUTHOR", "COMMITTER"] {
        git.env(format!("GIT_{role}_NAME"), "agent").env(format!("GIT_{role}_EMAIL"), "agent@example.com");
    }
    git
}
