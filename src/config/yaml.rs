//! Reading YAML, with errors that name the line, the key and the likely mend.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;
use std::marker::PhantomData;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use serde::de::{Deserialize, DeserializeOwned, Deserializer, Error, MapAccess, Visitor};

use crate::text::{printable, unknown_name};

const MAX_FILE_BYTES: u64 = 16 << 20;

/// A UTF-8 file, without its byte order mark.
pub fn read_text(file: &Path) -> anyhow::Result<String> {
    let (mut bytes, unreadable) = (Vec::new(), || format!("cannot read {}", file.display()));
    std::fs::File::open(file)
        .and_then(|opened| opened.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .with_context(unreadable)?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "{} is over the limit of 16 MiB", file.display());
    let text = str::from_utf8(&bytes).context("save it as UTF-8").with_context(unreadable)?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub fn from_yaml<T: DeserializeOwned>(text: &str) -> anyhow::Result<T> {
    serde_yaml::from_str(text).map_err(|error| {
        let told = error.to_string();
        let Some(place) = error.location() else { return anyhow!(printable(&told)) };
        let told = told.replacen(&format!(" at line {} column {}", place.line(), place.column()), "", 1);
        let line = text.lines().nth(place.line().saturating_sub(1)).unwrap_or_default();
        anyhow!("line {}: {}", place.line(), printable(&with_mend(&told, line)))
    })
}

fn with_mend(told: &str, line: &str) -> String {
    if let Some((key, rest)) = told.split_once("unknown field ") {
        let mut quoted = rest.split('`').skip(1).step_by(2);
        return format!("{key}{}", unknown_name("key", quoted.next().unwrap_or_default(), quoted));
    }
    let mend = if line.starts_with('\t') || line.trim_start_matches(' ').starts_with('\t') {
        "; indent with spaces, not tabs"
    } else if told.contains("alias") || told.contains("anchor") {
        "; put quotes around a value that starts with *"
    } else if told.contains("expected a sequence") {
        "; write a list as [a, b]"
    } else if told.contains("socket address") {
        "; write an IP address and a port, such as 127.0.0.1:3128"
    } else {
        ""
    };
    format!("{told}{mend}")
}

/// serde would keep the last of two entries with one key, and drop the other's restrictions unseen.
pub fn unique_keys<'de, D, K, V>(deserializer: D) -> Result<BTreeMap<K, V>, D::Error>
where
    D: Deserializer<'de>,
    K: Deserialize<'de> + Ord + fmt::Display,
    V: Deserialize<'de>,
{
    struct Unique<K, V>(PhantomData<(K, V)>);

    impl<'de, K: Deserialize<'de> + Ord + fmt::Display, V: Deserialize<'de>> Visitor<'de> for Unique<K, V> {
        type Value = BTreeMap<K, V>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a map of names")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
            let mut map = BTreeMap::new();
            while let Some(key) = entries.next_key()? {
                if map.contains_key(&key) {
                    return Err(A::Error::custom(format!(
                        "`{key}` is listed twice; merge the two or rename one"
                    )));
                }
                map.insert(key, entries.next_value()?);
            }
            Ok(map)
        }
    }

    deserializer.deserialize_map(Unique(PhantomData))
}
