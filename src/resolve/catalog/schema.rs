//! GitHub's GraphQL schema, with each type and field joined to its ruling.

use std::sync::LazyLock;

use foldhash::HashMap;
use graphql_parser::schema::{self as sdl, Definition, TypeDefinition};

use super::{Operation, PROBE_PREFIX, rows};
use crate::policy::Action;

type Name = &'static str;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(usize);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Class {
    /// Belongs to one repository.
    Owned,
    /// A value inside another object.
    Part,
    /// Gives identity fields only.
    Account,
    /// Belongs to no repository and tells of none.
    Public,
    /// Never reaches an agent: projects, packages, and whatever is not classified.
    #[default]
    Hidden,
    Connection,
    Edge,
    Payload,
    Abstract,
    Input,
    Leaf,
}

/// What taking a field means. For an interface's field the last that any of its types has applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Passage {
    /// Stays in the same repository, or leads into none.
    Home,
    /// Leads to objects that must be probed.
    Door,
    /// Names a second ref, perhaps in a fork.
    Compare,
    ByName,
    ById,
    ByUrl,
    Search,
    Denied,
}

#[derive(Default)]
pub struct Type {
    pub name: Name,
    pub class: Class,
    pub fields: HashMap<Name, Field>,
    pub inputs: Vec<Argument>,
    /// The object types that a value of this type can have.
    pub members: Vec<TypeId>,
    /// What reading such an object takes, beyond `repo.read`.
    pub action: Option<Action>,
    /// A fragment that selects the name of the object's repository, where the schema has a way to it.
    pub probe: Option<String>,
}

pub struct Argument {
    pub name: Name,
    pub kind: TypeId,
    pub is_list: bool,
}

pub struct Field {
    pub kind: TypeId,
    pub arguments: Vec<Argument>,
    pub passage: Passage,
    pub action: Option<Action>,
    /// The types on which the value is replaced by null.
    pub withheld_on: Vec<Name>,
    /// Some argument is, or holds, an id.
    pub takes_ids: bool,
}

#[derive(Default)]
pub struct Schema {
    types: Vec<Type>,
    ids: HashMap<Name, TypeId>,
    pub mutations: HashMap<Name, Operation>,
    missing: Type,
    pub(super) unclassified: Vec<String>,
}

pub fn schema() -> &'static Schema {
    static SCHEMA: LazyLock<Schema> = LazyLock::new(Schema::load);
    &SCHEMA
}

impl Schema {
    pub fn get(&self, id: TypeId) -> &Type {
        self.types.get(id.0).unwrap_or(&self.missing)
    }

    pub fn named(&self, name: &str) -> Option<&Type> {
        self.ids.get(name).map(|id| self.get(*id))
    }

    fn load() -> Self {
        let document = sdl::parse_schema::<Name>(include_str!("../../../policy/catalog/schema.graphql"));
        let definitions: Vec<_> = (document.iter().flat_map(|document| &document.definitions))
            .filter_map(|definition| match definition {
                Definition::TypeDefinition(definition) => Some(definition),
                _ => None,
            })
            .collect();
        let names = definitions.iter().map(|d| name_of(d)).chain(["ID", "String", "Int", "Float", "Boolean"]);
        let mut schema = Self {
            ids: names.enumerate().map(|(index, name)| (name, TypeId(index))).collect(),
            ..Self::default()
        };
        schema.unclassified.extend(document.as_ref().err().map(ToString::to_string));
        schema.types.resize_with(schema.ids.len(), || Type { class: Class::Leaf, ..Type::default() });
        for (name, id) in schema.ids.clone() {
            schema.edit(id, |kind| kind.name = name);
        }
        definitions.iter().for_each(|definition| schema.declare(definition));
        schema.classify_types();
        schema.classify_fields();
        schema.classify_mutations();
        schema
    }

    fn edit(&mut self, id: TypeId, change: impl FnOnce(&mut Type)) {
        self.types.get_mut(id.0).map(change);
    }

    fn id(&self, name: &str) -> TypeId {
        self.ids.get(name).copied().unwrap_or(TypeId(usize::MAX))
    }

    fn unwrapped(&self, declared: &sdl::Type<'static, Name>) -> TypeId {
        match declared {
            sdl::Type::NamedType(name) => self.id(name),
            sdl::Type::ListType(inner) | sdl::Type::NonNullType(inner) => self.unwrapped(inner),
        }
    }

