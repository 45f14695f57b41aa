//! The time that a plan takes, and how it grows with the registry.
//!
//! `REPOGATE_BENCH_REGISTRY` names a registry to use in place of the built-in one.

use std::hint::black_box;
use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use repogate::planner::{MAX_TEXT_BYTES, Matcher, Options, Registry, Skill, plan, plan_issue};

const ROUNDS: usize = 9;
const REQUESTS: usize = 50;

fn main() -> Result<()> {
    let base = match std::env::var("REPOGATE_BENCH_REGISTRY") {
        Ok(path) => Registry::from_json(&std::fs::read_to_string(&path).context(path)?)?,
        Err(_) => Registry::builtin()?,
    };
    let requests = requests(&base);
    ensure!(!requests.is_empty(), "the registry has no capabilities to ask for");
    let mut out = tabwriter::TabWriter::new(std::io::stdout());
    writeln!(out, "matcher\tsize\tskills\tload\tmean plan\tslowest plan\tgrowth")?;
    for matcher in [Matcher::Bm25, Matcher::Jaccard] {
        let options = Options { matcher, ..Options::default() };
        let mut first = None;
        for size in [1, 10, 100] {
            let json = multiplied(&base, size);
            let start = Instant::now();
            let registry = Registry::from_json(&json)?;
            let load = start.elapsed();
            let times: Vec<_> =
                requests.iter().map(|intent| median(|| plan(intent, &registry, options))).collect();
            let mean = times.iter().sum::<Duration>().div_f64(times.len() as f64);
            let slowest = times.into_iter().max().unwrap_or_default();
            let growth = mean.div_duration_f64(*first.get_or_insert(mean));
            let skills = registry.skills().len();
            writeln!(
                out,
                "{matcher}\t{size}x\t{skills}\t{load:.1?}\t{mean:.1?}\t{slowest:.1?}\t{growth:.1}x"
            )?;
        }
    }
    writeln!(out, "\nissue body of 64 KiB\tplan")?;
    for (name, unit) in [
        ("checkboxes", requests.iter().map(|request| format!("- [ ] {request}\n")).collect()),
        ("prose", requests.join(". ")),
        (
            "one sentence",
            requests.join(" ").replace([',', ';', '.'], "").replace(" and ", " ").replace(" then ", " "),
        ),
        ("separators", "plan, a and ".to_owned()),
        ("one word", "y".to_owned()),
        ("nested Markdown", "> - [*".to_owned()),
    ] {
        let body: String = unit.repeat(MAX_TEXT_BYTES / unit.len() + 1);
        writeln!(out, "{name}\t{:.1?}", median(|| plan_issue("", &body, &base, Options::default())))?;
    }
    Ok(out.flush()?)
}

/// Requests of three parts, made of capabilities from all over the registry.
fn requests(registry: &Registry) -> Vec<String> {
    let all: Vec<_> = registry.skills().iter().flat_map(|skill| &skill.capabilities).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut any = || random.choice(&all);
    (0..REQUESTS).filter_map(|_| Some(format!("{}, {}, then {}", any()?, any()?, any()?))).collect()
}

/// Copies share all their words, so every word's list of skills grows as fast as the registry does.
fn multiplied(registry: &Registry, size: usize) -> String {
    let copy = |number: usize, skill: &Skill| {
        let mut skill = skill.clone();
        let links = [&mut skill.dependencies, &mut skill.related_skills, &mut skill.runs_after];
        for id in links.into_iter().flatten().chain([&mut skill.id]).filter(|_| number > 0) {
            *id = format!("{id}-{number}");
        }
        skill
    };
    let skills: Vec<_> =
        (0..size).flat_map(|n| registry.skills().iter().map(move |skill| copy(n, skill))).collect();
    serde_json::json!({ "skills": skills }).to_string()
}

fn median<T>(work: impl Fn() -> T) -> Duration {
    let mut times = [(); ROUNDS].map(|()| {
        let start = Instant::now();
        black_box(work());
        start.elapsed()
    });
    *times.select_nth_unstable(ROUNDS / 2).1
}
