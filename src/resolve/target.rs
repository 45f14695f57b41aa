//! The path and query string in their one reading. What could be read two ways is refused.

use std::borrow::Cow;
use std::ops::Range;

use percent_encoding::percent_decode_str;
use smallvec::SmallVec;

use crate::policy::Denial;

const MAX_BYTES: usize = 8192;
const MAX_PARAMETERS: usize = 100;
/// Parameters that a server could take for the method, a credential or the path's repository; and
/// `callback`, which turns the answer into a script that cannot be screened.
const OVERRIDES: [&str; 8] =
    ["_method", "access_token", "callback", "client_id", "client_secret", "oauth_token", "owner", "repo"];

pub type Segments = SmallVec<[Range<usize>; 10]>;

type Parameters<'r> = Vec<(Cow<'r, str>, Cow<'r, str>)>;

pub struct Target<'r> {
    raw: &'r str,
    /// Decoded, without a closing slash.
    path: Cow<'r, str>,
    parameters: Parameters<'r>,
}

impl<'r> Target<'r> {
    pub fn new(raw: &'r str, query: Option<&'r str>) -> Result<Self, Denial> {
        if raw.len() + query.map_or(0, str::len) > MAX_BYTES {
            return Err(Denial::too_large("the URL's length", MAX_BYTES));
        }
        let raw = raw.strip_suffix('/').unwrap_or(raw);
        let path =
            percent_decode_str(raw).decode_utf8().map_err(|_| Denial::malformed("the path is not UTF-8"))?;
        if path.bytes().any(|byte| byte.is_ascii_control() || byte == b'\\') {
            return Err(Denial::malformed("the path holds a control character or a backslash"));
        }
        let is_rooted = path.is_empty() || raw.starts_with('/');
        // Some servers drop a segment's `;parameters` before they resolve dots.
        if !is_rooted
            || parts(&path).skip(1).any(|s| matches!(s, b"" | b"." | b".." | [b'.', b'.', b';', ..]))
        {
            return Err(Denial::malformed("the path has an empty or dot segment"));
        }
        if path.contains('%')
            && ["%2e", "%2f", "%5c", "%25"].iter().any(|e| path.to_ascii_lowercase().contains(e))
        {
            return Err(Denial::malformed("the path is percent-encoded twice"));
        }
        Ok(Self { raw, path, parameters: query.map_or(Ok(Vec::new()), parameters)? })
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    /// Places in [`Target::path`], cut at every slash.
    pub fn segments(&self) -> Segments {
        ranges(parts(&self.path).map(<[u8]>::len))
    }

    /// The other reading, in which `%2F` stays inside its segment, if that differs.
    pub fn segments_as_sent(&self) -> Option<Segments> {
        let Cow::Owned(_) = self.path else { return None };
        Some(ranges(self.raw.split('/').map(|segment| percent_decode_str(segment).count())))
            .filter(|segments| *segments != self.segments())
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.iter().find(|(key, _)| key == name).map(|(_, value)| &**value)
    }

    /// Refuses any parameter that is not listed.
    pub fn only_parameters(&self, listed: &[&str]) -> Result<(), Denial> {
        match self.parameters.iter().find(|(key, _)| !listed.contains(&&**key)) {
            Some((key, _)) => {
                Err(Denial::malformed(format!("this operation takes no query parameter {key:?}")))
            }
            None => Ok(()),
        }
    }
}

/// `str::split` takes several times as long over parts this short.
fn parts(path: &str) -> impl Iterator<Item = &[u8]> {
    path.as_bytes().split(|byte| *byte == b'/')
}

fn ranges(lengths: impl Iterator<Item = usize>) -> Segments {
    let place = |start: &mut usize, length| {
        let range = *start..*start + length;
        *start = range.end + 1;
        Some(range)
    };
    lengths.scan(0, place).skip(1).collect()
}

fn parameters(query: &str) -> Result<Parameters<'_>, Denial> {
    // Older servers also cut parameters at a semicolon.
    if query.split(';').skip(1).any(|rest| rest.split('&').next().is_some_and(|part| part.contains('='))) {
        return Err(Denial::malformed("write a semicolon in a query string as %3B"));
    }
    let mut seen: Parameters<'_> = Vec::new();
    for (key, value) in form_urlencoded::parse(query.as_bytes()) {
        if seen.len() == MAX_PARAMETERS {
            return Err(Denial::too_large("the number of query parameters", MAX_PARAMETERS));
        }
        // `[a]`, `a[]` and `a[b]` all set `a`.
        if key
            .split(['[', ']', ' '])
            .find(|part| !part.is_empty())
            .is_some_and(|stem| OVERRIDES.contains(&stem))
        {
            return Err(Denial::malformed(format!(
                "the query parameter {key:?} could override the request; leave it out"
            )));
        }
        if !key.ends_with("[]") && seen.iter().any(|(earlier, _)| *earlier == key) {
            return Err(Denial::malformed(format!("the query parameter {key:?} is given twice")));
        }
        seen.push((key, value));
    }
    Ok(seen)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dot_segments_are_refused_in_any_encoding() {
        for path in [
            "/a/../b",
            "/a/%2e%2E/b",
            "/a%2F..%2Fb",
            "/a/%252e%252e/b",
            "//a",
            "/a//b",
            "/a/..;/b",
            "/a%5Cb",
            "/a%00",
            "/%ff",
            "*",
        ] {
            assert!(Target::new(path, None).is_err(), "{path}");
        }
    }

    #[test]
    fn an_encoded_slash_has_two_readings() {
        let target = Target::new("/labels/a%2F%C3%A9/", None).unwrap();
        let texts = |segments: Segments| {
            segments.into_iter().map(|r| target.path().get(r).unwrap()).collect::<Vec<_>>()
        };
        assert_eq!(texts(target.segments()), ["labels", "a", "é"]);
        assert_eq!(texts(target.segments_as_sent().unwrap()), ["labels", "a/é"]);
    }

    #[test]
    fn ambiguous_queries_are_refused() {
        for query in ["q=a&%71=b", "_method=DELETE", "a=1;q=b", "repo=secrets"] {
            assert!(Target::new("/a", Some(query)).is_err(), "{query}");
        }
        assert!(Target::new("/a", Some("k[]=1&k[]=2&q=a;b")).is_ok());
    }
}
