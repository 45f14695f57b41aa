//! The tier classifier: how hard an issue looks from its title and labels, and which model should take it.

use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use super::skill::null_as_default;
use super::words::{Word, words};

const SIMPLE_KEYWORDS: [&str; 10] =
    ["typo", "i18n", "rename", "const", "label", "badge", "tooltip", "placeholder", "aria", "alt text"];
const COMPLEX_SIGNALS: [&str; 5] = ["race condition", "deadlock", "memory leak", "performance", "api change"];

/// The `classifier:` section of the configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ClassifierSettings {
    /// Words and phrases that mark an issue as simple. Empty means the built-in list.
    #[serde(deserialize_with = "keywords")]
    pub simple_keywords: Vec<String>,
    /// Words and phrases that mark an issue as complex. Empty means the built-in list.
    #[serde(deserialize_with = "keywords")]
    pub complex_signals: Vec<String>,
    #[serde(deserialize_with = "null_as_default")]
    pub models: Models,
}

/// The model for each tier. repogate only passes the names on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Models {
    #[serde(deserialize_with = "model")]
    pub simple: String,
    #[serde(deserialize_with = "model")]
    pub medium: String,
    #[serde(deserialize_with = "model")]
    pub complex: String,
}

impl Default for Models {
    fn default() -> Self {
        Self { simple: "haiku".into(), medium: "sonnet".into(), complex: "opus".into() }
    }
}

/// How hard a piece of work looks.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Tier {
    Simple,
    Medium,
    Complex,
}

/// A tier, its model, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Classification {
    pub tier: Tier,
    pub model: String,
    /// The keywords that decided; none for `medium`.
    pub matched: Vec<String>,
}

impl ClassifierSettings {
    /// Complex if a complex signal is in the title or in one label, else simple if a simple keyword is,
    /// else medium. Whole words match, in any case and in the plural.
    pub fn classify(&self, title: &str, labels: &[impl AsRef<str>]) -> Classification {
        let texts: Vec<Vec<Word>> = [title]
            .into_iter()
            .chain(labels.iter().map(AsRef::as_ref))
            .map(|text| words(text).collect())
            .collect();
        let Self { simple_keywords, complex_signals, models } = self.effective();
        let tiers = [
            (Tier::Complex, complex_signals, models.complex),
            (Tier::Simple, simple_keywords, models.simple),
        ];
        for (tier, mut matched, model) in tiers {
            matched.retain(|keyword| {
                let wanted: Vec<_> = words(keyword).collect();
                texts.iter().any(|text| contains(text, &wanted))
            });
            if !matched.is_empty() {
                return Classification { tier, model, matched };
            }
        }
        Classification { tier: Tier::Medium, model: models.medium, matched: Vec::new() }
    }

    /// The settings in force, with the built-in lists in place of empty ones.
    pub fn effective(&self) -> Self {
        let or = |own: &[String], builtin: &[&str]| {
            if own.is_empty() {
                builtin.iter().map(|word| (*word).to_owned()).collect()
            } else {
                own.to_vec()
            }
        };
        Self {
            simple_keywords: or(&self.simple_keywords, &SIMPLE_KEYWORDS),
            complex_signals: or(&self.complex_signals, &COMPLEX_SIGNALS),
            models: self.models.clone(),
        }
    }
}

fn contains(text: &[Word], wanted: &[Word]) -> bool {
    let same = |(word, wanted): (&Word, &Word)| match word.strip_prefix(wanted.as_str()) {
        Some("" | "s") => true,
        Some("es") => wanted.ends_with(['s', 'x', 'z', 'h']),
        _ => false,
    };
    !wanted.is_empty() && text.windows(wanted.len()).any(|window| window.iter().zip(wanted).all(same))
}

/// A keyword without a word in it could never match, so it is a mistake.
fn keywords<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let keywords: Vec<String> = null_as_default(deserializer)?;
    match keywords.iter().find(|keyword| words(keyword).next().is_none()) {
        Some(keyword) => {
            Err(serde::de::Error::custom(format!("the keyword {keyword:?} has no letter or digit")))
        }
        None => Ok(keywords),
    }
}

fn model<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let name: String = null_as_default(deserializer)?;
    match name.trim() {
        "" => Err(serde::de::Error::custom("a model's name is empty")),
        name => Ok(name.to_owned()),
    }
}
