//! Joins the catalog's tables to the schema.

use foldhash::HashMap;

use super::{Class, Field, Name, Passage, Schema, Type, TypeId};
use crate::policy::Action;
use crate::resolve::catalog::{Operation, PROBE_PREFIX, rows};

impl Schema {
    pub(super) fn ruled(mut self) -> Self {
        self.classify_types();
        self.classify_fields();
        self.classify_mutations();
        self
    }

    fn classify_types(&mut self) {
        let table: HashMap<_, _> = keyed(include_str!("../../../../policy/catalog/types.tsv"));
        for kind in
            self.types.iter_mut().filter(|kind| kind.class == Class::Hidden && kind.name != "Mutation")
        {
            match table.get(kind.name).map(Vec::as_slice) {
                Some(["owned", path, action @ ..])
                    if action.iter().all(|name| name.parse::<Action>().is_ok()) =>
                {
                    kind.class = Class::Owned;
                    kind.probe = probe(kind.name, path);
                    kind.action = action.first().and_then(|name| name.parse().ok());
                }
                Some(["part"]) => kind.class = Class::Part,
                Some(["account"]) => kind.class = Class::Account,
                Some(["public"]) => kind.class = Class::Public,
                Some(["shared"]) => kind.class = Class::Shared,
                Some(["hidden"]) => {}
                _ => self.unclassified.push(kind.name.into()),
            }
        }
    }

    fn classify_fields(&mut self) {
        let table: HashMap<_, _> = keyed(include_str!("../../../../policy/catalog/fields.tsv"));
        let table: HashMap<_, _> =
            table.iter().filter_map(|(key, row)| Some((key.split_once('.')?, *row.first()?))).collect();
        let (mut rulings, mut unclassified) = (Vec::new(), Vec::new());
        for (index, kind) in self.types.iter().enumerate() {
            for (name, field) in &kind.fields {
                let (mut passage, mut action, mut withheld_on) = (Passage::Home, None, Vec::new());
                for member in kind.members.iter().map(|id| self.get(*id)) {
                    let listed = table.get(&(member.name, *name)).copied();
                    match self.ruling(member, member.fields.get(name).unwrap_or(field), listed) {
                        _ if listed == Some("withheld") => withheld_on.push(member.name),
                        Some(ruling) => (passage, action) = (passage.max(ruling.0), action.or(ruling.1)),
                        None => {
                            passage = Passage::Denied;
                            unclassified.push(format!("{}.{name}", member.name));
                        }
                    }
                }
                let takes_ids = field.arguments.iter().any(|argument| self.holds_ids(argument.kind, 4));
                rulings.push((TypeId(index), *name, (passage, action, withheld_on, takes_ids)));
            }
        }
        self.unclassified.extend(unclassified);
        for (id, name, ruling) in rulings {
            self.edit(id, |kind| {
                if let Some(field) = kind.fields.get_mut(name) {
                    (field.passage, field.action, field.withheld_on, field.takes_ids) = ruling;
                }
            });
        }
    }

    /// Nothing for a field that needs a row in the table and has no valid one.
    fn ruling(&self, owner: &Type, field: &Field, listed: Option<&str>) -> Option<(Passage, Option<Action>)> {
        let declared = self.get(field.kind);
        let target = declared
            .fields
            .get("nodes")
            .filter(|_| declared.class == Class::Connection)
            .map_or(declared, |nodes| self.get(nodes.kind));
        let leads_to = |class| target.members.iter().any(|id| self.get(*id).class == class);
        let passage = match (listed, owner.class) {
            // A connection's objects are judged by the field that gave the connection; a payload's are the input's.
            (None, Class::Connection | Class::Edge | Class::Payload) => return Some((Passage::Home, None)),
            (None, _) if owner.name == "Query" => return None,
            (None, Class::Account) => Passage::Denied,
            (None, Class::Hidden) => return Some((Passage::Home, None)),
            (None, _) if leads_to(Class::Owned) => return None,
            (None | Some("home" | "open"), _) if leads_to(Class::Hidden) => Passage::Door,
            (None | Some("home" | "open"), _) => Passage::Home,
            (Some("door"), _) => Passage::Door,
            (Some("compare"), _) => Passage::Compare,
            (Some("by-name"), _) => Passage::ByName,
            (Some("by-id"), _) => Passage::ById,
            (Some("by-url"), _) => Passage::ByUrl,
            (Some("search"), _) => Passage::Search,
            (Some("denied"), _) => Passage::Denied,
            (Some(action), _) => return Some((Passage::Home, Some(action.parse().ok()?))),
        };
        Some((passage, target.action))
    }

    fn holds_ids(&self, id: TypeId, depth: usize) -> bool {
        let kind = self.get(id);
        kind.name == "ID"
            || depth > 0 && kind.inputs.iter().any(|input| self.holds_ids(input.kind, depth - 1))
    }

    fn classify_mutations(&mut self) {
        let table = keyed(include_str!("../../../../policy/catalog/mutations.tsv"));
        let names: Vec<_> = self.get(self.id("Mutation")).fields.keys().copied().collect();
        for name in names {
            match table.get(name).and_then(|cells| Operation::parse(cells)) {
                Some(operation) => drop(self.mutations.insert(name, operation)),
                None => self.unclassified.push(name.into()),
            }
        }
    }
}

fn keyed(table: &'static str) -> HashMap<Name, Vec<Name>> {
    rows(table).filter_map(|row| row.split_first().map(|(key, cells)| (*key, cells.to_vec()))).collect()
}

/// Each type has its own alias, since one alias may not have two shapes.
fn probe(name: &str, path: &str) -> Option<String> {
    let steps = path.rsplit('.').filter(|step| !step.is_empty());
    let selection = steps.fold("nameWithOwner".to_owned(), |inner, step| match step.split_once(':') {
        Some((field, kind)) => format!("{field}{{...on {kind}{{{inner}}}}}"),
        None => format!("{step}{{{inner}}}"),
    });
    (path != "-").then(|| format!("...on {name}{{{PROBE_PREFIX}In{name}:{selection}}}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resolve::catalog::schema;

    #[test]
    fn every_probe_is_a_path_through_the_schema() {
        let schema = schema();
        let table = keyed(include_str!("../../../../policy/catalog/types.tsv"));
        for kind in schema.types.iter().filter(|kind| kind.probe.is_some()) {
            let steps = table[kind.name][1].split('.').filter(|step| !step.is_empty());
            let end = steps.fold(kind, |at, step| match step.split_once(':') {
                Some((field, member)) => {
                    schema.named(member).filter(|_| at.fields.contains_key(field)).unwrap()
                }
                None => schema.get(at.fields[step].kind),
            });
            assert_eq!(end.name, "Repository", "{}", kind.name);
        }
    }

    #[test]
    fn an_interface_takes_its_strictest_member() {
        let passage = |kind: &str, field: &str| schema().named(kind).unwrap().fields[field].passage;
        assert_eq!(passage("RepositoryOwner", "repositories"), Passage::Denied);
        assert_eq!(passage("Actor", "login"), Passage::Home);
        assert_eq!(passage("Issue", "projectItems"), Passage::Door);
    }
}
