//! `repogate doctor`: what would keep a configuration from working. It changes nothing.

mod github;
mod machine;
mod width;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use crate::cli::locate;
use crate::config::check_logins;
use crate::text::printable;

#[derive(clap::Args)]
pub struct Args {
    /// The configuration file [default: $REPOGATE_CONFIG, repogate.yaml, or that of `serve --repo`]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
}

enum Finding {
    Fine(String),
    Warning(String),
}

#[derive(Default)]
struct Report {
    warnings: usize,
    failures: usize,
}

impl Report {
    /// Printed at once, since the next check may wait on the network.
    fn add(&mut self, topic: &str, finding: anyhow::Result<Finding>) {
        let (mark, text) = match finding {
            Ok(Finding::Fine(text)) => ("ok", text),
            Ok(Finding::Warning(text)) => {
                self.warnings += 1;
                ("warn", text)
            }
            Err(error) => {
                self.failures += 1;
                ("FAIL", format!("{error:#}"))
            }
        };
        let _ = writeln!(std::io::stdout(), "{mark:<5} {topic}: {}", printable(&text));
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let config = locate::config(args.config.as_deref(), None)?;
    let mut report = Report::default();
    report.add("policy", Ok(Finding::Fine(format!("valid, version {}", config.version))));
    for warning in config.warnings() {
        report.add("policy", Ok(Finding::Warning(warning)));
    }
    let mut secrets = BTreeMap::new();
    for (key, source) in config.secret_sources() {
        let kept = config.secret(source).map(|secret| secrets.insert(key.clone(), secret));
        report.add(&key, kept.map(|_| Finding::Fine("readable".into())));
    }
    if let Err(shared) = check_logins(&secrets, None) {
        report.add("admin.tokens", Err(shared));
    }
    report.add("state_dir", machine::state_folder(&config));
    report.add("ca", machine::authority(&config));
    report.add("git", machine::git());
    report.add("listen", machine::port(config.settings.listen));
    report.add("admin.listen", machine::port(config.settings.admin.listen));
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        report.add("store", machine::store(&config).await);
        github::check(&config, &mut report).await;
    });
    let Report { warnings, failures } = report;
    let _ = writeln!(std::io::stdout(), "\nfailures: {failures}, warnings: {warnings}");
    Ok(ExitCode::from(u8::from(failures > 0 || args.strict && warnings > 0)))
}
