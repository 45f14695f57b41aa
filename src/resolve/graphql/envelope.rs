//! The JSON object around a document, read in one pass. serde_json scans a raw value twice.

use jiter::Jiter;

/// Both as JSON spells them, and within the body.
#[derive(Debug, PartialEq)]
pub struct Envelope<'b> {
    pub query: &'b str,
    pub variables: Option<&'b str>,
}

impl<'b> Envelope<'b> {
    pub fn of(body: &'b [u8]) -> Option<Self> {
        let (text, mut parser) = (str::from_utf8(body).ok()?, Jiter::new(body));
        let (mut query, mut variables, mut operation_name) = (None, None, None);
        let mut next = parser.next_object().ok()?;
        while let Some(key) = next {
            let member = match key {
                "query" => &mut query,
                "variables" => &mut variables,
                "operationName" => &mut operation_name,
                // It could name a stored query in place of the one that is judged.
                _ => return None,
            };
            let peek = parser.peek().ok()?;
            let start = parser.current_index();
            parser.known_skip(peek).ok()?;
            if member.replace(text.get(start..parser.current_index())?).is_some() {
                return None;
            }
            next = parser.next_key().ok()?;
        }
        parser.finish().ok()?;
        Some(Self { query: query?, variables })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::value::RawValue;

    use super::*;

    #[test]
    fn members_keep_their_spelling() {
        let body = r#" { "operationName":null, "variables" : {"a": [1]} , "qu\u0065ry": "{\n é}" } "#;
        let envelope = Envelope { query: r#""{\n é}""#, variables: Some(r#"{"a": [1]}"#) };
        assert_eq!(Envelope::of(body.as_bytes()), Some(envelope));
    }

    #[test]
    fn what_could_be_read_another_way_is_refused() {
        for body in [
            &br#"{"query":"a","qu\u0065ry":"b"}"#[..],
            br#"{"query":"a","variables":null,"variables":{}}"#,
            br#"{"query":"a","operationName":"A","operationName":"B"}"#,
            br#"{"query":"a","extensions":{}}"#,
            br#"{"query":"a"}{"query":"b"}"#,
            br#"[{"query":"a"}]"#,
            br#"{"query":"a",}"#,
            br#"{"query":"a","operationName":NaN}"#,
            b"{\"query\":\"a\",\"operationName\":\"\xff\"}",
            br#"{"variables":{}}"#,
        ] {
            assert_eq!(Envelope::of(body), None, "{}", body.escape_ascii());
        }
    }

    #[derive(serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct BySerde<'b> {
        #[serde(borrow)]
        query: &'b RawValue,
        variables: Option<&'b RawValue>,
        #[serde(rename = "operationName")]
        _operation_name: Option<&'b RawValue>,
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn a_second_parser_agrees_on_damaged_bodies(
            place in 0..80_usize, cut in 0..3_usize, junk in r#"[\]\[{}:,"\\ \n\t\x00/*'0e.+-]{0,2}"#,
        ) {
            let mut body = r#"{"query":"{a(b:\"c\")\n}","variables":{"n":[1.5,true,{}]},"operationName":"A"}   "#.to_owned();
            body.replace_range(place..body.len().min(place + cut), &junk);
            let expected = serde_json::from_str::<BySerde<'_>>(&body).ok();
            let expected =
                expected.map(|it| Envelope { query: it.query.get(), variables: it.variables.map(RawValue::get) });
            prop_assert_eq!(Envelope::of(body.as_bytes()), expected);
        }
    }
}
