//! Prepares a document for graphql-parser, which misreads some strings, drops duplicate keys
//! silently and gives no byte offsets.
//!
//! The parser gets one line of ASCII, without comments, in which each string is only its index.

use std::fmt::Write;

use foldhash::HashSet;

use crate::policy::Denial;

#[derive(Default)]
pub struct Lexed {
    pub text: String,
    pub strings: Vec<String>,
    /// For each `{`, its offset in `text` and in the client's document.
    braces: Vec<(usize, usize)>,
}

impl Lexed {
    pub fn new(document: &str) -> Result<Self, Denial> {
        let mut lexed = Self { text: String::with_capacity(document.len()), ..Self::default() };
        // One entry for each open argument list or input object.
        let mut open: Vec<usize> = Vec::new();
        let mut keys = HashSet::default();
        let (mut rest, mut last_name) = (document, "");
        while let Some(first) = rest.chars().next() {
            let at = document.len() - rest.len();
            let mut length = first.len_utf8();
            match first {
                ' ' | '\t' | '\n' | '\r' | ',' | '\u{feff}' => lexed.gap(),
                '#' => {
                    length = comment_length(rest)?;
                    lexed.gap();
                }
                '"' => length = lexed.string(rest)?,
                'a'..='z' | 'A'..='Z' | '_' => {
                    length = rest
                        .bytes()
                        .position(|b| !b.is_ascii_alphanumeric() && b != b'_')
                        .unwrap_or(rest.len());
                    last_name = rest.get(..length).unwrap_or_default();
                    // `@defer` and its like would send an object apart from its probe.
                    if lexed.text.trim_end().ends_with('@') && !matches!(last_name, "skip" | "include") {
                        return Err(Denial::malformed(format!(
                            "the directive @{last_name} is not supported"
                        )));
                    }
                    lexed.text.push_str(last_name);
                }
                _ if first.is_ascii_graphic() => {
                    match first {
                        '(' => open.push(at),
                        '{' if !open.is_empty() => open.push(at),
                        '{' => lexed.braces.push((lexed.text.len(), at)),
                        ')' | '}' => drop(open.pop()),
                        ':' if open.last().is_some_and(|list| !keys.insert((*list, last_name))) => {
                            return Err(Denial::malformed(format!(
                                "the GraphQL document gives `{last_name}` twice in one place"
                            )));
                        }
                        _ => {}
                    }
                    lexed.text.push(first);
                }
                _ => {
                    return Err(Denial::malformed(format!(
                        "the GraphQL document has {first:?} outside a string"
                    )));
                }
            }
            rest = rest.get(length..).unwrap_or_default();
        }
        Ok(lexed)
    }

    /// The offset in the client's document just after the `{` that the parser saw in `column`.
    pub fn after_brace(&self, column: usize) -> Option<usize> {
        let index = self.braces.binary_search_by_key(&column, |(lexed, _)| lexed + 1).ok()?;
        self.braces.get(index).map(|(_, original)| original + 1)
    }

    fn gap(&mut self) {
        if !self.text.ends_with(' ') {
            self.text.push(' ');
        }
    }

    /// Takes the string that `rest` starts with, and gives its length.
    fn string(&mut self, rest: &str) -> Result<usize, Denial> {
        let read = rest.strip_prefix("\"\"\"").map_or_else(|| quoted(rest), block);
        // Lexers disagree on where a run of quotes ends a string.
        let read = read.filter(|(_, length)| rest.as_bytes().get(*length) != Some(&b'"'));
        let (value, length) = read.ok_or_else(|| {
            Denial::malformed(
                "the GraphQL document has an unclosed, invalid or ambiguous string; pass it as a variable",
            )
        })?;
        let _ = write!(self.text, "\"{}\"", self.strings.len());
        self.strings.push(value);
        Ok(length)
    }
}

/// GitHub's lexer and the specification disagree on whether a lone carriage return ends a comment.
fn comment_length(rest: &str) -> Result<usize, Denial> {
    let line = rest.split('\n').next().unwrap_or_default();
    if line.trim_end_matches('\r').contains(['\r', '\0']) {
        return Err(Denial::malformed("a comment in the GraphQL document holds a carriage return or NUL"));
    }
    Ok(line.len())
}

/// A string's value and length. Its escapes are JSON's, and `\u{…}`.
fn quoted(rest: &str) -> Option<(String, usize)> {
    let mut json = String::from('"');
    let mut chars = rest.get(1..)?.chars();
    loop {
        match chars.next()? {
            '"' => break,
            '\t' => json.push_str("\\t"),
            '\\' if chars.as_str().starts_with("u{") => {
                let (digits, after) = chars.as_str().get(2..)?.split_once('}')?;
                let escaped = char::from_u32(
                    u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))?,
                )?;
                escaped
                    .encode_utf16(&mut [0; 2])
                    .iter()
                    .try_for_each(|unit| write!(json, "\\u{unit:04x}"))
                    .ok()?;
                chars = after.chars();
            }
            '\\' => json.extend(['\\', chars.next()?]),
            plain => json.push(plain),
        }
    }
    json.push('"');
    Some((serde_json::from_str(&json).ok()?, rest.len() - chars.as_str().len()))
}

/// The same for a block string, from after its opening quotes.
fn block(body: &str) -> Option<(String, usize)> {
    for (at, _) in body.match_indices("\"\"\"") {
        let (before, after) = (body.get(..at)?, body.get(at + 3..)?);
        if before.ends_with("\\\\") || after.starts_with('"') {
            return None;
        }
        if !before.ends_with('\\') {
            return Some((dedented(before).replace("\\\"\"\"", "\"\"\""), at + 6));
        }
    }
    None
}

/// The specification's `BlockStringValue`: without common indentation, and blank first and last lines.
fn dedented(raw: &str) -> String {
    let raw = raw.replace("\r\n", "\n");
    let indent = |line: &str| line.find(|c| c != ' ' && c != '\t');
    let mut lines: Vec<_> = raw.split(['\n', '\r']).collect();
    let common = lines.iter().skip(1).filter_map(|line| indent(line)).min().unwrap_or(0);
    lines.iter_mut().skip(1).for_each(|line| *line = line.get(common..).unwrap_or_default());
    let first = lines.iter().position(|line| indent(line).is_some()).unwrap_or(0);
    let end = lines.iter().rposition(|line| indent(line).is_some()).map_or(0, |last| last + 1);
    lines.get(first..end).unwrap_or_default().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_are_read_as_the_specification_says() {
        let lexed = Lexed::new(
            "{a(b:\"\\b\\f\\u{1F600}\\ud83d\\ude00é\" # \"\n c:\"\"\"\n x \\\"\"\" y\n\"\"\" d:\"\"e:1){f}}",
        )
        .unwrap();
        assert_eq!(lexed.strings, ["\u{8}\u{c}😀😀é", "x \"\"\" y", ""]);
        assert_eq!(lexed.text, "{a(b:\"0\" c:\"1\" d:\"2\"e:1){f}}");
    }

    #[test]
    fn what_lexers_could_read_two_ways_is_refused() {
        for document in [
            "{a(b:{c:1,c:2})}",
            "{a(b:1 b:2)}",
            "query($a:Int,$a:Int){b}",
            "#\r{a}\n{b}",
            "{a(b:\"\"\"x\"\"\"\")}",
            "{a(b:\"\n\")}",
        ] {
            assert!(Lexed::new(document).is_err(), "{document}");
        }
        assert!(Lexed::new("{a:b(c:[{d:1},{d:2}]) a:b(c:1)} #\r\n").is_ok());
    }
}
