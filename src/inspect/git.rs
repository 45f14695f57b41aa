//! Runs git on untrusted objects: with no configuration but ours, no credential, and bounded resources.

use std::io::{BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{ChildStdout, Command, Stdio};

use rustix::process::Pid;

use super::Error;
use super::relay::Relay;
use crate::policy::{Denial, Reason};
pub use crate::resolve::push::is_object_id;

const CPU_SECONDS: u64 = 120;
/// What GitHub sends is trusted, and a large history takes long to index.
const FETCH_CPU_SECONDS: u64 = 3600;
const MAX_OUTPUT_BYTES: u64 = 64 << 20;
const SETTINGS: [(&str, &str); 16] = [
    ("core.fsync", "none"),
    ("core.bigFileThreshold", "32m"),
    ("core.deltaBaseCacheLimit", "32m"),
    ("core.packedGitLimit", "32m"),
    ("core.packedGitWindowSize", "8m"),
    ("core.hooksPath", "/dev/null"),
    ("pack.threads", "1"),
    ("gc.autoDetach", "false"),
    ("maintenance.autoDetach", "false"),
    ("fetch.writeCommitGraph", "true"),
    ("protocol.version", "2"),
    ("protocol.allow", "never"),
    ("http.followRedirects", "false"),
    ("http.lowSpeedLimit", "1"),
    ("http.lowSpeedTime", "120"),
    ("safe.directory", "*"),
];

#[derive(Clone, Copy)]
pub struct Git<'g> {
    pub repository: &'g Path,
    /// Where new objects go, so that nothing unjudged enters the cache.
    pub scratch: Option<&'g Path>,
    /// Without one, git cannot reach the network.
    pub relay: Option<&'g Relay>,
}

impl Git<'_> {
    pub fn command(self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.args(arguments).current_dir(self.repository).stdin(Stdio::null()).env_clear();
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path))).env("GIT_DIR", ".");
        command.envs([
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_CONFIG_GLOBAL", "/dev/null"),
            ("GIT_NO_REPLACE_OBJECTS", "1"),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_FLUSH", "0"),
        ]);
        if let Some(scratch) = self.scratch {
            command.env("GIT_OBJECT_DIRECTORY", scratch).env("GIT_ALTERNATE_OBJECT_DIRECTORIES", "objects");
        }
        let online = self.relay.map(|relay| {
            [
                ("remote.origin.url", &*relay.url),
                ("http.extraHeader", &relay.header),
                ("protocol.http.allow", "always"),
            ]
        });
        let settings: Vec<_> = SETTINGS.into_iter().chain(online.into_iter().flatten()).collect();
        for (index, (key, value)) in settings.iter().enumerate() {
            command
                .env(format!("GIT_CONFIG_KEY_{index}"), key)
                .env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        command.env("GIT_CONFIG_COUNT", settings.len().to_string());
        if self.relay.is_none() {
            command.env("GIT_NO_LAZY_FETCH", "1");
        }
        command
    }

    pub fn output(self, arguments: &[&str]) -> Result<Vec<u8>, Error> {
        let cpu_seconds = if arguments.first() == Some(&"fetch") { FETCH_CPU_SECONDS } else { CPU_SECONDS };
        stream(self.command(arguments), cpu_seconds, |stdout| {
            let mut output = Vec::new();
            if stdout.take(MAX_OUTPUT_BYTES + 1).read_to_end(&mut output)? as u64 > MAX_OUTPUT_BYTES {
                return Err(
                    Denial::too_large("the size of the list of changes", MAX_OUTPUT_BYTES as usize).into()
                );
            }
            Ok(output)
        })
    }

    pub fn lines(self, arguments: &[&str]) -> Result<Vec<String>, Error> {
        Ok(String::from_utf8_lossy(&self.output(arguments)?).lines().map(String::from).collect())
    }
}

/// Runs a command while `read` takes all its output.
pub fn stream<T>(
    mut command: Command,
    cpu_seconds: u64,
    read: impl FnOnce(&mut BufReader<ChildStdout>) -> Result<T, Error>,
) -> Result<T, Error> {
    // A file, since a pipe that nobody reads yet could fill up and stall git.
    let mut complaints = tempfile::tempfile_in(command.get_current_dir().unwrap_or(Path::new(".")))?;
    let spawned = command.stdout(Stdio::piped()).stderr(complaints.try_clone()?).spawn();
    let mut child =
        spawned.map_err(|error| Error::Fault(format!("the proxy needs git, and cannot run it: {error}")))?;
    limit_cpu(Pid::from_child(&child), cpu_seconds);
    let stdout = child.stdout.take().ok_or_else(|| Error::Fault("git has no output".into()));
    let outcome = stdout.and_then(|stdout| read(&mut BufReader::with_capacity(64 << 10, stdout)));
    if outcome.is_err() {
        let _ = child.kill();
    }
    let status = child.wait()?;
    let value = outcome?;
    let mut said = Vec::new();
    std::io::Seek::rewind(&mut complaints)?;
    complaints.take(4096).read_to_end(&mut said)?;
    let said = String::from_utf8_lossy(&said);
    match status.code() {
        Some(0) => Ok(value),
        // `merge-base` says "no" this way.
        Some(1) if said.is_empty() && command.get_args().any(|argument| argument == "merge-base") => {
            Ok(value)
        }
        None if status.signal() != Some(rustix::process::Signal::XCPU.as_raw()) => {
            Err(Error::Fault(format!("git ended with {status}")))
        }
        None => Err(Denial::new(
            Reason::TooLarge,
            format!(
                "the objects inflate so far that reading them is over the limit of {cpu_seconds} CPU-seconds"
            ),
        )
        .into()),
        Some(_) if said.contains("over limit") => {
            Err(Denial::too_large("the size of an inflated object", super::pack::MAX_OBJECT_BYTES).into())
        }
        Some(_) if said.contains("No space left") || said.contains("Too many open files") => {
            Err(Error::Fault(said.trim().into()))
        }
        Some(_) => {
            Err(Error::Git(said.lines().last().unwrap_or_default().trim_start_matches("fatal: ").into()))
        }
    }
}

#[cfg(target_os = "linux")]
fn limit_cpu(child: Pid, seconds: u64) {
    use rustix::process::{Resource, Rlimit};
    // These fail only if the child has ended already.
    let _ =
        rustix::process::prlimit(Some(child), Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    let _ = rustix::process::prlimit(
        Some(child),
        Resource::Cpu,
        Rlimit { current: Some(seconds), maximum: Some(seconds + 1) },
    );
}

#[cfg(not(target_os = "linux"))]
fn limit_cpu(_: Pid, _: u64) {}
