//! Reads the schema's types and fields. Until it has a ruling, each is hidden or denied.

use foldhash::HashMap;
use graphql_parser::schema::{self as sdl, Definition, TypeDefinition};

use super::{Argument, Class, Field, Name, Passage, Schema, Type, TypeId};

impl Schema {
    pub(super) fn declared() -> Self {
        let document = sdl::parse_schema::<Name>(include_str!("../../../../policy/catalog/schema.graphql"));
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
        schema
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
}

fn is_list(declared: &sdl::Type<'static, Name>) -> bool {
    match declared {
        sdl::Type::NamedType(_) => false,
        sdl::Type::ListType(_) => true,
        sdl::Type::NonNullType(inner) => is_list(inner),
    }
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
