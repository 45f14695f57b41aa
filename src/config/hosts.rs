//! The entries of an agent's `hosts`.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde::{Deserialize, Serialize};

use super::SecretSource;
use crate::policy::{HostPattern, HostRule, Pattern, Patterns};
use crate::text::unknown_name;

/// Download-only access to package registries. `npm audit` posts its questions, so npm has a second rule.
const PRESETS: [(&str, &[&str]); 8] = [
    ("crates", &["index.crates.io", "static.crates.io", "crates.io"]),
    ("npm", &["registry.npmjs.org", "registry.yarnpkg.com"]),
    ("pypi", &["pypi.org", "files.pythonhosted.org"]),
    ("go", &["proxy.golang.org", "sum.golang.org"]),
    ("maven", &["repo.maven.apache.org", "repo1.maven.org"]),
    ("rubygems", &["rubygems.org", "index.rubygems.org"]),
    ("nuget", &["api.nuget.org"]),
    ("debian", &["deb.debian.org", "security.debian.org"]),
];

/// A host's name alone, or a map of its options.
#[derive(Clone, Debug, Default, Serialize)]
pub struct HostEntry(Options);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Options {
    host: Option<HostPattern>,
    preset: Option<String>,
    private: bool,
    methods: Option<Vec<String>>,
    paths: Option<Vec<String>>,
    header: Option<SecretHeader>,
    tunnel: bool,
}

/// A secret that the proxy puts into requests, so that it stays out of the sandbox.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SecretHeader {
    pub name: String,
    pub secret: SecretSource,
    /// Such as `Bearer`.
    pub scheme: Option<String>,
}

impl HostEntry {
    pub fn header(&self) -> Option<&SecretHeader> {
        self.0.header.as_ref()
    }

    /// `key` is where this entry stands in the file.
    pub(super) fn rules(&self, key: &str) -> Result<Vec<HostRule>, String> {
        self.0.rules(key)
    }
}

impl Options {
    fn rules(&self, key: &str) -> Result<Vec<HostRule>, String> {
        let is_judged = self.methods.is_some() || self.paths.is_some() || self.header.is_some();
        let host = match (&self.host, &self.preset) {
            (None, Some(name)) if !is_judged && !self.tunnel => return preset(name, self.private),
            (Some(host), None) => host.clone(),
            _ => return Err("give either `host` with its options, or `preset` alone".into()),
        };
        if self.tunnel && (is_judged || host.name() == "*") {
            return Err(
                "a tunnel is not looked into, so it takes a named host and no `methods`, `paths` or `header`"
                    .into(),
            );
        }
        if let Some(header) = &self.header {
            http::HeaderName::try_from(header.name.trim())
                .map_err(|_| format!("{:?} is not a header's name", header.name))?;
            if host.name().starts_with('*') {
                return Err("a secret goes to one named host, never to a wildcard".into());
            }
        }
        let method = |name: &String| {
            let known = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
            let found = known.into_iter().find(|known| known.eq_ignore_ascii_case(name.trim()));
            found.ok_or_else(|| unknown_name("method", name, known))
        };
        let path = |path: &String| if path.trim() == "/" { "{,}".parse() } else { path.parse::<Pattern>() };
        Ok(vec![HostRule {
            private: self.private,
            methods: self.methods.as_ref().map(|names| names.iter().map(method).collect()).transpose()?,
            paths: self
                .paths
                .as_ref()
                .map(|paths| paths.iter().map(path).collect::<Result<Vec<_>, _>>())
                .transpose()?
                .map(Patterns::granting),
            header: self.header.as_ref().map(|_| format!("{key}.header")),
            tunnel: self.tunnel,
            ..HostRule::from(host)
        }])
    }
}

fn preset(name: &str, private: bool) -> Result<Vec<HostRule>, String> {
    let found = PRESETS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
    let (name, hosts) = found.ok_or_else(|| unknown_name("preset", name, PRESETS.map(|(known, _)| known)))?;
    let rule = |host: &str, method| {
        Ok(HostRule { private, methods: Some(vec![method]), ..host.parse::<HostPattern>()?.into() })
    };
    let mut rules = hosts.iter().map(|host| rule(host, "GET")).collect::<Result<Vec<_>, String>>()?;
    if *name == "npm" {
        let paths = Some(Patterns::granting(["-/npm/v1/security/**".parse()?]));
        rules.push(HostRule { paths, ..rule("registry.npmjs.org", "POST")? });
    }
    Ok(rules)
}

impl From<HostPattern> for HostEntry {
    fn from(host: HostPattern) -> Self {
        Self(Options { host: Some(host), ..Options::default() })
    }
}

impl<'de> Deserialize<'de> for HostEntry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct NameOrMap;

        impl<'de> Visitor<'de> for NameOrMap {
            type Value = HostEntry;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a host name, {host: NAME, ...} or {preset: NAME}")
            }

            fn visit_str<E: Error>(self, name: &str) -> Result<HostEntry, E> {
                name.parse::<HostPattern>().map(HostEntry::from).map_err(E::custom)
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<HostEntry, A::Error> {
                let options = Options::deserialize(MapAccessDeserializer::new(map))?;
                options.rules("").map(|_| HostEntry(options)).map_err(A::Error::custom)
            }
        }

        deserializer.deserialize_any(NameOrMap)
    }
}
