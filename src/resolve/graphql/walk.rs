//! Walks a document against the schema, collecting its roots and where probes must go.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use graphql_parser::query::{self as ast, Definition, OperationDefinition, Selection, TypeCondition};

use super::analysis::{Analysis, Operation, Root};
use super::lexer::Lexed;
use super::template::Template;
use crate::policy::{ActionSet, Denial};
use crate::resolve::catalog::{Class, Field, PROBE_PREFIX, Passage, Schema, Type, schema};
use crate::text::clipped;

const MAX_DEPTH: usize = 128;
const MAX_SELECTIONS: usize = 100_000;
const MAX_ROOTS: usize = 500;
const MAX_PROBES: usize = 2_000;

type Selections<'d> = ast::SelectionSet<'d, &'d str>;
/// What to insert at which offset of the client's document.
type Splices = BTreeMap<usize, Vec<String>>;

/// Where the walk stands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    /// In the repository that the root field named.
    Home,
    /// Inside a door's connection or edge, on the way to its objects.
    Doorway,
    /// In some readable repository, or in none.
    Away,
}

pub fn document<'d>(
    document: &'d ast::Document<'d, &'d str>,
    lexed: &Lexed,
) -> Result<(Analysis, Splices), Denial> {
    let mut walk = Walk {
        schema: schema(),
        lexed,
        fragments: HashMap::default(),
        walked: HashMap::default(),
        roots: Vec::new(),
        selections: 0,
        probes: 0,
        splices: Splices::new(),
        door_keys: HashSet::default(),
        root_names: Vec::new(),
    };
    for definition in &document.definitions {
        if let Definition::Fragment(fragment) = definition
            && walk.fragments.insert(fragment.name, fragment).is_some()
        {
            return Err(Denial::malformed(format!("the fragment {} is defined twice", fragment.name)));
        }
    }
    let mut analysis = Analysis::default();
    let mut names = Vec::new();
    for definition in &document.definitions {
        let (root, name, variables, selections) = match definition {
            Definition::Fragment(_) => continue,
            Definition::Operation(OperationDefinition::SelectionSet(set)) => ("Query", None, &[][..], set),
            Definition::Operation(OperationDefinition::Query(q)) => {
                ("Query", q.name, &*q.variable_definitions, &q.selection_set)
            }
            Definition::Operation(OperationDefinition::Mutation(m)) => {
                ("Mutation", m.name, &*m.variable_definitions, &m.selection_set)
            }
            Definition::Operation(OperationDefinition::Subscription(_)) => {
                return Err(Denial::malformed("GitHub has no subscriptions"));
            }
        };
        walk.walked.clear();
        let first_root = walk.root_names.len();
        walk.selections(selections, walk.named(root)?, Place::Away, 0)?;
        names.extend(
            name.map_or_else(
                || walk.root_names.iter().skip(first_root).copied().collect(),
                |name| vec![name],
            ),
        );
        let variable = |v: &ast::VariableDefinition<'d, &'d str>| {
            (
                v.name.to_owned(),
                v.default_value.as_ref().map(|default| Template::new(default, &lexed.strings)),
            )
        };
        analysis.mutates |= root == "Mutation";
        analysis.operations.push(Operation {
            variables: variables.iter().map(variable).collect(),
            roots: std::mem::take(&mut walk.roots),
        });
    }
    names.dedup();
    analysis.name = clipped(&names.join(","), 200).to_owned();
    analysis.door_keys = walk.door_keys;
    Ok((analysis, walk.splices))
}

struct Walk<'d, 'l> {
    schema: &'static Schema,
    lexed: &'l Lexed,
    fragments: HashMap<&'d str, &'d ast::FragmentDefinition<'d, &'d str>>,
    /// Fragments by where they were met, and whether their walk has ended. One is not walked twice in
    /// the same circumstances, so spreads that double at each level cost no more than their text.
    walked: HashMap<(&'d str, &'static str, Place, usize), bool>,
    roots: Vec<Root>,
    selections: usize,
    probes: usize,
    splices: Splices,
    door_keys: HashSet<String>,
    root_names: Vec<&'d str>,
}

