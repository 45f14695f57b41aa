//! A running `repogate serve`, which is killed when dropped.

use std::fs::File;
use std::net::SocketAddr;
use std::process::{Child, Command, ExitStatus, Stdio};

pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};
use tempfile::NamedTempFile;

use super::eventually;

pub struct Process {
    pub proxy: SocketAddr,
    pub admin: SocketAddr,
    child: Guard,
    output: NamedTempFile,
}

struct Guard(Child);

impl Process {
    /// Waits until both ports are open. Gives what the program printed if it stops instead.
    pub fn start(mut command: Command) -> Result<Self, String> {
        let output = NamedTempFile::new().unwrap();
        let sink = || File::options().append(true).open(&output).unwrap();
        let mut child = Guard(command.stdin(Stdio::null()).stdout(sink()).stderr(sink()).spawn().unwrap());
        let (proxy, admin) = eventually("repogate to open its ports", || {
            let stopped = child.0.try_wait().unwrap().is_some();
            let printed = std::fs::read_to_string(&output).unwrap();
            let address = |label| {
                let mut lines = printed.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
                lines.find_map(|line| line.strip_prefix(label)?.trim().parse().ok())
            };
            if stopped { Some(Err(printed)) } else { address("proxy: ").zip(address("admin: ")).map(Ok) }
        })?;
        Ok(Self { proxy, admin, child, output })
    }

    /// Standard output and standard error so far.
    pub fn output(&self) -> String {
        std::fs::read_to_string(&self.output).unwrap()
    }

    pub fn id(&self) -> u32 {
        self.child.0.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child.0), signal).unwrap();
    }

    pub fn wait(&mut self) -> ExitStatus {
        eventually("repogate to stop", || self.child.0.try_wait().unwrap())
    }

    /// SIGKILL, as in a crash.
    pub fn kill(&mut self) {
        self.child.0.kill().unwrap();
        self.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("repogate printed:\n{}", self.output());
        }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}
