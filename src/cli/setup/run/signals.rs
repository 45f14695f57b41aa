//! Signals reach the command once, and its exit status comes back.

use std::ffi::OsString;
use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::pin::pin;
use std::process::{ExitCode, ExitStatus};

use anyhow::Context;
use futures_util::stream::{self, BoxStream, Stream, StreamExt};
use rustix::process::{Pid, Signal, getpgrp, kill_process};
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};

use super::say;

pub const FORWARDED: [Signal; 6] =
    [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM, Signal::USR1, Signal::USR2];

/// While this lives, the forwarded signals do not end this process.
pub struct Signals {
    caught: BoxStream<'static, Signal>,
    terminal: Option<File>,
}

impl Signals {
    pub fn watch() -> std::io::Result<Self> {
        let is_detached = is_under_nohup();
        let wanted = FORWARDED.into_iter().filter(|which| *which != Signal::HUP || !is_detached);
        let terminal = File::open("/dev/tty").ok().filter(|_| !is_detached);
        Ok(Self { caught: catch(wanted)?, terminal })
    }

    /// With a terminal the command shares our process group, so that it can read and Ctrl-Z works.
    /// Without one it has its own, so that a signal to our group does not reach it twice.
    pub fn place(&self, command: &mut Command) {
        if self.terminal.is_none() {
            command.process_group(0);
        }
    }

    /// Those that the command has not already had from the terminal.
    pub fn into_stream(self) -> impl Stream<Item = Signal> {
        self.caught.filter(move |which| {
            let in_front = |terminal| rustix::termios::tcgetpgrp(terminal) == Ok(getpgrp());
            let was_typed =
                matches!(*which, Signal::INT | Signal::QUIT) && self.terminal.iter().any(in_front);
            std::future::ready(!was_typed)
        })
    }
}

pub fn catch(wanted: impl IntoIterator<Item = Signal>) -> std::io::Result<BoxStream<'static, Signal>> {
    let each = wanted.into_iter().map(|which| {
        let mut caught = signal(SignalKind::from_raw(which.as_raw()))?;
        Ok(stream::poll_fn(move |context| caught.poll_recv(context)).map(move |()| which))
    });
    Ok(stream::select_all(each.collect::<std::io::Result<Vec<_>>>()?).boxed())
}

fn is_under_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|mask| mask >> (Signal::HUP.as_raw() - 1) & 1 == 1)
}

pub fn command(words: &[OsString]) -> anyhow::Result<Command> {
    let (program, arguments) = words.split_first().context("give a command after --")?;
    let mut command = Command::new(program);
    command.args(arguments);
    Ok(command)
}

/// Runs a command to its end. Statuses are a shell's: 126 and 127 if it cannot start.
pub async fn supervise(
    command: &mut Command,
    signals: impl Stream<Item = Signal>,
    hint_if_missing: &str,
) -> anyhow::Result<ExitCode> {
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => {
            let (status, hint) =
                if error.kind() == ErrorKind::NotFound { (127, hint_if_missing) } else { (126, "") };
            say(&format!("cannot run {}: {error}{hint}", command.as_std().get_program().display()));
            return Ok(ExitCode::from(status));
        }
    };
    let mut signals = pin!(signals.fuse());
    loop {
        tokio::select! {
            status = child.wait() => return Ok(exit_code(status?)),
            Some(which) = signals.next() => {
                if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
                    let _ = kill_process(pid, which);
                }
            }
        }
    }
}

pub fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|number| 128 + number));
    code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
