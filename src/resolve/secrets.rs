//! Finds secrets in what an agent sends.

use std::borrow::Cow;
use std::sync::LazyLock;

use base64::Engine;
use regex::bytes::{Regex, RegexBuilder};
use regex_automata::MatchKind;
use regex_automata::util::prefilter::Prefilter;
use serde_json::Value;

use crate::policy::{OWN_SECRET, Pattern, Patterns};

/// A shorter secret could turn up in ordinary text.
const SHORTEST_OWN_SECRET: usize = 12;

const SHAPES: [(&str, &str); 9] = [
    (
        "a GitHub token",
        r"gh[pousr]_[A-Za-z0-9]{36}|ghs_[0-9]+_ey[A-Za-z0-9_.-]{30}|github_pat_[A-Za-z0-9_]{60}",
    ),
    ("a private key", r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn])+[A-Za-z0-9+/]"),
    ("an AWS access key", r"(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    ("a model API key", r"sk-(?:ant|proj|svcacct)-[A-Za-z0-9_-]{32}"),
    ("a Slack token", r"xox[abprs]-[0-9]{8,}-[A-Za-z0-9-]{10}"),
    ("a Google API key", r"AIza[A-Za-z0-9_-]{35}"),
    ("a package registry token", r"npm_[A-Za-z0-9]{36}|pypi-AgE[A-Za-z0-9_-]{50}"),
    ("a GitLab token", r"glpat-[A-Za-z0-9_-]{20}"),
    ("a Stripe key", r"[sr]k_live_[A-Za-z0-9]{24}"),
];

static ANY_SHAPE: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    RegexBuilder::new(&SHAPES.map(|(_, shape)| format!("({shape})")).join("|")).unicode(false).build()
});

#[derive(Debug, thiserror::Error)]
#[error("there are too many secrets to search for")]
pub struct TooManySecrets;

/// Knows the proxy's own secrets, and the shapes of well-known ones.
#[derive(Default)]
pub struct SecretScanner {
    own: Option<Prefilter>,
    exempt: Patterns,
}

impl SecretScanner {
    pub fn new<'s>(own: impl IntoIterator<Item = &'s str>) -> Result<Self, TooManySecrets> {
        let own: Vec<_> = own.into_iter().filter(|secret| secret.len() >= SHORTEST_OWN_SECRET).collect();
        let search =
            (!own.is_empty()).then(|| Prefilter::new(MatchKind::LeftmostFirst, &own).ok_or(TooManySecrets));
        Ok(Self { own: search.transpose()?, exempt: Patterns::default() })
    }

    /// Files at these paths may hold well-known shapes, though never the proxy's own secrets.
    pub fn exempting(self, paths: &[Pattern]) -> Self {
        Self { exempt: Patterns::granting(paths.to_vec()), ..self }
    }

    pub fn exempts(&self, path: &str) -> bool {
        self.exempt.matches(path)
    }

    /// The kind of the first secret in `text`.
    pub fn find(&self, text: &[u8]) -> Option<&'static str> {
        self.find_own(text).or_else(|| self.find_shape(text))
    }

    pub fn find_own(&self, text: &[u8]) -> Option<&'static str> {
        self.own.as_ref().filter(|own| own.find(text, (0..text.len()).into()).is_some()).map(|_| OWN_SECRET)
    }

    pub fn find_shape(&self, text: &[u8]) -> Option<&'static str> {
        let Ok(shapes) = &*ANY_SHAPE else { return Some("text that could not be scanned") };
        // AWS's documentation uses keys that end this way.
        let found = shapes.find_iter(text).find(|found| !found.as_bytes().ends_with(b"EXAMPLE"))?;
        let groups = shapes.captures(found.as_bytes())?;
        SHAPES.iter().zip(groups.iter().skip(1)).find_map(|((kind, _), group)| group.map(|_| *kind))
    }

    /// Looks in every string, and inside file contents, which both APIs carry in base64.
    /// `path_of` gives the file that an object's contents are written to.
    pub fn find_in_json(
        &self,
        value: &Value,
        path_of: &impl Fn(&Value) -> Option<String>,
    ) -> Option<&'static str> {
        match value {
            Value::String(text) => self.find(text.as_bytes()),
            Value::Array(items) => items.iter().find_map(|item| self.find_in_json(item, path_of)),
            Value::Object(fields) => fields.iter().find_map(|(key, field)| match (key.as_str(), field) {
                ("content" | "contents", Value::String(text)) => {
                    let find = if path_of(value).is_some_and(|path| self.exempts(&path)) {
                        Self::find_own
                    } else {
                        Self::find
                    };
                    find(self, text.as_bytes()).or_else(|| find(self, &decode_leniently(text)))
                }
                _ => self.find(key.as_bytes()).or_else(|| self.find_in_json(field, path_of)),
            }),
            _ => None,
        }
    }

    /// `text` without any word that holds a secret. For what goes to a log.
    pub fn blank_out<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let has_secret = |text: &str| self.find(text.as_bytes()).is_some();
        if !has_secret(text) {
            return text.into();
        }
        let blanked: String = (text.split_inclusive([' ', '/']))
            .map(|word| {
                if has_secret(word) {
                    format!(
                        "(secret){}",
                        word.strip_prefix(word.trim_end_matches([' ', '/'])).unwrap_or_default()
                    )
                } else {
                    word.into()
                }
            })
            .collect();
        if has_secret(&blanked) { "(secret)".into() } else { blanked.into() }
    }
}

/// As Ruby decodes: skipping whatever is outside the alphabet.
fn decode_leniently(text: &str) -> Vec<u8> {
    use base64::engine::{GeneralPurpose, general_purpose::NO_PAD};
    let mut digits: Vec<u8> =
        text.bytes().filter(|b| b.is_ascii_alphanumeric() || b"+/".contains(b)).collect();
    if digits.len() % 4 == 1 {
        digits.pop();
    }
    let engine =
        GeneralPurpose::new(&base64::alphabet::STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
    engine.decode(digits).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shapes_are_named_and_talk_about_them_passes() {
        let scanner = SecretScanner::new(["the-proxys-own-secret", "short"]).unwrap();
        let find = |text: &str| scanner.find(text.as_bytes());
        assert_eq!(find(&format!("x=ghp_{}", "a1".repeat(18))), Some("a GitHub token"));
        assert_eq!(find(concat!("-----BEGIN OPENSSH ", "PRIVATE KEY-----\nb3Blbn")), Some("a private key"));
        assert_eq!(find("see the-proxys-own-secret."), Some("one of the proxy's own secrets"));
        for harmless in [
            "tokens start with ghp_",
            "AKIAIOSFODNN7EXAMPLE",
            "short",
            "if pem.starts_with(\"-----BEGIN PRIVATE KEY-----\")",
        ] {
            assert_eq!(find(harmless), None, "{harmless}");
        }
    }

    #[test]
    fn file_contents_are_decoded() {
        let encoded = base64::engine::general_purpose::STANDARD.encode(format!("k=ghs_{}\n", "b".repeat(36)));
        let (first, rest) = encoded.split_at(20);
        let body = serde_json::json!({"content": format!("{first}\n{rest}")});
        assert_eq!(SecretScanner::default().find_in_json(&body, &|_| None), Some("a GitHub token"));
    }
}
