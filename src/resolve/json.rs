//! JSON that has only one reading.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::policy::Denial;

/// A parsed value takes up to a hundred times the room of its text, so the count has a limit of its own.
const MAX_VALUES: usize = 200_000;

/// Refuses duplicate keys, of which parsers keep either the first or the last.
pub fn parse(text: &[u8]) -> Result<Value, Denial> {
    let mut reader = serde_json::Deserializer::from_slice(text);
    let mut values = 0;
    let parsed =
        (&mut reader).deserialize_any(Strict(&mut values)).and_then(|value| reader.end().map(|()| value));
    if values > MAX_VALUES {
        return Err(Denial::too_large("the number of JSON values", MAX_VALUES));
    }
    parsed.map_err(|error| Denial::malformed(format!("the body is not plain JSON: {error}")))
}

/// Calls `visit` with every string in `value`, and the nearest key above it.
pub fn each_string<'v>(value: &'v Value, key: &'v str, visit: &mut impl FnMut(&'v str, &'v str)) {
    match value {
        Value::String(text) => visit(key, text),
        Value::Array(items) => items.iter().for_each(|item| each_string(item, key, visit)),
        Value::Object(fields) => fields.iter().for_each(|(key, field)| each_string(field, key, visit)),
        _ => {}
    }
}

/// A list's items. Both of GitHub's APIs take one item alone for a list of one.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

/// A field's value, or null.
pub fn field<'v>(value: &'v Value, name: &str) -> &'v Value {
    value.get(name).unwrap_or(&Value::Null)
}

/// A field that names something. Parsers disagree on backslashes, so it may hold none.
pub fn name<'v>(value: &'v Value, name: &str) -> Result<Option<&'v str>, Denial> {
    match field(value, name) {
        Value::Null => Ok(None),
        Value::String(text) if text.contains('\\') => {
            Err(Denial::malformed(format!("`{name}` holds a backslash")))
        }
        Value::String(text) => Ok(Some(text.as_str()).filter(|text| !text.is_empty())),
        _ => Err(Denial::malformed(format!("`{name}` must be a string"))),
    }
}

pub fn required_name<'v>(value: &'v Value, key: &str) -> Result<&'v str, Denial> {
    name(value, key)?
        .ok_or_else(|| Denial::unresolved(format!("`{key}` is missing, so the target is not known")))
}

struct Strict<'c>(&'c mut usize);

impl<'de> serde::de::DeserializeSeed<'de> for Strict<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        *self.0 += 1;
        if *self.0 > MAX_VALUES {
            return Err(D::Error::custom("too many values"));
        }
        deserializer.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($visit:ident: $type:ty),*) => {$(
        fn $visit<E: Error>(self, scalar: $type) -> Result<Value, E> {
            Value::deserialize(serde::de::IntoDeserializer::into_deserializer(scalar))
        }
    )*};
}

impl<'de> Visitor<'de> for Strict<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(Strict(self.0))? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = access.next_key()? {
            if fields.insert(key, access.next_value_seed(Strict(self.0))?).is_some() {
                return Err(A::Error::custom("a key is given twice"));
            }
        }
        Ok(Value::Object(fields))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duplicate_key_is_refused_at_any_depth_and_spelling() {
        assert!(parse(br#"{"a":[{"b":1,"\u0062":2}]}"#).is_err());
        assert!(parse(br#"{"a":1} {"a":2}"#).is_err());
        assert_eq!(
            parse(br#"{"a":[1,-2,"x",null,true]}"#).unwrap(),
            serde_json::json!({"a": [1, -2, "x", null, true]})
        );
    }
}
