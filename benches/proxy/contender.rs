//! Sets up and starts each proxy.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use serde_json::{Map, Value, json};

use crate::Bench;
use crate::client::page;
use crate::origin::{CA, CA_KEY, GITHUB_HOSTS, Origin};
use crate::process::{Server, free_port, pinned};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Contender {
    Repogate,
    Hudsucker,
    Squid,
}

/// A contender in one set-up: a row of a table.
#[derive(Clone, Copy)]
pub struct Entrant {
    pub contender: Contender,
    pub many_agents: bool,
    pub two_cores: bool,
}

impl From<Contender> for Entrant {
    fn from(contender: Contender) -> Self {
        Self { contender, many_agents: false, two_cores: false }
    }
}

impl fmt::Display for Entrant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let agents = if self.many_agents { ", 1,000 agents" } else { "" };
        write!(f, "{}{agents}{}", self.contender, if self.two_cores { ", two cores" } else { "" })
    }
}

impl Entrant {
    fn agents(self) -> usize {
        if self.many_agents { 1_000 } else { 2 }
    }
}

pub struct Proxy {
    pub entrant: Entrant,
    pub server: Server,
    pub port: u16,
    /// What its clients trust.
    pub ca: PathBuf,
    origin_port: u16,
}

impl Proxy {
    /// An entrant that starts again beside the same origin finds its earlier state.
    pub async fn start(bench: &Bench, entrant: Entrant, origin: &Origin) -> anyhow::Result<Self> {
        let (root, port) = (origin.folder(), free_port()?);
        let own = root.join(entrant.to_string().replace([',', ' '], ""));
        let cores = if entrant.two_cores { &bench.cores.proxy_and_second } else { &bench.cores.proxy };
        let (mut command, ca) = match entrant.contender {
            Contender::Repogate => {
                let mut command = pinned(cores, &bench.options.binary);
                repogate(&mut command, entrant, port, origin, &own)?;
                (command, own.join("ca.pem"))
            }
            Contender::Hudsucker => {
                let mut command = pinned(cores, std::env::current_exe()?);
                command.arg(format!("--stock-hudsucker={port}"));
                (command, root.join(CA))
            }
            Contender::Squid => {
                let mut command = pinned(cores, "squid");
                squid(&mut command, port, root)?;
                (command, root.join(CA))
            }
        };
        command.current_dir(root);
        let server = Server::start(command, port, own.with_extension("log")).await;
        let server = server.with_context(|| entrant.to_string())?;
        Ok(Self { entrant, server, port, ca, origin_port: origin.port })
    }

    pub fn enforces(&self) -> bool {
        self.entrant.contender == Contender::Repogate
    }

    /// Where to ask for one of GitHub's hosts. Only repogate can be told to dial elsewhere.
    pub fn authority(&self, host: &str) -> String {
        if self.enforces() { host.to_owned() } else { format!("localhost:{}", self.origin_port) }
    }

    /// `NAME:SECRET`. Each stream is one agent's, unless there are enough for each connection to have its own.
    pub fn credentials(&self, stream: usize, connection: usize) -> String {
        let spread = if self.entrant.many_agents { connection * 31 } else { 0 };
        let agent = (stream + spread) % self.entrant.agents();
        format!("agent-{agent}:{}", secret(agent))
    }

    /// How many audit records repogate has written for each sync, since it started.
    pub async fn records_per_sync(&self) -> anyhow::Result<f64> {
        let metrics = page(&self.server.announced("admin: ")?, "/metrics").await?;
        let value = |name: &str| {
            let value = metrics.lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<f64>().ok());
            value.with_context(|| format!("there is no metric {name}"))
        };
        Ok(value("repogate_audit_head_seq")? / value("repogate_audit_syncs_total")?)
    }

    /// Says whose failure this was, and what the proxy itself had to say.
    pub fn blame<T>(&self, outcome: anyhow::Result<T>) -> anyhow::Result<T> {
        outcome.with_context(|| format!("{}, whose log ends:\n{}", self.entrant, self.server.last_words()))
    }
}

fn secret(agent: usize) -> String {
    format!("benchmark-secret-{agent:08}")
}

/// Only what must be set is set: policy, screening, metrics and the audit log run as shipped.
fn repogate(
    command: &mut Command,
    entrant: Entrant,
    port: u16,
    origin: &Origin,
    state: &Path,
) -> anyhow::Result<()> {
    let mut agents = Map::new();
    for agent in 0..entrant.agents() {
        let repos: Vec<_> = if entrant.many_agents {
            let others =
                (1..10).map(|n| format!("team-{agent}/service-{n}{}", if n % 2 == 0 { "-*" } else { "" }));
            others.chain(["acme/widget*".into()]).collect()
        } else {
            vec!["acme/widgets".into()]
        };
        let variable = format!("SECRET_{agent}");
        command.env(&variable, secret(agent));
        let settings = json!({"secret": {"env": variable}, "mode": "maintain", "repos": repos});
        agents.insert(format!("agent-{agent}"), settings);
    }
    let dialled = GITHUB_HOSTS.map(|host| (format!("{host}:443"), format!("127.0.0.1:{}", origin.port)));
    let config = json!({
        "listen": format!("127.0.0.1:{port}"),
        "admin": {"listen": "127.0.0.1:0"},
        "state_dir": state,
        "github": {"token": {"env": "GITHUB_TOKEN"}},
        "upstream": {"ca_file": CA, "connect_to": Value::from_iter(dialled)},
        "agents": agents,
    });
    let file = state.with_extension("yaml");
    fs::write(&file, serde_yaml::to_string(&config)?)?;
    command.env("GITHUB_TOKEN", "benchmark-upstream-token").args(["serve", "--config"]).arg(file);
    Ok(())
}

/// Squid at its fastest: it intercepts, and has no cache, no log and no authentication.
fn squid(command: &mut Command, port: u16, root: &Path) -> anyhow::Result<()> {
    let folder = root.display();
    let config = format!(
        "http_port 127.0.0.1:{port} ssl-bump tls-cert={folder}/{CA} tls-key={folder}/{CA_KEY}
        sslcrtd_program /usr/lib/squid/security_file_certgen
        sslcrtd_children 1 startup=1
        ssl_bump bump all
        tls_outgoing_options cafile={folder}/{CA}
        http_access allow all
        server_pconn_for_nonretriable allow all
        cache deny all
        cache_mem 0
        access_log none
        cache_log /dev/null
        pid_filename none
        netdb_filename none
        pinger_enable off
        visible_hostname benchmark
        hosts_file {folder}/hosts
        dns_nameservers 127.0.0.1
        udp_incoming_address 127.0.0.1
        max_filedescriptors 16384
        client_idle_pconn_timeout 1 hour
        shutdown_lifetime 0 seconds\n"
    );
    fs::write(root.join("hosts"), "127.0.0.1 localhost\n")?;
    fs::write(root.join("squid.conf"), config)?;
    // A name of its own keeps its shared memory apart from any other Squid's.
    command.args(["-N", "-d0", "-n", &format!("bench{port}"), "-f"]).arg(root.join("squid.conf"));
    Ok(())
}
