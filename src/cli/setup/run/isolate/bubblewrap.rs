//! The command line of `bwrap`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use tokio::process::Command;

use super::seccomp;
use super::view::{Mount, Mounts};
use crate::cli::setup::host;
use crate::cli::setup::run::signals::FORWARDED;

const CONFINEMENT: &str = "--unshare-user --unshare-net --unshare-pid --unshare-ipc --unshare-uts \
                           --unshare-cgroup-try --cap-drop ALL --die-with-parent --proc /proc --dev /dev --seccomp 3";

pub struct Bubblewrap {
    program: PathBuf,
    filter: Vec<u8>,
}

impl Bubblewrap {
    pub fn find() -> anyhow::Result<Self> {
        ensure!(cfg!(target_os = "linux"), "isolation needs Linux");
        let program =
            host::program("bwrap").context("bwrap is not on PATH; install the package bubblewrap")?;
        Ok(Self {
            program,
            filter: seccomp::filter().context("isolation needs an x86-64 or AArch64 processor")?,
        })
    }

    /// With an empty environment, since bwrap's own can be read inside. The command is to follow.
    pub fn command(&self, mounts: &Mounts, scratch: &Path) -> anyhow::Result<Command> {
        let filter = scratch.join("seccomp.bpf");
        std::fs::write(&filter, &self.filter)?;
        let mut command = launcher()?;
        command.env_clear().arg(filter).arg(&self.program).args(CONFINEMENT.split(' '));
        // In order of path, so that each lands on top of its parents.
        for (target, mount) in mounts {
            match mount {
                Mount::ReadOnly(source) => command.arg("--ro-bind").arg(source),
                Mount::Writable => command.arg("--bind").arg(target),
                Mount::Link(to) => command.arg("--symlink").arg(to),
                Mount::Empty => command.arg("--tmpfs"),
            }
            .arg(target);
        }
        command.arg("--chdir").arg(std::env::current_dir()?).arg("--");
        Ok(command)
    }
}

/// A shell does what would take `unsafe` here. It makes bwrap ignore the signals that are meant for
/// the command, closes descriptors that would lead out, and opens the filter, its `$0`.
fn launcher() -> anyhow::Result<Command> {
    let inherited = inherited_descriptors()?;
    // dash cannot name a descriptor above 9.
    let mut shell = if inherited.iter().all(|number| *number <= 9) {
        Command::new("/bin/sh")
    } else {
        let mut bash =
            Command::new(host::program("bash").context("closing inherited descriptors needs bash")?);
        bash.arg("--posix");
        bash
    };
    let ignored = FORWARDED.map(|signal| signal.as_raw().to_string()).join(" ");
    let closed: String = inherited.iter().map(|number| format!("{number}>&- ")).collect();
    shell.arg("-c").arg(format!(r#"trap '' {ignored}; exec {closed}3<"$0"; exec "$@""#));
    Ok(shell)
}

fn inherited_descriptors() -> anyhow::Result<Vec<u32>> {
    let inherited = |entry: std::fs::DirEntry| {
        let number = entry.file_name().to_str()?.parse().ok().filter(|number| *number > 2)?;
        let details = std::fs::read_to_string(entry.path()).ok()?;
        let flags = details
            .lines()
            .find_map(|line| u32::from_str_radix(line.strip_prefix("flags:")?.trim(), 8).ok())?;
        (flags & rustix::fs::OFlags::CLOEXEC.bits() == 0).then_some(number)
    };
    Ok(std::fs::read_dir("/proc/self/fdinfo")
        .context("/proc/self/fdinfo")?
        .flatten()
        .filter_map(inherited)
        .collect())
}
