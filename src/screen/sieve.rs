//! One pass over JSON that lets rules drop objects and members, and copies the rest as it stands.

use std::ops::Range;

use compact_str::CompactString;
use jiter::{Jiter, Peek};
use serde_json::Value;

use super::Unfit;

const MAX_DEPTH: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Keep,
    Null,
    Remove,
}

/// A member of an object, or an item of a list.
pub struct Member<'j> {
    pub key: CompactString,
    /// The value's JSON text.
    pub value: &'j [u8],
    /// Starts as `Null` if the value is an object that was dropped.
    pub fate: Fate,
    /// From the key's quote to the value's end.
    span: Range<usize>,
}

impl<'j> Member<'j> {
    pub fn text(&self) -> Option<std::borrow::Cow<'j, str>> {
        serde_json::from_slice(self.value)
            .map(std::borrow::Cow::Borrowed)
            .or_else(|_| serde_json::from_slice(self.value).map(std::borrow::Cow::Owned))
            .ok()
    }
}

pub struct Sifted {
    /// Nothing if no edit was made.
    pub text: Option<Vec<u8>>,
    /// The path of each dropped object, innermost step first.
    pub dropped: Vec<Vec<Value>>,
}

/// `keep` sees each object's members, inner objects first, with the number of objects around it.
/// A dropped object leaves its list, or becomes null.
pub fn sift<'j>(json: &'j [u8], keep: impl FnMut(&mut [Member<'j>], usize) -> bool) -> Result<Sifted, Unfit> {
    let mut sieve = Sieve {
        json,
        parser: Jiter::new(json),
        keep,
        members: Vec::with_capacity(64),
        edits: Vec::new(),
        dropped: Vec::new(),
        objects: 0,
    };
    let first = sieve.parser.peek()?;
    let is_kept = sieve.value(first, 0)?;
    sieve.parser.finish()?;
    if !is_kept {
        return Err(Unfit::Foreign);
    }
    Ok(Sifted { text: (!sieve.edits.is_empty()).then(|| edited(json, sieve.edits)), dropped: sieve.dropped })
}

impl From<jiter::JiterError> for Unfit {
    fn from(_: jiter::JiterError) -> Self {
        Self::Garbled
    }
}

type Edit = (Range<usize>, &'static [u8]);

struct Sieve<'j, K> {
    json: &'j [u8],
    parser: Jiter<'j>,
    keep: K,
    /// Of all the open objects and lists.
    members: Vec<Member<'j>>,
    edits: Vec<Edit>,
    dropped: Vec<Vec<Value>>,
    objects: usize,
}

impl<'j, K: FnMut(&mut [Member<'j>], usize) -> bool> Sieve<'j, K> {
    /// Whether the value stays.
    fn value(&mut self, peek: Peek, depth: usize) -> Result<bool, Unfit> {
        match peek {
            _ if depth > MAX_DEPTH => Err(Unfit::Garbled),
            Peek::Object => self.object(depth),
            Peek::Array => self.list(depth).map(|()| true),
            scalar => Ok(self.parser.known_skip(scalar).map(|()| true)?),
        }
    }

    fn object(&mut self, depth: usize) -> Result<bool, Unfit> {
        let (first, dropped_before) = (self.members.len(), self.dropped.len());
        let mut after_last = self.parser.current_index();
        let mut next = self.parser.known_object()?.map(CompactString::new);
        self.objects += 1;
        while let Some(key) = next {
            let peek = self.parser.peek()?;
            let start =
                after_last + self.json.iter().skip(after_last).position(|byte| *byte == b'"').unwrap_or(0);
            self.member(key, start, peek, depth, |key| key.into())?;
            after_last = self.parser.current_index();
            next = self.parser.next_key()?.map(CompactString::new);
        }
        self.objects -= 1;
        let is_kept = (self.keep)(self.members.get_mut(first..).unwrap_or_default(), self.objects);
        if !is_kept {
            self.dropped.truncate(dropped_before);
            self.dropped.push(Vec::new());
        }
        self.close(first);
        Ok(is_kept)
    }

    fn list(&mut self, depth: usize) -> Result<(), Unfit> {
        let first = self.members.len();
        let mut next = self.parser.known_array()?;
        while let Some(peek) = next {
            let index = self.members.len() - first;
            self.member(CompactString::default(), self.parser.current_index(), peek, depth, |_| {
                index.into()
            })?;
            next = self.parser.array_step()?;
        }
        self.members
            .iter_mut()
            .skip(first)
            .filter(|item| item.fate == Fate::Null)
            .for_each(|item| item.fate = Fate::Remove);
        self.close(first);
        Ok(())
    }

    fn member(
        &mut self,
        key: CompactString,
        start: usize,
        peek: Peek,
        depth: usize,
        step: impl Fn(&str) -> Value,
    ) -> Result<(), Unfit> {
        let (value_start, dropped_before) = (self.parser.current_index(), self.dropped.len());
        let fate = if self.value(peek, depth + 1)? { Fate::Keep } else { Fate::Null };
        self.dropped.iter_mut().skip(dropped_before).for_each(|path| path.push(step(&key)));
        self.members.push(Member {
            key,
            value: self.parser.slice_to_current(value_start),
            fate,
            span: start..self.parser.current_index(),
        });
        Ok(())
    }

    /// Turns the fates of one object's or list's members into edits. A removed member takes one comma along.
    fn close(&mut self, first: usize) {
        let members = self.members.get(first..).unwrap_or_default();
        let (mut any_kept, mut previous_end) = (false, 0);
        for (index, Member { span, value, fate, .. }) in members.iter().enumerate() {
            match fate {
                Fate::Keep => {}
                Fate::Null => self.edits.push((span.end - value.len()..span.end, b"null")),
                Fate::Remove if any_kept => self.edits.push((previous_end..span.end, b"")),
                Fate::Remove => self
                    .edits
                    .push((span.start..members.get(index + 1).map_or(span.end, |next| next.span.start), b"")),
            }
            any_kept |= *fate != Fate::Remove;
            previous_end = span.end;
        }
        self.members.truncate(first);
    }
}

