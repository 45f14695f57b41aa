//! `cargo bench --bench audit [-- RECORDS]`: the cost of writing a week's log, and questions to it
//! beside grep over the same lines. Linux only. It needs about 600 bytes of temporary space a record.

#[path = "shared/week.rs"]
mod week;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Write, stderr, stdout};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use repogate::audit::{Id, Log, Settings};
use week::files;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ROUNDS: usize = 3;
/// Makes this program the `repogate` command, which then reports its own peak memory.
const AS_COMMAND: &str = "AUDIT_BENCH_COMMAND";

fn main() -> Result<ExitCode> {
    if std::env::var_os(AS_COMMAND).is_some() {
        let code = repogate::cli::main();
        let status = fs::read_to_string("/proc/self/status")?;
        writeln!(stderr(), "{}", status.lines().find(|line| line.starts_with("VmHWM")).unwrap_or_default())?;
        return Ok(code);
    }
    let count = std::env::args().skip(1).find_map(|argument| argument.parse().ok()).unwrap_or(10_000_000);
    let state = tempfile::tempdir()?;
    let end: Timestamp = Timestamp::now().round(jiff::Unit::Hour)?;
    let sought = write(&state.path().join("audit"), count, end)?;
    unpack(state.path())?;
    ask(state.path(), sought, end)?;
    Ok(ExitCode::SUCCESS)
}

/// Gives the id of a denial from the middle.
fn write(folder: &Path, count: i64, end: Timestamp) -> Result<Id> {
    let (mut templates, log) = (week::templates()?, Log::open(folder, &Settings::default())?);
    let before = cpu_by_thread()?;
    let sought = week::write(&log, &mut templates, count, end)?;
    writeln!(stdout(), "CPU for each of {count} records, kernel included:")?;
    for (thread, nanos) in cpu_by_thread()? {
        let each = (nanos - before.get(&thread).unwrap_or(&0)) / count as u64;
        let job = match thread.as_str() {
            "audit-writer" => "chain, write, sync",
            "audit-keeper" => "index, compress",
            _ => "the caller: id, encode",
        };
        writeln!(stdout(), "  {job:24}{each:5} ns")?;
    }
    Ok(sought)
}

fn cpu_by_thread() -> Result<BTreeMap<String, u64>> {
    let of_thread = |task: &std::path::PathBuf| {
        let name = fs::read_to_string(task.join("comm"))?.trim().to_owned();
        Ok((name, fs::read_to_string(task.join("schedstat"))?.split(' ').next().unwrap_or_default().parse()?))
    };
    files(Path::new("/proc/self/task"))?.iter().map(of_thread).collect()
}

/// Grep gets the lines uncompressed, in one file.
fn unpack(state: &Path) -> Result<()> {
    let mut plain = File::create(state.join("plain"))?;
    let mut stored = 0;
    for path in files(&state.join("audit"))? {
        let mut file = File::open(&path)?;
        stored += file.metadata()?.len();
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("zst") => zstd::stream::copy_decode(file, &mut plain)?,
            Some("jsonl") => drop(std::io::copy(&mut file, &mut plain)?),
            _ => {}
        }
    }
    plain.sync_all()?;
    Ok(writeln!(
        stdout(),
        "{} MB of lines take {} MB",
        plain.metadata()?.len() / 1_000_000,
        stored / 1_000_000
    )?)
}

fn ask(state: &Path, sought: Id, end: Timestamp) -> Result<()> {
    let last_hour = end - SignedDuration::from_hours(1);
    let denials_of_one = r#""verdict":"deny","reason":"repo-not-allowed","agent":"agent-7""#;
    let in_hour = format!(r#""time":"{}"#, last_hour.strftime("%FT%H:"));
    // Of the pipelines that give the same lines, the one that starts with the rarer text is the quicker.
    let questions = [
        ("a denial by id", format!("--id {sought}"), Some(format!("grep -F {sought} plain"))),
        (
            "one agent's denials in the last hour",
            format!("--agent agent-7 --verdict deny --since {last_hour}"),
            Some(format!("grep -F '{in_hour}' plain | grep -F '{denials_of_one}'")),
        ),
        ("the newest 50 denials", "--verdict deny -n 50".into(), None),
        ("a summary of all denials", "summary --verdict deny".into(), None),
        ("a summary of everything", "summary".into(), None),
        ("verify", "verify".into(), None),
    ];
    for (name, arguments, pipeline) in questions {
        let mut ours = Command::new(std::env::current_exe()?);
        ours.env(AS_COMMAND, "1").arg("audit").args(arguments.split(' ')).args([
            "--json",
            "--state-dir",
            ".",
        ]);
        let (took, answer, memory) =
            best(ours.current_dir(state), if name == "verify" { 1 } else { ROUNDS })?;
        let kilobytes: u64 = memory.split_whitespace().nth_back(1).context("no peak memory")?.parse()?;
        write!(stdout(), "{name:38}{:8.1} ms {:4} MB", took * 1000.0, kilobytes / 1024)?;
        if let Some(pipeline) = pipeline {
            let mut grep = Command::new("sh");
            let (grep_took, lines, _) =
                best(grep.args(["-c", &pipeline]).env("LC_ALL", "C").current_dir(state), ROUNDS)?;
            ensure!(answer == lines && !lines.is_empty(), "grep gives another answer to: {name}");
            write!(stdout(), "   grep {:7.0} ms, {:.0} times as long", grep_took * 1000.0, grep_took / took)?;
        }
        writeln!(stdout())?;
    }
    Ok(())
}

/// The least seconds that a command took, with its standard output and standard error.
fn best(command: &mut Command, rounds: usize) -> Result<(f64, Vec<u8>, String)> {
    let mut best = (f64::INFINITY, Vec::new(), String::new());
    for _ in 0..rounds {
        let start = Instant::now();
        let output = command.output()?;
        let complaint = String::from_utf8_lossy(&output.stderr).into_owned();
        ensure!(output.status.success(), "{command:?} failed: {complaint}");
        best = (best.0.min(start.elapsed().as_secs_f64()), output.stdout, complaint);
    }
    Ok(best)
}
