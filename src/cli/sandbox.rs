//! The environment that makes stock tools use the proxy.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::Context;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::ExposeSecret;

use crate::config::Config;
use crate::proxy::Authority;

/// gh will not start without a token. The proxy replaces it.
const PLACEHOLDER: &str = "repogate-placeholder";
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

pub fn environment(
    config: &Config,
    agent: &str,
    mut proxy: SocketAddr,
) -> anyhow::Result<Vec<(&'static str, String)>> {
    let source = config
        .settings
        .agents
        .iter()
        .find(|(name, _)| name.to_string() == agent)
        .and_then(|(_, settings)| settings.secret.as_ref());
    let secret = config.secret(source.with_context(|| format!("there is no agent {agent:?}"))?)?;
    if proxy.ip().is_unspecified() {
        proxy.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let url = format!("http://{agent}:{}@{proxy}", utf8_percent_encode(secret.expose_secret(), USER_INFO));
    let ca = Authority::files(config).0.display().to_string();
    let mut variables = Vec::new();
    variables
        .extend(["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"].map(|name| (name, url.clone())));
    variables.extend(["NO_PROXY", "no_proxy"].map(|name| (name, "localhost,127.0.0.1,::1".to_owned())));
    variables.extend(["GH_TOKEN", "GITHUB_TOKEN"].map(|name| (name, PLACEHOLDER.to_owned())));
    let host = &config.settings.github.host;
    if *host != Default::default() {
        variables
            .extend([("GH_HOST", host.name().to_owned()), ("GH_ENTERPRISE_TOKEN", PLACEHOLDER.to_owned())]);
    }
    variables.extend(CA_VARIABLES.map(|name| (name, ca.clone())));
    variables.push(("NODE_USE_ENV_PROXY", "1".into()));
    Ok(variables)
}

pub fn shell_quoted(text: &str) -> String {
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"%+,-./:=@_".contains(&byte)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}
