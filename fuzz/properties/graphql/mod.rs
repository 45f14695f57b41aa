//! GraphQL, from the request to the screened answer.

mod documents;
mod execution;

use std::sync::LazyLock;

use graphql_parser::parse_query;
use regex::Regex;
use repogate::resolve::Screen;
use repogate::screen;
use serde_json::{Value, json};

use super::answers::passed;
use super::choices::Choices;
use super::world::{self, FOREIGN};
use execution::{Wanted, execute};

/// A brace with the probes that follow it.
static PROBES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\{(?:rgProbe\w+:__typename |\.\.\.on \w+\{rgProbe\w+:(?:\w|\{|\.\.\.on )+\}+ )+")
        .unwrap()
});

/// The input is a document, and after a NUL perhaps its variables.
pub fn check_text(input: &[u8]) -> Option<()> {
    let text = str::from_utf8(input).ok()?;
    let (document, variables) = text.split_once('\0').unwrap_or((text, "{}"));
    check(document, &serde_json::from_str(variables).ok()?, input.len() as u64)
}

/// The input picks a way through the schema.
pub fn check_generated(input: &[u8]) -> Option<()> {
    let mut choices = Choices(input);
    let seed = choices.below(256) as u64;
    check(&documents::generate(choices), &json!({}), seed)
}

/// Probes change nothing else, in the request or in the answer, and nothing foreign is left in the answer.
fn check(document: &str, variables: &Value, seed: u64) -> Option<()> {
    let resolved = world::graphql(&json!({"query": document, "variables": variables})).ok()?;
    let sent: Value = serde_json::from_slice(&resolved.sent).unwrap();
    let probed = sent["query"].as_str().unwrap();
    assert_eq!(&sent["variables"], variables);
    assert_eq!(PROBES.replace_all(probed, "{"), PROBES.replace_all(document, "{"));
    if !resolved.is_allowed() {
        return None;
    }
    // graphql-parser misreads these. The comparison with graphql-core covers them.
    let is_plain = !document.contains(['\\', '\u{feff}']) && !document.contains("\"\"\"");
    let asked = parse_query::<&str>(Some(document).filter(|_| is_plain)?).ok()?;
    let (answer, is_all_ours) = execute(&parse_query::<&str>(probed).ok()?, seed, Wanted::Everything)?;
    let text = answer.to_string();
    let screened = match &resolved.screen {
        Screen::GraphQl(analysis) => {
            passed(&text, screen::graphql(text.as_bytes(), analysis, world::agent())).unwrap()
        }
        _ => answer,
    };
    let shown = screened.to_string();
    assert!(!shown.contains(FOREIGN), "{document}\n{shown}");
    assert!(!shown.contains("\"rgProbe"), "{document}\n{shown}");
    if is_all_ours {
        assert_eq!(screened, execute(&asked, seed, Wanted::NothingWithheld)?.0, "{document}");
    }
    Some(())
}
