//! Finds the node ids in a field's arguments, and the objects that they name.

use serde_json::Value;

use crate::policy::Denial;
use crate::resolve::catalog::{Argument, Class, schema};
use crate::resolve::{Findings, Object, Question, json};

/// An id, with the key that it stands under and its object.
pub struct Named<'v, 'c> {
    pub key: &'static str,
    pub id: &'v str,
    pub node: &'c Object,
}

/// Nothing until all have been looked up.
pub fn nodes<'v, 'c>(
    declared: &[Argument],
    arguments: &'v Value,
    found: &mut Findings<'c>,
) -> Result<Option<Vec<Named<'v, 'c>>>, Denial> {
    let mut ids = Vec::new();
    collect_ids(declared, arguments, &mut ids)?;
    let mut nodes = Vec::new();
    for &(key, id) in &ids {
        let Some(node) = found.ask(Question::Node(id.to_owned()))? else { continue };
        let belongs_nowhere = schema()
            .named(&node.kind)
            .is_some_and(|kind| matches!(kind.class, Class::Account | Class::Public | Class::Shared));
        if node.repo.is_none() && !belongs_nowhere {
            return Err(Denial::unresolved(format!(
                "`{key}` names an object that cannot be tied to a repository, such as a project"
            )));
        }
        nodes.push(Named { key, id, node });
    }
    Ok((nodes.len() == ids.len()).then_some(nodes))
}

/// Goes by declared type, since not every id is named as one.
fn collect_ids<'v>(
    declared: &[Argument],
    object: &'v Value,
    ids: &mut Vec<(&'static str, &'v str)>,
) -> Result<(), Denial> {
    const MAX_ID_BYTES: usize = 1024;
    let fields = object.as_object().ok_or_else(|| Denial::malformed("a GraphQL input must be an object"))?;
    for (key, value) in fields {
        let argument = declared.iter().find(|argument| argument.name == key);
        let argument = argument.ok_or_else(|| {
            Denial::unresolved(format!("the input {key:?} is not in the proxy's copy of GitHub's schema"))
        })?;
        let kind = schema().get(argument.kind);
        // The rules would not look inside it.
        if value.is_array() && kind.class == Class::Input && !argument.is_list {
            return Err(Denial::malformed(format!("`{key}` takes one object, not a list")));
        }
        for item in json::items(value).iter().filter(|item| !item.is_null()) {
            match item {
                _ if kind.class == Class::Input => collect_ids(&kind.inputs, item, ids)?,
                _ if kind.name != "ID" => {}
                // Clients send an empty id for none.
                Value::String(id) if id.is_empty() => {}
                Value::String(id)
                    if id.len() <= MAX_ID_BYTES && id.bytes().all(|b| b.is_ascii_graphic() && b != b'\\') =>
                {
                    ids.push((argument.name, id))
                }
                _ => return Err(Denial::malformed(format!("`{key}` is not a node id"))),
            }
        }
    }
    Ok(())
}
