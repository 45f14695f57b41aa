//! The CPU time of every admin route, agent route and command, and how it grows as each input grows tenfold.
//!
//! The binary is used only from outside, so any release can be measured. Linux only.

#![allow(clippy::indexing_slicing, reason = "indexing a JSON value gives null, and never panics")]

mod coverage;
#[path = "../shared/cpu.rs"]
mod cpu;
mod player;
mod scene;
mod script;
#[path = "../../tests/support/mod.rs"]
mod support;
#[path = "../shared/week.rs"]
mod week;

use std::io::{Write, stderr, stdout};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};

use self::player::Player;
use self::scene::Input;
use self::script::Step;

/// The most that a step's cost may grow, by whether its job grows too.
const FLAT: f64 = 2.0;
const IN_STEP: f64 = 15.0;
/// A command's time is known to the millisecond.
const NOISE_MS: f64 = 2.0;

#[derive(Parser)]
#[command(bin_name = "cargo bench --bench growth --")]
struct Options {
    /// What to grow, each in a run of its own [default: all]
    inputs: Vec<Input>,
    /// Times that the script is played; the median is reported
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// The repogate to measure [default: the one that cargo just built]
    #[arg(long, default_value = env!("CARGO_BIN_EXE_repogate"), hide_default_value = true)]
    binary: PathBuf,
    /// cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let Options { mut inputs, rounds, binary, .. } = Options::parse();
    let binary = binary.canonicalize().with_context(|| binary.display().to_string())?;
    if inputs.is_empty() {
        inputs = Input::value_variants().to_vec();
    }
    let steps = script::steps()?;
    let measure = |grown: Option<Input>| {
        writeln!(stderr(), "{}", grown.map_or("all small".into(), |input| format!("ten times the {input}")))?;
        let (rig, denial) = scene::build(&binary, grown)?;
        if grown.is_none() {
            coverage::check(&rig, &steps)?;
        }
        Player::new(rig, &denial, grown).medians(&steps, rounds)
    };
    let small = measure(None)?;
    let large: Vec<_> =
        inputs.iter().map(|input| Ok((*input, measure(Some(*input))?))).collect::<Result<_>>()?;
    let excesses = report(&steps, &small, &large)?;
    ensure!(excesses == 0, "{excesses} costs, marked with !, grow faster than their job");
    Ok(())
}

/// Gives how many it marked.
fn report(steps: &[Step], small: &[f64], large: &[(Input, Vec<f64>)]) -> Result<usize> {
    let (mut table, mut excesses) = (tabwriter::TabWriter::new(stdout()), 0);
    write!(table, "CPU ms")?;
    large.iter().try_for_each(|(input, _)| write!(table, "\t{input}"))?;
    writeln!(table, "\ttimes as much with ten times those; * where the job grows too")?;
    for (index, (step, small)) in steps.iter().zip(small).enumerate() {
        write!(table, "{small:.2}")?;
        for (input, costs) in large {
            let (cost, is_job) = (costs[index], step.job.contains(input));
            let is_excess = cost > small * if is_job { IN_STEP } else { FLAT } + NOISE_MS;
            excesses += usize::from(is_excess);
            let marks =
                [(is_job, "*"), (is_excess, "!")].map(|(applies, mark)| if applies { mark } else { "" });
            write!(table, "\t{:.1}{}", cost / small, marks.concat())?;
        }
        writeln!(table, "\t{}", repogate::text::clipped(step.line, 70))?;
    }
    table.flush()?;
    Ok(excesses)
}
