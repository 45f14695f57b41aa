//! `repogate plan`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use crate::planner::{self, ExecutionPlan, Matcher, Options, Registry, RegistryError, Severity, Validation};
use crate::text::printable;

#[derive(clap::Args)]
pub struct Args {
    /// What should be done, in plain words
    #[arg(required = true)]
    intent: Vec<String>,
    /// A registry of skills, in JSON [default: the built-in one, for software work]
    #[arg(long, value_name = "FILE")]
    registry: Option<PathBuf>,
    /// How phrases are matched to skills
    #[arg(long, default_value_t, ignore_case = true,
        value_parser = PossibleValuesParser::new(Matcher::VARIANTS).try_map(|name| name.parse::<Matcher>()))]
    matcher: Matcher,
    /// Add no related skills: only the matches and what they depend on
    #[arg(long)]
    no_pairings: bool,
    /// Where to save the plan
    #[arg(long, value_name = "FILE", default_value = "execution-plan.json", conflicts_with = "json")]
    out: PathBuf,
    /// Print the plan as JSON and save nothing
    #[arg(long)]
    json: bool,
    /// Exit with status 1 if validation finds anything, even a warning
    #[arg(long)]
    strict: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let registry = match &args.registry {
        Some(path) => load(path).with_context(|| format!("cannot use the registry {}", path.display()))?,
        None => Registry::builtin()?,
    };
    let options = Options { matcher: args.matcher, pairings: !args.no_pairings };
    let plan = planner::plan(&args.intent.join(" "), &registry, options)?;
    let validation = planner::validate(&plan, &registry);
    let json = serde_json::to_string_pretty(&plan)? + "\n";
    if args.json {
        io::stdout().write_all(json.as_bytes())?;
        for issue in validation.issues.iter().filter(|issue| args.strict || issue.severity == Severity::Error)
        {
            writeln!(io::stderr(), "repogate: {}: {}", issue.code, printable(&issue.message))?;
        }
    } else {
        save(&json, &args).with_context(|| format!("cannot save the plan to {}", args.out.display()))?;
        let mut out = io::stdout().lock();
        for line in report(&plan, &validation) {
            writeln!(out, "{}", printable(&line))?;
        }
        writeln!(out, "\nSaved to {}", args.out.display())?;
    }
    Ok(if args.strict && !validation.issues.is_empty() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn load(path: &Path) -> anyhow::Result<Registry> {
    let mut bytes = Vec::new();
    File::open(path)?.take(planner::MAX_REGISTRY_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    anyhow::ensure!(bytes.len() <= planner::MAX_REGISTRY_BYTES, RegistryError::TooLarge);
    let json = str::from_utf8(&bytes).context("it is not UTF-8 text")?;
    Registry::from_json(json).map_err(|error| anyhow!(printable(&error.to_string())))
}

fn save(json: &str, args: &Args) -> anyhow::Result<()> {
    let registry = args.registry.as_ref().and_then(|path| path.canonicalize().ok());
    anyhow::ensure!(
        registry.is_none() || registry != args.out.canonicalize().ok(),
        "that file is the registry"
    );
    Ok(std::fs::write(&args.out, json)?)
}

fn report(plan: &ExecutionPlan, validation: &Validation) -> Vec<String> {
    let mut lines =
        vec![format!("Intent: {}", plan.intent), format!("{} ({})", plan.summary, plan.complexity)];
    let verdict = if validation.is_valid { "The plan is valid" } else { "The plan is NOT valid" };
    let issues = validation.issues.iter().map(|i| format!("{} ({}): {}", i.severity, i.code, i.message));
    for (heading, section) in [
        ("Matches", matches(plan)),
        ("Steps", steps(plan)),
        ("Notes", plan.notes.clone()),
        ("Validation", [verdict.to_owned()].into_iter().chain(issues).collect()),
        ("Suggestions", planner::suggest(plan)),
    ] {
        if !section.is_empty() {
            lines.extend([String::new(), heading.to_owned()]);
            lines.extend(section.iter().map(|line| format!("  {line}")));
        }
    }
    lines
}

fn matches(plan: &ExecutionPlan) -> Vec<String> {
    let mut lines = Vec::new();
    for phrase in &plan.capability_matches {
        lines.push(format!("\"{}\"", phrase.capability));
        lines.extend(phrase.unmatched_reason.iter().map(|reason| format!("  unmatched: {reason}")));
        let width = phrase.matches.iter().map(|each| each.skill_id.len()).max().unwrap_or(0).min(48);
        lines.extend(phrase.matches.iter().map(|each| {
            format!(
                "  {:.2}  {:width$}  {:7}  {}",
                each.score, each.skill_id, each.match_type, each.explanation
            )
        }));
    }
    lines
}

fn steps(plan: &ExecutionPlan) -> Vec<String> {
    let mut lines = Vec::new();
    for step in &plan.steps {
        let person = if step.context_inputs.needs_person { ", needs a person" } else { "" };
        lines.push(format!("{}. {} ({}{person})", step.order, step.skill_id, step.reason));
        lines.extend(step.rationale.iter().map(|rationale| format!("   {rationale}")));
        let earlier: Vec<_> = step.waits_for().collect();
        if !earlier.is_empty() {
            lines.push(format!("   After {}", earlier.join(", ")));
        }
    }
    lines
}
