//! What is known of a document before its variables are.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::lexer::Lexed;
use super::template::Template;
use super::walk;
use crate::policy::{ActionSet, Denial};
use crate::resolve::catalog::{self, Field, PROBE_PREFIX};

/// graphql-parser's own limit.
const PARSER_NESTING: usize = 50;
const MAX_DOCUMENT_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Analysis {
    pub(super) name: String,
    pub(super) operations: Vec<Operation>,
    pub(super) mutates: bool,
    /// The document with its probes, as a JSON string. Nothing if it has no door.
    pub(super) probed: Option<String>,
    /// The keys under which the answer has doors and withheld values.
    pub door_keys: HashSet<String>,
}

pub struct Operation {
    pub variables: Vec<(String, Option<Template>)>,
    pub roots: Vec<Root>,
}

/// A field of the query or mutation root, with what lies under it.
pub struct Root {
    pub name: String,
    pub field: &'static Field,
    pub mutation: Option<&'static catalog::Operation>,
    pub arguments: Template,
    /// What nested fields take on the root's repositories.
    pub needs: ActionSet,
    /// Nested fields whose arguments name further objects.
    pub nested: Vec<(&'static Field, Template)>,
}

/// A key that the proxy adds to an object of the answer, to tell the screen what the object is.
#[derive(Debug, PartialEq)]
pub enum Marker<'k> {
    /// Reached through a door. The value is the object's type.
    Door,
    /// The value ends in the name of the object's repository.
    Probe,
    /// An edge, which goes when its node does.
    Edge,
    /// The value under this other key is to be null.
    Withheld(&'k str),
}

impl<'k> Marker<'k> {
    pub fn of(key: &'k str) -> Option<Self> {
        Some(match key.strip_prefix(PROBE_PREFIX)? {
            "Door" => Self::Door,
            "Edge" => Self::Edge,
            rest => rest.strip_prefix("Null_").map_or(Self::Probe, Self::Withheld),
        })
    }
}

impl Analysis {
    pub(super) fn of(document: &str) -> Result<Self, Denial> {
        if document.len() > MAX_DOCUMENT_BYTES {
            return Err(Denial::too_large("the GraphQL document's length", MAX_DOCUMENT_BYTES));
        }
        let lexed = Lexed::new(document)?;
        let parsed = graphql_parser::parse_query::<&str>(&lexed.text).map_err(|error| {
            if error.to_string().contains("Recursion limit") {
                return Denial::too_large("the GraphQL document's nesting", PARSER_NESTING);
            }
            let cause = error.to_string().lines().nth(1).unwrap_or_default().to_lowercase();
            Denial::malformed(format!("the GraphQL document does not parse: {cause}"))
        })?;
        let (mut analysis, splices) = walk::document(&parsed, &lexed)?;
        if !splices.is_empty() {
            analysis.probed = Some(serde_json::Value::from(spliced(document, &splices)).to_string());
        }
        Ok(analysis)
    }
}

fn spliced(document: &str, splices: &BTreeMap<usize, Vec<String>>) -> String {
    let (mut text, mut copied) = (String::new(), 0);
    for (at, selections) in splices {
        text += document.get(copied..*at).unwrap_or_default();
        selections.iter().for_each(|selection| text.extend([selection, " "]));
        copied = *at;
    }
    text + document.get(copied..).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn probed(selection: &str) -> Option<String> {
        let analysis =
            Analysis::of(&format!("{{repository(owner:\"é\",name:\"b\"){{{selection}}}}}")).ok().unwrap();
        let text: String = serde_json::from_str(&analysis.probed?).unwrap();
        Some(text.strip_prefix("{repository(owner:\"é\",name:\"b\"){")?.strip_suffix("}}")?.to_owned())
    }

    #[test]
    fn only_doors_get_probes() {
        assert_eq!(probed("issue(number:1){title author{login} comments{nodes{body}}}"), None);
        assert_eq!(
            probed("# é\n parent {name}").unwrap(),
            "# é\n parent {rgProbeDoor:__typename ...on Repository{rgProbeInRepository:nameWithOwner} name}"
        );
        assert_eq!(
            probed("t:tempCloneToken").unwrap(),
            "...on Repository{rgProbeNull_t:__typename} t:tempCloneToken"
        );
    }

    #[test]
    fn hostile_documents_are_refused() {
        let doubling: String =
            (0..60).map(|n| format!("fragment F{n} on Query{{...F{0} ...F{0}}}", n + 1)).collect();
        assert!(
            Analysis::of(&format!("{{...F0}} {doubling} fragment F60 on Query{{viewer{{login}}}}")).is_ok()
        );
        for document in [
            "{...A} fragment A on Query{...A}",
            "{...A} fragment A on Query{id} fragment A on Query{id}",
            "{rgProbeDoor:id}",
            "{viewer{email}}",
            "{viewer{...@defer{login}}}",
            "subscription{x}",
        ] {
            assert!(Analysis::of(document).is_err(), "{document}");
        }
    }
}
