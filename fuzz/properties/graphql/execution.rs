//! A GitHub that runs documents as the specification says, one concrete object at a time. Where the
//! catalog has a door, it may put an object of another repository, all of whose values are [`FOREIGN`].

use std::hash::{DefaultHasher, Hash, Hasher};

use graphql_parser::query::{self as ast, Definition, OperationDefinition, Selection, TypeCondition};
use repogate::resolve::catalog::{Class, PROBE_PREFIX, Passage, Type, schema};
use serde_json::{Map, Value, json};

use crate::properties::world::{FOREIGN, READABLE, WRITABLE};

type Document<'d> = ast::Document<'d, &'d str>;
type Selections<'d> = ast::SelectionSet<'d, &'d str>;
type Asked<'d> = ast::Field<'d, &'d str>;

const MAX_STEPS: usize = 2_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Everything,
    NothingWithheld,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Ours,
    Doorway,
    Foreign,
    Probe,
}

/// The first operation's answer, and whether all of it can be proved readable. Nothing if GitHub would
/// refuse the document. What is found at a path depends only on that path and the seed.
pub fn execute<'d>(document: &'d Document<'d>, seed: u64, wanted: Wanted) -> Option<(Value, bool)> {
    let (root, selections) = document.definitions.iter().find_map(|definition| match definition {
        Definition::Operation(OperationDefinition::SelectionSet(set)) => Some(("Query", set)),
        Definition::Operation(OperationDefinition::Query(query)) => Some(("Query", &query.selection_set)),
        Definition::Operation(OperationDefinition::Mutation(change)) => {
            Some(("Mutation", &change.selection_set))
        }
        _ => None,
    })?;
    let mut run =
        Run { document, seed, wanted, path: Vec::new(), errors: Vec::new(), is_all_ours: true, steps: 0 };
    let mut answer = json!({"data": run.object(schema().named(root)?, &[selections], Place::Ours)?});
    if !run.errors.is_empty() {
        answer["errors"] = run.errors.into();
    }
    Some((answer, run.is_all_ours))
}

struct Run<'d> {
    document: &'d Document<'d>,
    seed: u64,
    wanted: Wanted,
    path: Vec<Value>,
    errors: Vec<Value>,
    is_all_ours: bool,
    steps: usize,
}

impl<'d> Run<'d> {
    fn object(&mut self, kind: &'static Type, sets: &[&'d Selections<'d>], place: Place) -> Option<Value> {
        let mut asked = Vec::new();
        sets.iter().try_for_each(|set| self.collect(kind, set, &mut asked, 0))?;
        let key = |field: &Asked<'d>| field.alias.unwrap_or(field.name);
        let mut object = Map::new();
        for field in &asked {
            if object.contains_key(key(field)) {
                continue;
            }
            let merged: Vec<_> = asked.iter().filter(|other| key(other) == key(field)).collect();
            merged
                .iter()
                .all(|other| (other.name, &other.arguments) == (field.name, &field.arguments))
                .then_some(())?;
            let below: Vec<_> = merged.iter().map(|field| &field.selection_set).collect();
            self.path.push(key(field).into());
            if place == Place::Foreign && self.chance(4) == 0 {
                self.errors.push(json!({"message": FOREIGN, "path": self.path}));
            }
            let is_probe = key(field).starts_with(PROBE_PREFIX) && place != Place::Foreign;
            let value = self.field(kind, field, &below, if is_probe { Place::Probe } else { place })?;
            self.path.pop();
            object.insert(key(field).into(), value);
        }
        let is_provable = kind.probe.is_some() || matches!(kind.class, Class::Account | Class::Public);
        self.is_all_ours &= place != Place::Foreign && (is_provable || !object.contains_key("rgProbeDoor"));
        Some(object.into())
    }

    fn collect(
        &mut self,
        kind: &Type,
        set: &'d Selections<'d>,
        asked: &mut Vec<&'d Asked<'d>>,
        depth: usize,
    ) -> Option<()> {
        self.steps += set.items.len();
        (self.steps < MAX_STEPS && depth < 50 && !set.items.is_empty()).then_some(())?;
        for selection in &set.items {
            let (directives, condition, inner) = match selection {
                Selection::Field(field) => {
                    asked.extend(Some(field).filter(|field| is_included(&field.directives)));
                    continue;
                }
                Selection::InlineFragment(inline) => {
                    (&inline.directives, inline.type_condition.as_ref(), &inline.selection_set)
                }
                Selection::FragmentSpread(spread) => {
                    self.document.definitions.iter().find_map(|definition| match definition {
                        Definition::Fragment(named) if named.name == spread.fragment_name => {
                            Some((&spread.directives, Some(&named.type_condition), &named.selection_set))
                        }
                        _ => None,
                    })?
                }
            };
            let members = condition.map_or(Some(kind), |TypeCondition::On(name)| schema().named(name))?;
            if is_included(directives) && members.members.contains(kind.members.first()?) {
                self.collect(kind, inner, asked, depth + 1)?;
            }
        }
        Some(())
    }