fn edited(json: &[u8], mut edits: Vec<Edit>) -> Vec<u8> {
    edits.sort_unstable_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
    let (mut text, mut copied) = (Vec::with_capacity(json.len()), 0);
    for (range, replacement) in edits {
        // An edit inside an earlier one has nothing left to change.
        if let Some(kept) = json.get(copied..range.start) {
            text.extend_from_slice(kept);
            text.extend_from_slice(replacement);
            copied = range.end;
        }
    }
    text.extend_from_slice(json.get(copied..).unwrap_or_default());
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Drops objects with `drop`, removes `cut` and nulls `blank`.
    fn by_sieve(json: &str) -> Option<Value> {
        let sifted = sift(json.as_bytes(), |members, _| {
            for member in members.iter_mut() {
                member.fate = match &*member.key {
                    "cut" => Fate::Remove,
                    "blank" => Fate::Null,
                    _ => member.fate,
                };
            }
            members.iter().all(|member| member.key != "drop")
        });
        Some(serde_json::from_slice(sifted.ok()?.text.as_deref().unwrap_or(json.as_bytes())).unwrap())
    }

    fn by_tree(value: Value) -> Option<Value> {
        match value {
            Value::Object(fields) if fields.contains_key("drop") => None,
            Value::Object(fields) => {
                let field = |(key, value): (String, Value)| {
                    (key.clone(), by_tree(value).filter(|_| key != "blank").unwrap_or_default())
                };
                Some(fields.into_iter().filter(|(key, _)| key != "cut").map(field).collect())
            }
            Value::Array(items) => Some(items.into_iter().filter_map(by_tree).collect()),
            scalar => Some(scalar),
        }
    }

    fn values() -> impl Strategy<Value = Value> {
        let leaves = prop_oneof![
            Just(Value::Null),
            any::<i32>().prop_map(Value::from),
            "[\",}é\\\\]{0,3}".prop_map(Value::from)
        ];
        leaves.prop_recursive(4, 40, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec(("a|b|\"|cut|blank|drop", inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn editing_the_text_equals_editing_the_tree(value in values()) {
            prop_assert_eq!(by_sieve(&value.to_string()), by_tree(value.clone()));
            prop_assert_eq!(by_sieve(&format!("{value:#}")), by_tree(value));
        }
    }

    #[test]
    fn a_truncated_answer_is_garbled() {
        assert_eq!(sift(br#"[{"a":1},"#, |_, _| true).err(), Some(Unfit::Garbled));
    }
}
