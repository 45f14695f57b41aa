//! GraphQL. A document is analysed once and cached; its variables are bound for each request.

mod analysis;
mod envelope;
mod ids;
mod lexer;
mod targets;
mod template;
mod walk;

use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use serde_json::Value;

pub use analysis::{Analysis, Marker};

use super::{Findings, Screen, json};
use crate::policy::Denial;
use envelope::Envelope;

const CACHE_BYTES: u64 = 8 << 20;

/// By the document as JSON spells it, so that a repeated one is not even unescaped.
static ANALYSES: LazyLock<Cache<String, Arc<Analysis>, ByText>> =
    LazyLock::new(|| Cache::with_weighter(2000, CACHE_BYTES, ByText));

#[derive(Clone)]
struct ByText;

impl Weighter<String, Arc<Analysis>> for ByText {
    fn weight(&self, text: &String, analysis: &Arc<Analysis>) -> u64 {
        (1024 + 4 * text.len() + analysis.probed.as_ref().map_or(0, String::len)) as u64
    }
}

pub struct Call {
    analysis: Arc<Analysis>,
    variables: Value,
}

impl Call {
    /// Also gives the body to send: the client's own bytes, with probes spliced in.
    pub fn new(body: Bytes) -> Result<(Self, Bytes), Denial> {
        let envelope = Envelope::of(&body).ok_or_else(|| {
            Denial::malformed("a GraphQL body is one JSON object with `query`, and perhaps `variables` and `operationName`, once each")
        })?;
        let variables = match envelope.variables {
            None | Some("null" | "\"\"" | "\"{}\"" | "[]") => Value::Null,
            Some(object) if object.starts_with('{') => json::parse(object.as_bytes())?,
            Some(_) => return Err(Denial::malformed("`variables` must be a JSON object")),
        };
        let spelled = envelope.query;
        let analysis = ANALYSES.get_or_insert_with(spelled, || {
            let document: String =
                serde_json::from_str(spelled).map_err(|_| Denial::malformed("`query` must be a string"))?;
            Analysis::of(&document).map(Arc::new)
        })?;
        let sent = match &analysis.probed {
            Some(probed) => {
                let start = spelled.as_ptr().addr() - body.as_ptr().addr();
                let (before, after) = (body.get(..start), body.get(start + spelled.len()..));
                [before.unwrap_or_default(), probed.as_bytes(), after.unwrap_or_default()].concat().into()
            }
            None => body.clone(),
        };
        Ok((Self { analysis, variables }, sent))
    }

    /// Judges every operation in the document, whichever `operationName` picks.
    pub fn resolve(&self, found: &mut Findings<'_>) -> Result<(), Denial> {
        let outcome = targets::resolve(&self.analysis, &self.variables, found);
        found.accesses.iter_mut().for_each(|access| access.needs_credential = true);
        outcome
    }

    pub fn screen(&self) -> Screen {
        if self.analysis.probed.is_some() || self.analysis.mutates {
            Screen::GraphQl(self.analysis.clone())
        } else {
            Screen::Through
        }
    }

    pub fn operation(&self) -> &str {
        &self.analysis.name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn documents_that_never_repeat_do_not_grow_the_cache() {
        for number in 0..500 {
            let query = format!("query q{number}{{viewer{{login}}}} #{}", "x".repeat(20_000));
            Call::new(serde_json::json!({"query": query}).to_string().into()).unwrap();
        }
        let kept: usize = ANALYSES.iter().map(|(text, _)| text.len()).sum();
        assert!((1..=2 << 20).contains(&kept), "{kept} bytes of documents are kept");
    }
}
