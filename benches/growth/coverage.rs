//! Refuses a script that leaves out one of the binary's routes or commands.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::script::Step;
use crate::support::{Ran, Rig};

/// `serve` is the script's `restart`. `store move` needs PostgreSQL, and copies as `store restore` does.
const NOT_RUN: [&str; 2] = ["repogate serve", "repogate store move"];

pub fn check(rig: &Rig, steps: &[Step]) -> Result<()> {
    let mut wanted = commands(rig, &[]);
    let document = rig.admin("GET", "/v1/openapi.json", Value::Null).json();
    for (path, methods) in document["paths"].as_object().context("no paths")? {
        let methods = methods.as_object().context("no methods")?.keys();
        wanted.extend(methods.map(|method| format!("{} {path}", method.to_uppercase())));
    }
    let is_played = |name: &str| {
        steps.iter().any(|step| {
            let mut words = step.line.trim_start_matches("! ").split([' ', '/', '?']);
            name.split([' ', '/']).all(|wanted| {
                words
                    .next()
                    .is_some_and(|word| word == wanted || wanted.starts_with('{') && word.starts_with('$'))
            })
        })
    };
    wanted.retain(|name| !is_played(name) && !NOT_RUN.contains(&name.as_str()));
    ensure!(wanted.is_empty(), "script.txt lacks: {}", wanted.join(", "));
    Ok(())
}

/// Those that have no subcommand, as `--help` lists them.
fn commands(rig: &Rig, above: &[&str]) -> Vec<String> {
    let help = Ran::of(rig.command(above).arg("--help")).assert_ok().output;
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let below: Vec<_> = names
        .filter(|name| !["", "help"].contains(name))
        .flat_map(|name| commands(rig, &[above, &[name]].concat()))
        .collect();
    if below.is_empty() { vec![format!("repogate {}", above.join(" "))] } else { below }
}
