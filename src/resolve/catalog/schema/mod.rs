//! GitHub's GraphQL schema, with each type and field joined to its ruling.

mod rulings;
mod sdl;

use std::sync::LazyLock;

use foldhash::HashMap;

use super::Operation;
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
    /// An organisation's, for all its repositories. Read only through one, since its id does not say whose it is.
    Shared,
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
    static SCHEMA: LazyLock<Schema> = LazyLock::new(|| Schema::declared().ruled());
    &SCHEMA
}

impl Schema {
    pub fn get(&self, id: TypeId) -> &Type {
        self.types.get(id.0).unwrap_or(&self.missing)
    }

    pub fn named(&self, name: &str) -> Option<&Type> {
        self.ids.get(name).map(|id| self.get(*id))
    }

    fn edit(&mut self, id: TypeId, change: impl FnOnce(&mut Type)) {
        self.types.get_mut(id.0).map(change);
    }

    fn id(&self, name: &str) -> TypeId {
        self.ids.get(name).copied().unwrap_or(TypeId(usize::MAX))
    }
}
