//! GitHub's GraphQL schema, indexed by type.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use graphql_parser::schema::{self, Definition, Type, TypeDefinition};

pub static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/policy/catalog/schema.graphql");
    Schema::parse(&std::fs::read_to_string(file).unwrap())
});

pub struct Schema(pub BTreeMap<String, Kind>);

#[derive(Default)]
pub struct Kind {
    /// Of an object, an interface or an input.
    pub fields: Vec<Field>,
    /// The object types that a value may have. Empty for scalars, enums and inputs.
    pub possible: Vec<String>,
    /// Of an enum.
    pub values: Vec<String>,
}

/// A field or an argument.
pub struct Field {
    pub name: String,
    /// The name of its type, without list or non-null marks.
    pub kind: String,
    pub is_list: bool,
    pub is_required: bool,
    pub arguments: Vec<Field>,
}

impl Schema {
    fn parse(text: &str) -> Self {
        let mut kinds = BTreeMap::<String, Kind>::new();
        for definition in schema::parse_schema::<String>(text).unwrap().definitions {
            let Definition::TypeDefinition(definition) = definition else { continue };
            match definition {
                TypeDefinition::Object(object) => {
                    for name in object.implements_interfaces.iter().chain([&object.name]) {
                        kinds.entry(name.clone()).or_default().possible.push(object.name.clone());
                    }
                    kinds.entry(object.name).or_default().fields =
                        object.fields.iter().map(Field::output).collect();
                }
                TypeDefinition::Interface(it) => {
                    kinds.entry(it.name).or_default().fields = it.fields.iter().map(Field::output).collect();
                }
                TypeDefinition::InputObject(it) => {
                    kinds.entry(it.name).or_default().fields = it.fields.iter().map(Field::input).collect();
                }
                TypeDefinition::Union(it) => kinds.entry(it.name).or_default().possible = it.types,
                TypeDefinition::Enum(it) => {
                    kinds.entry(it.name).or_default().values =
                        it.values.into_iter().map(|it| it.name).collect();
                }
                TypeDefinition::Scalar(_) => {}
            }
        }
        Self(kinds)
    }

    /// A scalar gives an empty one.
    pub fn kind(&self, name: &str) -> &Kind {
        static SCALAR: Kind = Kind { fields: Vec::new(), possible: Vec::new(), values: Vec::new() };
        self.0.get(name).unwrap_or(&SCALAR)
    }

    pub fn field(&self, kind: &str, name: &str) -> Option<&Field> {
        self.kind(kind).fields.iter().find(|field| field.name == name)
    }

    /// Whether some object is of both types.
    pub fn overlap(&self, one: &str, other: &str) -> bool {
        self.kind(one).possible.iter().any(|object| self.kind(other).possible.contains(object))
    }
}

impl Field {
    fn new(name: &str, declared: &Type<'_, String>) -> Self {
        let written = declared.to_string();
        Self {
            name: name.into(),
            kind: written.trim_matches(['[', ']', '!']).into(),
            is_list: written.starts_with('['),
            is_required: written.ends_with('!'),
            arguments: Vec::new(),
        }
    }

    fn output(field: &schema::Field<'_, String>) -> Self {
        Self {
            arguments: field.arguments.iter().map(Self::input).collect(),
            ..Self::new(&field.name, &field.field_type)
        }
    }

    fn input(input: &schema::InputValue<'_, String>) -> Self {
        let field = Self::new(&input.name, &input.value_type);
        Self { is_required: field.is_required && input.default_value.is_none(), ..field }
    }

    pub fn is_leaf(&self) -> bool {
        SCHEMA.kind(&self.kind).possible.is_empty()
    }
}
