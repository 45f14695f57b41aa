//! The environment that makes stock tools use the proxy.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use anyhow::Context;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::ExposeSecret;

use crate::config::Config;
use crate::proxy::Authority;
use crate::text::unknown_name;

/// gh will not start without a token. The proxy replaces it.
pub const PLACEHOLDER: &str = "repogate-placeholder";
const USER_INFO: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
const CA_VARIABLES: [&str; 7] = [
    "SSL_CERT_FILE",
    "GIT_SSL_CAINFO",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "NODE_EXTRA_CA_CERTS",
    "CARGO_HTTP_CAINFO",
];

pub type Variables = Vec<(String, String)>;

/// How things look from inside a sandbox.
pub struct Sandbox {
    /// `HOST:PORT`.
    pub proxy: String,
    pub ca: PathBuf,
    /// Settings for git, beside those that send SSH remotes over HTTPS.
    pub git: Variables,
}

impl Sandbox {
    /// One that shares the proxy's network and files.
    pub fn beside(config: &Config, mut proxy: SocketAddr) -> Self {
        if proxy.ip().is_unspecified() {
            proxy.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        Self { proxy: proxy.to_string(), ca: Authority::files(config).0, git: Vec::new() }
    }

    pub fn environment(&self, config: &Config, agent: &str) -> anyhow::Result<Variables> {
        let own = config.settings.agents.iter().find(|(name, _)| name.to_string() == agent);
        let source = own
            .and_then(|(_, settings)| settings.secret.as_ref())
            .with_context(|| unknown_name("agent", agent, config.policy.agents.keys().map(String::as_str)))?;
        let secret = config.secret(source).with_context(|| format!("agents.{agent}.secret"))?;
        let password = utf8_percent_encode(secret.expose_secret(), USER_INFO);
        let url = format!("http://{agent}:{password}@{}", self.proxy);
        let host = config.settings.github.host.name();

        let mut variables = Vec::new();
        let mut set = |names: &[&str], value: &str| {
            variables.extend(names.iter().map(|name| ((*name).to_owned(), value.to_owned())));
        };
        set(&["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"], &url);
        set(&["NO_PROXY", "no_proxy"], "localhost,127.0.0.1,::1");
        set(&["GH_TOKEN", "GITHUB_TOKEN"], PLACEHOLDER);
        if config.settings.github.host != Default::default() {
            set(&["GH_HOST"], host);
            set(&["GH_ENTERPRISE_TOKEN"], PLACEHOLDER);
        }
        set(&CA_VARIABLES, &self.ca.display().to_string());
        let over_https = ssh_prefixes(host).map(|ssh| (format!("url.https://{host}/.insteadOf"), ssh));
        let git: Vec<_> = over_https.iter().chain(&self.git).collect();
        set(&["GIT_CONFIG_COUNT"], &git.len().to_string());
        for (index, (key, value)) in git.into_iter().enumerate() {
            set(&[&format!("GIT_CONFIG_KEY_{index}")], key);
            set(&[&format!("GIT_CONFIG_VALUE_{index}")], value);
        }
        set(&["NODE_USE_ENV_PROXY"], "1");
        Ok(variables)
    }
}

fn ssh_prefixes(host: &str) -> [String; 4] {
    let user = host.strip_suffix(".ghe.com").unwrap_or("git");
    [
        format!("{user}@{host}:"),
        format!("ssh://{user}@{host}/"),
        format!("ssh://{user}@{host}:22/"),
        format!("ssh://{user}@ssh.{host}:443/"),
    ]
}

/// Lines for a POSIX shell.
pub fn exports(variables: &Variables) -> String {
    variables.iter().map(|(name, value)| format!("export {name}={}\n", shell_quoted(value))).collect()
}

pub fn shell_quoted(text: &str) -> String {
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"%+,-./:=@_".contains(&byte)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}