impl<'d> Walk<'d, '_> {
    fn named(&self, name: &str) -> Result<&'static Type, Denial> {
        self.schema.named(name).ok_or_else(|| {
            Denial::unresolved(format!("the type {name} is not in the proxy's copy of GitHub's schema"))
        })
    }

    fn selections(
        &mut self,
        set: &'d Selections<'d>,
        on: &'static Type,
        place: Place,
        depth: usize,
    ) -> Result<(), Denial> {
        self.selections += set.items.len();
        if self.selections > MAX_SELECTIONS {
            return Err(Denial::too_large(
                "the number of GraphQL selections, with fragments expanded,",
                MAX_SELECTIONS,
            ));
        }
        if depth > MAX_DEPTH {
            return Err(Denial::too_large("the GraphQL document's depth", MAX_DEPTH));
        }
        for selection in &set.items {
            match selection {
                Selection::Field(field) => self.field(field, set, on, place, depth)?,
                Selection::InlineFragment(inline) => {
                    let on = inline
                        .type_condition
                        .as_ref()
                        .map_or(Ok(on), |condition| self.narrowed(on, condition))?;
                    self.selections(&inline.selection_set, on, place, depth + 1)?;
                }
                Selection::FragmentSpread(spread) => self.spread(spread.fragment_name, on, place, depth)?,
            }
        }
        Ok(())
    }

    /// A fragment on an interface tells less than a type that is already known.
    fn narrowed(
        &self,
        on: &'static Type,
        TypeCondition::On(name): &TypeCondition<'d, &'d str>,
    ) -> Result<&'static Type, Denial> {
        let condition = self.named(name)?;
        if is_root(condition) && !is_root(on) {
            return Err(Denial::unresolved(format!(
                "a fragment on {name} leads back to the root of the schema"
            )));
        }
        let implements =
            on.class != Class::Abstract && on.members.iter().all(|id| condition.members.contains(id));
        Ok(if implements { on } else { condition })
    }

    fn spread(&mut self, name: &'d str, on: &'static Type, place: Place, depth: usize) -> Result<(), Denial> {
        let fragment = *self
            .fragments
            .get(name)
            .ok_or_else(|| Denial::malformed(format!("the fragment {name} is not defined")))?;
        let on = self.narrowed(on, &fragment.type_condition)?;
        let key = (name, on.name, place, if is_root(on) { 0 } else { self.roots.len() });
        match self.walked.get(&key) {
            Some(true) => return Ok(()),
            Some(false) => return Err(Denial::malformed(format!("the fragment {name} includes itself"))),
            None => self.walked.insert(key, false),
        };
        self.selections(&fragment.selection_set, on, place, depth + 1)?;
        self.walked.insert(key, true);
        Ok(())
    }

    fn field(
        &mut self,
        asked: &'d ast::Field<'d, &'d str>,
        parent: &Selections<'d>,
        on: &'static Type,
        place: Place,
        depth: usize,
    ) -> Result<(), Denial> {
        let key = asked.alias.unwrap_or(asked.name);
        if key.starts_with(PROBE_PREFIX) {
            return Err(Denial::malformed(format!(
                "aliases that start with {PROBE_PREFIX} are the proxy's own"
            )));
        }
        // Introspection leads only to the schema.
        if asked.name == "__typename" || on.name == "Query" && matches!(asked.name, "__schema" | "__type") {
            return Ok(());
        }
        let name = || format!("{}.{}", on.name, asked.name);
        let field = on.fields.get(asked.name).ok_or_else(|| {
            Denial::unresolved(format!("{} is not in the proxy's copy of GitHub's schema", name()))
        })?;
        if field.passage == Passage::Denied {
            let why = if on.name == "Query" {
                "cannot be confined to a repository"
            } else {
                "reaches past a repository; an account gives only its identity"
            };
            return Err(Denial::unresolved(format!("{} {why}, and no setting allows it", name())));
        }
        for kind in &field.withheld_on {
            self.splice(parent, format!("...on {kind}{{{PROBE_PREFIX}Null_{key}:__typename}}"))?;
            self.door_keys.insert(key.to_owned());
        }
        if field.withheld_on == [on.name] {
            return Ok(());
        }
        let arguments = || {
            Template::object(asked.arguments.iter().map(|(key, value)| (*key, value)), &self.lexed.strings)
        };
        let mut place = place;
        if is_root(on) {
            place = self.root(asked.name, on, field, arguments())?;
        } else if let Some(root) = self.roots.last_mut() {
            let needs_home = field.action.is_some() || field.passage == Passage::Compare;
            if needs_home && place != Place::Home {
                return Err(Denial::unresolved(format!(
                    "{} is served only in a repository that the query names",
                    name()
                )));
            }
            root.needs = field.action.map_or(root.needs, |action| root.needs.with(action));
            if field.takes_ids || field.passage == Passage::Compare {
                root.nested.push((field, arguments()));
            }
        }
        if matches!(field.passage, Passage::Door | Passage::Search | Passage::ByUrl) {
            self.door_keys.insert(key.to_owned());
            place = Place::Doorway;
        }
        self.enter(asked, on, self.schema.get(field.kind), place, depth)
    }

    fn root(
        &mut self,
        name: &'d str,
        on: &Type,
        field: &'static Field,
        arguments: Template,
    ) -> Result<Place, Denial> {
        if self.root_names.len() == MAX_ROOTS {
            return Err(Denial::too_large("the number of GraphQL root fields", MAX_ROOTS));
        }
        let mutation =
            self.schema.mutations.get(name).filter(|found| on.name == "Mutation" && found.action.is_some());
        if on.name == "Mutation" && mutation.is_none() {
            return Err(Denial::unresolved(format!(
                "the mutation {name} cannot be confined to a repository, and no setting allows it"
            )));
        }
        self.root_names.push(name);
        self.roots.push(Root {
            name: name.to_owned(),
            field,
            mutation,
            arguments,
            needs: ActionSet::default(),
            nested: Vec::new(),
        });
        Ok(if mutation.is_some() || matches!(field.passage, Passage::ByName | Passage::ById) {
            Place::Home
        } else {
            Place::Away
        })
    }

    /// Goes into a field's own selections, with a probe if they are a door's objects.
    fn enter(
        &mut self,
        asked: &'d ast::Field<'d, &'d str>,
        from: &Type,
        kind: &'static Type,
        mut place: Place,
        depth: usize,
    ) -> Result<(), Denial> {
        let set = &asked.selection_set;
        if set.items.is_empty() {
            return Ok(());
        }
        if is_root(kind) {
            return Err(Denial::unresolved(format!("{} leads back to the root of the schema", asked.name)));
        }
        if place == Place::Doorway {
            match kind.class {
                Class::Connection => {}
                Class::Edge => self.splice(set, format!("{PROBE_PREFIX}Edge:__typename"))?,
                _ if matches!(from.class, Class::Connection | Class::Edge)
                    && !matches!(asked.name, "nodes" | "node") =>
                {
                    place = Place::Away
                }
                _ => {
                    let probes = kind.members.iter().filter_map(|id| self.schema.get(*id).probe.as_deref());
                    self.splice(
                        set,
                        probes
                            .fold(format!("{PROBE_PREFIX}Door:__typename"), |text, probe| text + " " + probe),
                    )?;
                    place = Place::Away;
                }
            }
        }
        self.selections(set, kind, place, depth + 1)
    }

    fn splice(&mut self, set: &Selections<'d>, selection: String) -> Result<(), Denial> {
        let at = self
            .lexed
            .after_brace(set.span.0.column)
            .ok_or_else(|| Denial::malformed("the GraphQL document could not be probed"))?;
        let present = self.splices.entry(at).or_default();
        if !present.contains(&selection) {
            present.push(selection);
            self.probes += 1;
        }
        if self.probes > MAX_PROBES {
            return Err(Denial::too_large(
                "the number of GraphQL fields that can lead to another repository",
                MAX_PROBES,
            ));
        }
        Ok(())
    }
}

fn is_root(kind: &Type) -> bool {
    matches!(kind.name, "Query" | "Mutation")
}
