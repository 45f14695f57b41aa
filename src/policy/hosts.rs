//! Hosts other than GitHub's, and the addresses that they may resolve to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use serde::Serialize;

use super::{Destination, Patterns};

/// One way in which an agent may use a host.
#[derive(Clone, Debug, Serialize)]
pub struct HostRule {
    pub host: HostPattern,
    /// May resolve to a loopback or private address, as a mirror does.
    pub private: bool,
    /// GET includes HEAD.
    pub methods: Option<Vec<&'static str>>,
    pub paths: Option<Patterns>,
    /// The key, in the file, of a header whose secret the proxy puts in.
    pub header: Option<String>,
    /// TLS is passed on unopened.
    pub tunnel: bool,
}

impl From<HostPattern> for HostRule {
    fn from(host: HostPattern) -> Self {
        Self { host, private: false, methods: None, paths: None, header: None, tunnel: false }
    }
}

impl HostRule {
    pub fn allows(&self, asked: &Destination) -> bool {
        let fits_request = |method: &str| {
            let path = asked.path.as_deref().map(|path| path.trim_start_matches('/'));
            self.methods.as_ref().is_none_or(|listed| listed.contains(&method) || method == "HEAD" && listed.contains(&"GET"))
                && self.paths.as_ref().is_none_or(|listed| path.is_some_and(|path| listed.matches(path)))
                // A secret must not travel in the clear, or be echoed.
                && (self.header.is_none() || !asked.plain && method != "TRACE")
        };
        self.host.matches(&asked.name, asked.port) && asked.method.as_deref().is_none_or(fits_request)
    }
}

/// `name`, `*.name` or `*`, with an optional `:port`. Without one it covers ports 443 and 80.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(into = "String")]
pub struct HostPattern {
    name: String,
    port: Option<u16>,
}

impl HostPattern {
    pub fn matches(&self, host: &str, port: u16) -> bool {
        let name_fits = match self.name.strip_prefix('*') {
            Some(suffix) => host.ends_with(suffix),
            None => host == self.name,
        };
        name_fits && self.port.map_or(matches!(port, 443 | 80), |listed| listed == port)
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

impl FromStr for HostPattern {
    type Err = String;
    fn from_str(typed: &str) -> Result<Self, String> {
        let invalid =
            || format!("{typed:?} is not a host: write example.com, *.example.com or example.com:8443");
        let text = typed.trim().to_ascii_lowercase();
        let text = text.split_once("://").map_or(&*text, |(_, rest)| rest).trim_end_matches('/');
        let (name, port) = match text.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
            Some((name, port)) => (name, Some(port.parse().map_err(|_| invalid())?)),
            None => (text, None),
        };
        let name = name.trim_end_matches('.');
        let is_label =
            |l: &str| !l.is_empty() && l.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
        let is_ipv6 = name
            .strip_prefix('[')
            .and_then(|n| n.strip_suffix(']'))
            .is_some_and(|n| n.parse::<Ipv6Addr>().is_ok());
        if name == "*" || is_ipv6 || name.strip_prefix("*.").unwrap_or(name).split('.').all(is_label) {
            return Ok(Self { name: name.to_owned(), port });
        }
        Err(invalid())
    }
}

impl From<HostPattern> for String {
    fn from(HostPattern { name, port }: HostPattern) -> Self {
        port.map_or_else(|| name.clone(), |port| format!("{name}:{port}"))
    }
}

crate::text::deserialize_by_parsing!(HostPattern);

/// The address guard. Link-local addresses, where clouds keep credentials, stay closed to private hosts too.
pub fn address_is_allowed(address: IpAddr, private: bool) -> bool {
    match scope(address) {
        Scope::Public => true,
        Scope::Private => private,
        Scope::Closed => false,
    }
}

enum Scope {
    Public,
    Private,
    Closed,
}

fn scope(address: IpAddr) -> Scope {
    let embedded = |high: u16, low: u16| scope(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into());
    match address.to_canonical() {
        IpAddr::V4(v4) => match v4.octets() {
            // With the metadata services of Alibaba and Azure, which sit outside link-local space.
            [0 | 224.., ..] | [169, 254, ..] | [192, 0, 0, _] | [100, 100, 100, 200] | [168, 63, 129, 16] => {
                Scope::Closed
            }
            [10 | 127, ..]
            | [172, 16..=31, ..]
            | [192, 168, ..]
            | [100, 64..=127, ..]
            | [198, 18..=19, ..] => Scope::Private,
            _ => Scope::Public,
        },
        IpAddr::V6(v6) => match v6.segments() {
            // NAT64 and 6to4 lead to the IPv4 address inside.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
            // AWS's metadata service, and Teredo.
            [0xfd00, 0xec2, ..] | [0x2001, 0, ..] => Scope::Closed,
            [0, 0, 0, 0, 0, 0, 0, 1] | [0xfc00..=0xfdff, ..] => Scope::Private,
            [0x2000..=0x3fff, ..] => Scope::Public,
            _ => Scope::Closed,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_covers_subdomains_only() {
        let pattern: HostPattern = "*.Crates.io".parse().unwrap();
        assert!(pattern.matches("static.crates.io", 443));
        assert!(!pattern.matches("crates.io", 443) && !pattern.matches("evilcrates.io", 443));
        assert!(!pattern.matches("static.crates.io", 22));
        assert!("*crates.io".parse::<HostPattern>().is_err());
    }

    #[test]
    fn the_guard_judges_addresses_as_values() {
        let allowed = |text: &str, private| address_is_allowed(text.parse().unwrap(), private);
        for public in ["140.82.112.3", "2606:50c0:8000::153", "64:ff9b::8c52:7003"] {
            assert!(allowed(public, false), "{public}");
        }
        for private in [
            "127.0.0.1",
            "10.1.2.3",
            "172.31.0.1",
            "100.64.0.1",
            "::1",
            "fd12::1",
            "::ffff:10.0.0.1",
            "2002:7f00:1::",
        ] {
            assert!(!allowed(private, false) && allowed(private, true), "{private}");
        }
        for closed in [
            "169.254.169.254",
            "0.0.0.0",
            "::",
            "fe80::1",
            "fd00:ec2::254",
            "64:ff9b::a9fe:a9fe",
            "224.0.0.1",
        ] {
            assert!(!allowed(closed, true), "{closed}");
        }
    }
}
