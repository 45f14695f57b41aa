//! The `github` section.

use anyhow::ensure;
use serde::{Deserialize, Serialize};

use super::SecretSource;
pub use crate::resolve::GitHubHost;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct GitHub {
    pub host: GitHubHost,
    pub token: Option<SecretSource>,
    pub app: Option<App>,
    /// Sent to Copilot's endpoints, and nowhere else.
    pub copilot_token: Option<SecretSource>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct App {
    /// The App's id or client id.
    #[serde(deserialize_with = "number_or_text")]
    pub id: String,
    pub private_key: SecretSource,
}

fn number_or_text<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    match serde_yaml::Value::deserialize(deserializer)? {
        serde_yaml::Value::Number(number) => Ok(number.to_string()),
        serde_yaml::Value::String(text) => Ok(text.trim().to_owned()),
        _ => Err(serde::de::Error::custom("write the App's id or client id")),
    }
}

impl GitHub {
    pub(super) fn check(&self) -> anyhow::Result<()> {
        ensure!(
            self.token.is_none() || self.app.is_none(),
            "github: `token` and `app` are both set; keep one"
        );
        Ok(())
    }
}
