//! Where a secret is kept: `{env: NAME}` or `{file: PATH}`.

use std::path::{Path, PathBuf};

use anyhow::{anyhow, ensure};
use secrecy::SecretString;
use serde::de::{Deserialize, Deserializer, Error};
use serde_yaml::Value;

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SecretSource {
    Env(String),
    File(PathBuf),
}

impl SecretSource {
    pub(super) fn read(&self, folder: &Path) -> anyhow::Result<SecretString> {
        let (text, place) = match self {
            Self::Env(name) => {
                let place = format!("the environment variable {name}");
                (std::env::var(name).map_err(|_| anyhow!("{place} is not set"))?, place)
            }
            Self::File(path) => (super::read_text(&folder.join(path))?, path.display().to_string()),
        };
        ensure!(!text.trim().is_empty(), "{place} is empty");
        Ok(text.trim().into())
    }
}

/// By hand, because serde's own errors would quote a secret that was written in place.
impl<'de> Deserialize<'de> for SecretSource {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = Value::deserialize(deserializer)?;
        let only =
            |key| written.get(key)?.as_str().filter(|_| written.as_mapping().is_some_and(|m| m.len() == 1));
        match (only("env"), only("file")) {
            (Some(name), _) => Ok(Self::Env(name.trim().to_owned())),
            (_, Some(path)) => Ok(Self::File(path.into())),
            _ => Err(D::Error::custom("a secret is written {env: NAME} or {file: PATH}, never in place")),
        }
    }
}
