//! Strangers' text, made safe to show.

use std::borrow::Cow;

/// Escapes what a terminal would act on: control characters and changes of writing direction.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if acts(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// JSON lets some of those through. As `\u` escapes they mean the same.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    let is_let_through = |c: char| c > '~' && acts(c);
    if !json.contains(is_let_through) {
        return json.into();
    }
    let shown = |c| if is_let_through(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    json.chars().map(shown).collect()
}

fn acts(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// At most `limit` bytes from the start, ending on a whole character.
pub fn clipped(text: &str, limit: usize) -> &str {
    text.get(..text.floor_char_boundary(limit)).unwrap_or_default()
}

/// The candidate that `typed` most likely meant.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&typed, candidate), candidate))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// The complaint about a name that is not among `known`, with its likely mend.
pub fn unknown_name<'a>(kind: &str, typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    let mend = match nearest(typed.trim(), known.iter().copied()) {
        Some(likely) => format!("did you mean `{likely}`?"),
        None => format!("use one of: {}", known.join(", ")),
    };
    format!("unknown {kind} `{}`; {mend}", printable(typed))
}

/// Lets serde read a type through its `FromStr`. With `try_from`, a mistake would be reported at the
/// line of the enclosing list or map.
macro_rules! deserialize_by_parsing {
    ($($type:ty),*) => {$(
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str($crate::text::Parsing(std::marker::PhantomData))
            }
        }
    )*};
}
pub(crate) use deserialize_by_parsing;

pub(crate) struct Parsing<T>(pub std::marker::PhantomData<T>);

impl<T: std::str::FromStr<Err = String>> serde::de::Visitor<'_> for Parsing<T> {
    type Value = T;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_commands_become_text() {
        assert_eq!(printable("a\x1b[2J\n\u{202e}é"), "a\\u{1b}[2J\\n\\u{202e}é");
    }

    #[test]
    fn clipping_keeps_whole_characters() {
        assert_eq!(clipped("aé", 2), "a");
        assert_eq!(clipped("aé", 9), "aé");
    }
}