    fn declare(&mut self, definition: &TypeDefinition<'static, Name>) {
        let (name, id) = (name_of(definition), self.id(name_of(definition)));
        let arguments = |declared: &[sdl::InputValue<'static, Name>]| {
            let argument = |a: &sdl::InputValue<'static, Name>| Argument {
                name: a.name,
                kind: self.unwrapped(&a.value_type),
                is_list: is_list(&a.value_type),
            };
            declared.iter().map(argument).collect()
        };
        let fields = |declared: &[sdl::Field<'static, Name>]| {
            let field = |f: &sdl::Field<'static, Name>| Field {
                kind: self.unwrapped(&f.field_type),
                arguments: arguments(&f.arguments),
                passage: Passage::Denied,
                action: None,
                withheld_on: Vec::new(),
                takes_ids: false,
            };
            declared.iter().map(|f| (f.name, field(f))).collect()
        };
        let (class, fields, inputs, members) = match definition {
            TypeDefinition::Object(object) => {
                let by_suffix =
                    [("Connection", Class::Connection), ("Edge", Class::Edge), ("Payload", Class::Payload)];
                let class = by_suffix
                    .iter()
                    .find(|(suffix, _)| name.ends_with(suffix))
                    .map_or(Class::Hidden, |(_, class)| *class);
                (class, fields(&object.fields), Vec::new(), vec![id])
            }
            TypeDefinition::Interface(interface) => {
                (Class::Abstract, fields(&interface.fields), Vec::new(), Vec::new())
            }
            TypeDefinition::Union(union) => (
                Class::Abstract,
                HashMap::default(),
                Vec::new(),
                union.types.iter().map(|t| self.id(t)).collect(),
            ),
            TypeDefinition::InputObject(input) => {
                (Class::Input, HashMap::default(), arguments(&input.fields), Vec::new())
            }
            TypeDefinition::Scalar(_) | TypeDefinition::Enum(_) => return,
        };
        self.edit(id, |kind| {
            (kind.class, kind.fields, kind.inputs) = (class, fields, inputs);
            kind.members.extend(members);
        });
        if let TypeDefinition::Object(object) = definition {
            for interface in &object.implements_interfaces {
                self.edit(self.id(interface), |kind| kind.members.push(id));
            }
        }
    }

    fn classify_types(&mut self) {
        let table: HashMap<_, _> = keyed(include_str!("../../../policy/catalog/types.tsv"));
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
                Some(["hidden"]) => {}
                _ => self.unclassified.push(kind.name.into()),
            }
        }
    }

    fn classify_fields(&mut self) {
        let table: HashMap<_, _> = keyed(include_str!("../../../policy/catalog/fields.tsv"));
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
        let table = keyed(include_str!("../../../policy/catalog/mutations.tsv"));
        let names: Vec<_> = self.get(self.id("Mutation")).fields.keys().copied().collect();
        for name in names {
            match table.get(name).and_then(|cells| Operation::parse(cells)) {
                Some(operation) => drop(self.mutations.insert(name, operation)),
                None => self.unclassified.push(name.into()),
            }
        }
    }
}

fn is_list(declared: &sdl::Type<'static, Name>) -> bool {
    match declared {
        sdl::Type::NamedType(_) => false,
        sdl::Type::ListType(_) => true,
        sdl::Type::NonNullType(inner) => is_list(inner),
    }
}

fn keyed(table: &'static str) -> HashMap<Name, Vec<Name>> {
    rows(table).filter_map(|row| row.split_first().map(|(key, cells)| (*key, cells.to_vec()))).collect()
}

fn name_of(definition: &TypeDefinition<'static, Name>) -> Name {
    match definition {
        TypeDefinition::Scalar(t) => t.name,
        TypeDefinition::Object(t) => t.name,
        TypeDefinition::Interface(t) => t.name,
        TypeDefinition::Union(t) => t.name,
        TypeDefinition::Enum(t) => t.name,
        TypeDefinition::InputObject(t) => t.name,
    }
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

    #[test]
    fn every_probe_is_a_path_through_the_schema() {
        let schema = schema();
        let table = keyed(include_str!("../../../policy/catalog/types.tsv"));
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
