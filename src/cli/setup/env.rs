//! `repogate env`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use serde_json::json;

use crate::cli::locate;
use crate::cli::sandbox::{self, Sandbox, Variables};
use crate::config::HostPort;

/// Where the files in `deploy` put the certificate.
const CA_IN_CONTAINER: &str = "/etc/repogate/ca.pem";

#[derive(clap::Args)]
pub struct Args {
    /// An agent of the configuration
    agent: String,
    /// The configuration file [default: $REPOGATE_CONFIG, repogate.yaml, or that of `serve --repo`]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
    /// Where the sandbox finds the proxy [default: `listen`; in a container, repogate and its port]
    #[arg(long, value_name = "HOST:PORT")]
    proxy: Option<HostPort>,
    /// Where the sandbox finds the CA [default: its file; in a container, /etc/repogate/ca.pem]
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// `export` lines, for eval
    #[default]
    #[value(alias = "sh")]
    Shell,
    /// A file for --env-file, or Compose's env_file
    Docker,
    /// A Secret, for envFrom
    #[value(alias = "k8s")]
    Kubernetes,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let config = locate::config(args.config.as_deref(), None)?;
    let listen = config.settings.listen;
    ensure!(listen.port() != 0 || args.proxy.is_some(), "`listen` has no fixed port; give --proxy HOST:PORT");
    let mut sandbox = Sandbox::beside(&config, listen);
    if args.format != Format::Shell {
        (sandbox.proxy, sandbox.ca) = (format!("repogate:{}", listen.port()), CA_IN_CONTAINER.into());
    }
    sandbox.proxy = args.proxy.map_or(sandbox.proxy, String::from);
    sandbox.ca = args.ca.map_or(Ok(sandbox.ca), std::path::absolute)?;
    let variables = sandbox.environment(&config, args.agent.trim())?;
    let text = match args.format {
        Format::Shell => sandbox::exports(&variables),
        Format::Docker => env_file(&variables)?,
        Format::Kubernetes => secret(&args.agent, variables)?,
    };
    std::io::stdout().write_all(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

/// The format has no quoting.
fn env_file(variables: &Variables) -> anyhow::Result<String> {
    let line = |(name, value): &(String, String)| {
        ensure!(
            !value.contains(char::is_control),
            "{name} holds a control character, which Docker's file cannot"
        );
        Ok(format!("{name}={value}\n"))
    };
    variables.iter().map(line).collect()
}

fn secret(agent: &str, variables: Variables) -> anyhow::Result<String> {
    let name = format!("repogate-{}-env", agent.trim().to_lowercase().replace(['_', '.'], "-"));
    let data: BTreeMap<_, _> = variables.into_iter().collect();
    let object =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data});
    Ok(serde_yaml::to_string(&object)?)
}
