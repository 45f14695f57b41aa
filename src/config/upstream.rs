//! The `upstream` section.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use compact_str::CompactString;
use http::uri::Authority;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Upstream {
    /// Trusted beside the system's roots.
    pub ca_file: Option<PathBuf>,
    /// Where to dial in place of a host. The operator chose these, so the address guard leaves them be.
    #[serde(deserialize_with = "super::yaml::unique_keys")]
    pub connect_to: BTreeMap<HostPort, HostPort>,
    pub proxy: Option<ParentProxy>,
}

/// A corporate proxy that takes CONNECT.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ParentProxy {
    pub address: HostPort,
    /// Holds `USER:PASSWORD`.
    pub credentials: Option<super::SecretSource>,
    /// Hosts that are dialled directly.
    #[serde(default)]
    pub except: Vec<crate::policy::HostPattern>,
}

/// A host in its one spelling (lower case, no closing dot, IPv6 in brackets) and a port.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(into = "String")]
pub struct HostPort {
    pub host: CompactString,
    pub port: u16,
}

impl HostPort {
    pub fn https(host: &str) -> Self {
        Self { host: host.into(), port: 443 }
    }

    pub fn from_authority(authority: &Authority, default_port: Option<u16>) -> Option<Self> {
        let written = authority.host();
        let port = match authority.as_str().strip_prefix(written)? {
            "" => default_port?,
            port => port.strip_prefix(':')?.parse().ok()?,
        };
        let mut host = CompactString::new(written.strip_suffix('.').unwrap_or(written));
        host.make_ascii_lowercase();
        let named = Self { host, port };
        rustls::pki_types::ServerName::try_from(named.bare_host()).ok()?;
        (!named.host.ends_with('.')).then_some(named)
    }

    /// Without the brackets of an IPv6 address.
    pub fn bare_host(&self) -> &str {
        self.host.trim_start_matches('[').trim_end_matches(']')
    }
}

impl std::str::FromStr for HostPort {
    type Err = String;
    fn from_str(typed: &str) -> Result<Self, String> {
        if typed.contains('@') {
            return Err("write HOST:PORT, and keep a password in `credentials`".into());
        }
        let parsed = typed
            .trim()
            .trim_start_matches("http://")
            .trim_end_matches('/')
            .parse()
            .ok()
            .and_then(|authority| Self::from_authority(&authority, None));
        parsed.ok_or_else(|| format!("{typed:?} is not HOST:PORT, such as api.github.com:443"))
    }
}

crate::text::deserialize_by_parsing!(HostPort);

impl From<HostPort> for String {
    fn from(target: HostPort) -> Self {
        target.to_string()
    }
}

impl fmt::Display for HostPort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}
