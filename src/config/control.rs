//! The control plane's settings.

use serde::{Deserialize, Serialize};

use super::Config;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Admin {
    pub listen: std::net::SocketAddr,
}

impl Default for Admin {
    fn default() -> Self {
        Self { listen: ([127, 0, 0, 1], 3129).into() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Store {}

pub type AcmmLevel = Option<u8>;
pub type Planning = Store;
pub type Classifier = Store;
pub type Governor = Store;

/// Mistakes that span keys.
pub(super) fn check(_: &Config) -> anyhow::Result<()> {
    Ok(())
}

pub(super) fn warnings(_: &Config) -> Vec<String> {
    Vec::new()
}

/// Every secret that these settings name, with its key. Agents' writes are scanned for them too.
pub fn secret_sources(_: &Config) -> Vec<(String, &super::SecretSource)> {
    Vec::new()
}