    fn field(
        &mut self,
        on: &'static Type,
        asked: &Asked<'d>,
        below: &[&'d Selections<'d>],
        place: Place,
    ) -> Option<Value> {
        if asked.name == "__typename" {
            return Some(on.name.into());
        }
        let field = on.fields.get(asked.name)?;
        if field.withheld_on.contains(&on.name) {
            return Some(if self.wanted == Wanted::Everything { FOREIGN.into() } else { Value::Null });
        }
        let argument = |name| match asked.arguments.iter().find(|(key, _)| *key == name)? {
            (_, ast::Value::String(text)) => Some(text.as_str()),
            _ => None,
        };
        let by_repo =
            |repo: &str| if READABLE.contains(&&*repo.to_lowercase()) { Place::Ours } else { Place::Foreign };
        let mut kind = schema().get(field.kind);
        let place = match field.passage {
            _ if matches!(place, Place::Foreign | Place::Probe) => place,
            // The agent has no action outside its mode.
            _ if field.action.is_some() => Place::Foreign,
            Passage::Denied => Place::Foreign,
            Passage::ByName => by_repo(&format!("{}/{}", argument("owner")?, argument("name")?)),
            Passage::ById => {
                let (name, repo) = argument("id")?.split_once(':')?;
                kind = schema().named(name).filter(|kind| kind.class == Class::Owned)?;
                by_repo(repo)
            }
            Passage::Door | Passage::Search | Passage::ByUrl => Place::Doorway,
            _ if matches!(asked.name, "edges" | "nodes" | "node") => place,
            Passage::Home | Passage::Compare => Place::Ours,
        };
        if kind.class == Class::Leaf {
            return Some(if place == Place::Foreign { FOREIGN } else { WRITABLE }.into());
        }
        if !matches!(asked.name, "edges" | "nodes") {
            return self.member(kind, below, place);
        }
        let item = |index: usize| {
            self.path.push(index.into());
            let item = self.member(kind, below, place);
            self.path.pop();
            item
        };
        (0..2).map(item).collect()
    }

    /// Prefers a type that the document has a fragment for: unions have dozens.
    fn member(&mut self, kind: &'static Type, sets: &[&'d Selections<'d>], place: Place) -> Option<Value> {
        let members: Vec<_> = kind.members.iter().map(|id| schema().get(*id)).collect();
        let is_named = |member: &&Type| {
            sets.iter().flat_map(|set| &set.items).any(|selection| match selection {
                Selection::InlineFragment(inline) => {
                    inline.type_condition == Some(TypeCondition::On(member.name))
                        && !is_probe(&inline.selection_set)
                }
                _ => false,
            })
        };
        let named: Vec<_> = members.iter().copied().filter(is_named).collect();
        let likely = if named.is_empty() { members } else { named };
        let kind = *likely.get(self.chance(likely.len().max(1)))?;
        let place = match kind.class {
            _ if place == Place::Probe => place,
            Class::Hidden => Place::Foreign,
            _ if kind.action.is_some() => Place::Foreign,
            Class::Connection | Class::Edge => place,
            Class::Owned if place == Place::Doorway && self.chance(7) < 3 => Place::Foreign,
            _ if place == Place::Doorway => Place::Ours,
            _ => place,
        };
        self.object(kind, sets, place)
    }

    fn chance(&self, out_of: usize) -> usize {
        let mut hasher = DefaultHasher::new();
        (self.seed, out_of, &self.path).hash(&mut hasher);
        hasher.finish() as usize % out_of
    }
}

fn is_included<'d>(directives: &[ast::Directive<'d, &'d str>]) -> bool {
    let is_true =
        |directive: &ast::Directive<'d, &'d str>| directive.arguments == [("if", ast::Value::Boolean(true))];
    directives.iter().all(|directive| is_true(directive) == (directive.name == "include"))
}

fn is_probe<'d>(set: &Selections<'d>) -> bool {
    matches!(&set.items[..], [Selection::Field(Asked { alias: Some(alias), .. })] if alias.starts_with(PROBE_PREFIX))
}
