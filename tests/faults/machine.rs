//! What the kernel grants the proxy's process, and what it uses.

use std::io::Write;
use std::process::Command;

use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

use crate::support::{PATIENCE, Process, Reply, Request, Rig, read_head};

const MAX_MEGABYTES: u64 = 512;
const MAX_CPU_SECONDS: u64 = 60;

pub fn restrict(rig: &Rig, resource: Resource, most: u64) {
    set(rig, resource, Rlimit { current: Some(most), ..getrlimit(resource) });
}

pub fn lift(rig: &Rig, resource: Resource) {
    set(rig, resource, getrlimit(resource));
}

fn set(rig: &Rig, resource: Resource, limit: Rlimit) {
    prlimit(Pid::from_raw(rig.process.id() as i32), resource, limit).unwrap();
}

/// Runs `trial` against a proxy that dies if it takes much memory or CPU time, and must serve afterwards.
pub fn capped(rig: Rig, trial: impl FnOnce(&Rig)) {
    // The allocator has reserved address space already, so the peak is checked as well.
    restrict(&rig, Resource::Data, (megabytes(&rig, "VmData:") + MAX_MEGABYTES) << 20);
    restrict(&rig, Resource::Cpu, MAX_CPU_SECONDS);
    trial(&rig);
    crate::assert_serving(&rig);
    let peak = megabytes(&rig, "VmHWM:");
    assert!(peak < MAX_MEGABYTES, "the proxy took {peak} MB");
}

/// For what takes seconds of CPU time, which a busy machine can stretch past the usual patience.
pub fn send_patiently(rig: &Rig, agent: &str, request: Request) -> Reply {
    let (Request { method, host, target, headers, body }, before) = (request, cpu_ticks(rig));
    let mut tls = rig.agent(agent).raw(&host);
    tls.sock.set_read_timeout(Some(20 * PATIENCE)).unwrap();
    write!(tls, "{method} {target} HTTP/1.1\r\nHost: {host}\r\nContent-Length: {}\r\n", body.len()).unwrap();
    for (name, value) in &headers {
        write!(tls, "{name}: {}\r\n", value.to_str().unwrap()).unwrap();
    }
    tls.write_all(&[b"\r\n", &*body].concat()).unwrap();
    let reply = read_head(&mut tls).unwrap();
    eprintln!("answered in {} ms of CPU time", 10 * (cpu_ticks(rig) - before));
    reply
}

fn megabytes(rig: &Rig, field: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", rig.process.id())).unwrap();
    status.split_whitespace().skip_while(|word| *word != field).nth(1).unwrap().parse::<u64>().unwrap() >> 10
}

/// In hundredths of a second.
pub fn cpu_ticks(rig: &Rig) -> u64 {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", rig.process.id())).unwrap();
    stat.rsplit_once(") ")
        .unwrap()
        .1
        .split(' ')
        .skip(11)
        .take(2)
        .map(|ticks| ticks.parse::<u64>().unwrap())
        .sum()
}

pub fn open_files(rig: &Rig) -> u64 {
    std::fs::read_dir(format!("/proc/{}/fd", rig.process.id())).unwrap().count() as u64
}

/// Their inodes. Unlike all files, these do not come and go with the store's pool.
pub fn open_sockets(rig: &Rig) -> Vec<String> {
    let files = std::fs::read_dir(format!("/proc/{}/fd", rig.process.id())).unwrap().flatten();
    let targets = files.filter_map(|file| std::fs::read_link(file.path()).ok());
    targets.filter_map(|target| Some(target.to_str()?.strip_prefix("socket:[")?.replace(']', ""))).collect()
}

/// On IPv4.
pub fn listening_ports(rig: &Rig) -> Vec<u16> {
    const LISTENS: &str = "0A";
    let (own, table) = (open_sockets(rig), std::fs::read_to_string("/proc/net/tcp").unwrap());
    let rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    rows.filter(|row| row[3] == LISTENS && own.iter().any(|inode| inode == row[9]))
        .map(|row| u16::from_str_radix(row[1].split_once(':').unwrap().1, 16).unwrap())
        .collect()
}

/// Starts the proxy again from a shell, after `prelude`.
pub fn restart_after(rig: &mut Rig, prelude: &str) {
    let (usual, mut shell) = (rig.command(&[]), Command::new("sh"));
    shell
        .arg("-c")
        .arg(format!("{prelude}; exec \"$0\" serve --config repogate.yaml"))
        .arg(usual.get_program());
    shell.current_dir(rig.path("")).env_clear();
    shell.envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
    rig.process.kill();
    rig.process = Process::start(shell).unwrap();
}
