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
/// A few nested trees can stand for a billion paths, and git lists a commit's changes in memory.
const MAX_MEMORY_BYTES: u64 = 1 << 30;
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

/// What one run of git may use.
#[derive(Clone, Copy)]
pub struct Budget {
    cpu_seconds: u64,
    memory_bytes: Option<u64>,
}

impl Budget {
    /// What GitHub has is trusted, and can be large.
    pub const WHOLE_HISTORY: Self = Self { cpu_seconds: 3600, memory_bytes: None };

    pub fn of(cpu_seconds: u64) -> Self {
        Self { cpu_seconds, memory_bytes: Some(MAX_MEMORY_BYTES) }
    }
}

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
        let budget =
            if arguments.first() == Some(&"fetch") { Budget::WHOLE_HISTORY } else { Budget::of(CPU_SECONDS) };
        stream(self.command(arguments), budget, |stdout| {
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
    budget: Budget,
    read: impl FnOnce(&mut BufReader<ChildStdout>) -> Result<T, Error>,
) -> Result<T, Error> {
    // A file, since a pipe that nobody reads yet could fill up and stall git.
    let mut complaints = tempfile::tempfile_in(command.get_current_dir().unwrap_or(Path::new(".")))?;
    let spawned = command.stdout(Stdio::piped()).stderr(complaints.try_clone()?).spawn();
    let mut child =
        spawned.map_err(|error| Error::Fault(format!("the proxy needs git, and cannot run it: {error}")))?;
    limit(Pid::from_child(&child), budget);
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
            format!("reading the objects is over the limit of {} CPU-seconds", budget.cpu_seconds),
        )
        .into()),
        Some(_) if said.contains("over limit") => {
            Err(Denial::too_large("the size of an inflated object", super::inflation::MAX_OBJECT_BYTES)
                .into())
        }
        Some(_) if budget.memory_bytes.is_some() && said.to_lowercase().contains("out of memory") => {
            Err(Denial::too_large("the memory that reading the commits takes", MAX_MEMORY_BYTES as usize)
                .into())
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
fn limit(child: Pid, Budget { cpu_seconds, memory_bytes }: Budget) {
    use rustix::process::{Resource, Rlimit};
    // This fails only if the child has ended already, or has inherited a lower limit.
    let set = |resource, soft, hard| {
        let _ = rustix::process::prlimit(
            Some(child),
            resource,
            Rlimit { current: Some(soft), maximum: Some(hard) },
        );
    };
    set(Resource::Core, 0, 0);
    set(Resource::Cpu, cpu_seconds, cpu_seconds + 1);
    memory_bytes.inspect(|bytes| set(Resource::Data, *bytes, *bytes));
}

#[cfg(not(target_os = "linux"))]
fn limit(_: Pid, _: Budget) {}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn endless_work_is_refused_at_its_cpu_time() {
        let mut endless = Command::new("sh");
        endless.args(["-c", "while :; do :; done"]).current_dir(std::env::temp_dir());
        let Err(Error::Denied(denial)) = stream(endless, Budget::of(1), |_| Ok(())) else {
            panic!("not denied")
        };
        assert!(denial.message.contains("limit of 1 CPU-seconds"), "{}", denial.message);
    }
}
