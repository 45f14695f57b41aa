//! Checks and executes a GraphQL document. What the fields hold is up to [`super::invent`].

use std::collections::HashMap;

use graphql_parser::query::{self, Definition, OperationDefinition, Selection, TypeCondition};
use serde_json::{Map, Value, json};

use super::auth::Caller;
use super::invent::{Found, Inventor};
use super::schema::SCHEMA;
use super::text;
use super::world::{Node, World};

type Field<'a> = query::Field<'a, &'a str>;
type SelectionSet<'a> = query::SelectionSet<'a, &'a str>;

pub fn execute(world: &World, caller: &Caller, call: &Value) -> Value {
    let preferred = text(&call["query"]).lines().filter_map(|line| line.strip_prefix("# prefer ")).collect();
    answer(Inventor { world, caller, preferred }, call)
        .unwrap_or_else(|message| json!({"errors": [{"type": "INVALID", "message": message}]}))
}

fn answer(inventor: Inventor<'_>, call: &Value) -> Result<Value, String> {
    let source = text(&call["query"]);
    let document = query::parse_query::<&str>(source).map_err(|error| error.to_string())?;
    let (mut fragments, mut operations) = (HashMap::new(), Vec::new());
    for definition in &document.definitions {
        match definition {
            Definition::Fragment(fragment) => drop(fragments.insert(fragment.name, fragment)),
            Definition::Operation(OperationDefinition::SelectionSet(set)) => {
                operations.push((None, "Query", &[][..], set))
            }
            Definition::Operation(OperationDefinition::Query(it)) => {
                operations.push((it.name, "Query", &it.variable_definitions, &it.selection_set));
            }
            Definition::Operation(OperationDefinition::Mutation(it)) => {
                operations.push((it.name, "Mutation", &it.variable_definitions, &it.selection_set));
            }
            Definition::Operation(_) => return Err("No subscriptions".into()),
        }
    }
    let wanted = call["operationName"].as_str();
    let (_, root, declared, set) = operations
        .into_iter()
        .find(|(name, ..)| wanted.is_none() || *name == wanted)
        .ok_or("No such operation")?;
    let mut run = Execution { inventor, fragments, variables: Map::new(), errors: Vec::new() };
    for variable in declared {
        let default = variable.default_value.as_ref().map(|value| run.value(value));
        let value = call["variables"].get(variable.name).cloned().or(default);
        run.variables.insert(variable.name.into(), value.unwrap_or_default());
    }
    run.check(root, set, 0)?;
    let mut answer = json!({"data": run.object(&Node::new(root, None, ""), &[set], &[])?});
    if !run.errors.is_empty() {
        answer["errors"] = run.errors.into();
    }
    Ok(answer)
}

struct Execution<'a> {
    inventor: Inventor<'a>,
    fragments: HashMap<&'a str, &'a query::FragmentDefinition<'a, &'a str>>,
    variables: Map<String, Value>,
    errors: Vec<Value>,
}

impl<'a> Execution<'a> {
    /// Refuses what GitHub would, so that a badly spliced probe shows.
    fn check(&self, kind: &str, set: &'a SelectionSet<'a>, depth: usize) -> Result<(), String> {
        for selection in &set.items {
            let (inner, set) = match selection {
                _ if depth > 100 => return Err("Fragments form a cycle".into()),
                Selection::Field(field) if field.name.starts_with("__") => continue,
                Selection::Field(field) => {
                    let declared =
                        SCHEMA.field(kind, field.name).ok_or(format!("No field {kind}.{}", field.name))?;
                    let is_given = |name: &str| field.arguments.iter().any(|(given, _)| *given == name);
                    if declared.is_leaf() != field.selection_set.items.is_empty()
                        || declared.arguments.iter().any(|it| it.is_required && !is_given(&it.name))
                    {
                        return Err(format!("Wrong selections or arguments on {kind}.{}", field.name));
                    }
                    (declared.kind.as_str(), &field.selection_set)
                }
                fragment => match self.fragment(kind, fragment)? {
                    (on, set, _) if SCHEMA.overlap(kind, on) => (on, set),
                    (on, ..) => return Err(format!("A fragment on {on} can't be spread inside {kind}")),
                },
            };
            self.check(inner, set, depth + 1)?;
        }
        Ok(())
    }

    /// Its type, its selections, and whether its directives include it.
    fn fragment<'k>(
        &self,
        outer: &'k str,
        selection: &'a Selection<'a, &'a str>,
    ) -> Result<(&'k str, &'a SelectionSet<'a>, bool), String>
    where
        'a: 'k,
    {
        let (condition, set, directives) = match selection {
            Selection::InlineFragment(it) => (it.type_condition.as_ref(), &it.selection_set, &it.directives),
            Selection::FragmentSpread(spread) => {
                let it = *self.fragments.get(spread.fragment_name).ok_or("No such fragment")?;
                (Some(&it.type_condition), &it.selection_set, &spread.directives)
            }
            Selection::Field(_) => return Err("Not a fragment".into()),
        };
        Ok((condition.map_or(outer, |TypeCondition::On(name)| name), set, self.is_included(directives)))
    }

    fn is_included(&self, directives: &[query::Directive<'a, &'a str>]) -> bool {
        directives.iter().all(|it| self.arguments(&it.arguments)["if"] != (it.name == "skip"))
    }

    /// Groups the fields that apply to an object by their key in the answer.
    fn collect(
        &self,
        kind: &str,
        set: &'a SelectionSet<'a>,
        groups: &mut Vec<(&'a str, Vec<&'a Field<'a>>)>,
    ) -> Result<(), String> {
        for selection in &set.items {
            match selection {
                Selection::Field(field) if !self.is_included(&field.directives) => {}
                Selection::Field(field) => {
                    let key = field.alias.unwrap_or(field.name);
                    match groups.iter_mut().find(|(known, _)| *known == key) {
                        Some((_, fields)) if fields[0].name != field.name => {
                            return Err(format!("{key} conflicts"));
                        }
                        Some((_, fields)) => fields.push(field),
                        None => groups.push((key, vec![field])),
                    }
                }
                fragment => match self.fragment(kind, fragment)? {
                    (on, set, true) if SCHEMA.overlap(kind, on) => self.collect(kind, set, groups)?,
                    _ => {}
                },
            }
        }
        Ok(())
    }

    fn object(
        &mut self,
        node: &Node,
        sets: &[&'a SelectionSet<'a>],
        path: &[Value],
    ) -> Result<Value, String> {
        self.fields(&node.kind, sets, path, &|inventor, name, arguments| {
            inventor.field(node, name, arguments)
        })
    }

    fn fields(
        &mut self,
        kind: &str,
        sets: &[&'a SelectionSet<'a>],
        path: &[Value],
        resolve: &dyn Fn(&Inventor<'_>, &str, &Value) -> Found,
    ) -> Result<Value, String> {
        let mut groups = Vec::new();
        sets.iter().try_for_each(|set| self.collect(kind, set, &mut groups))?;
        let mut object = Map::new();
        for (key, fields) in groups {
            let found = match fields[0].name {
                "__typename" => Found::Leaf(kind.into()),
                "__schema" | "__type" => Found::Leaf(json!({"name": "Query", "fields": []})),
                name => resolve(&self.inventor, name, &self.arguments(&fields[0].arguments)),
            };
            let sets: Vec<_> = fields.iter().map(|field| &field.selection_set).collect();
            object.insert(key.into(), self.complete(&found, &sets, &[path, &[key.into()]].concat())?);
        }
        Ok(object.into())
    }

    fn complete(
        &mut self,
        found: &Found,
        sets: &[&'a SelectionSet<'a>],
        path: &[Value],
    ) -> Result<Value, String> {
        match found {
            Found::Leaf(value) => Ok(value.clone()),
            Found::Object(node) => self.object(node, sets, path),
            Found::Page(page) => {
                self.fields(&page.owner.kind, sets, path, &|inventor, name, _| inventor.page(page, name))
            }
            Found::List(all) => (0..)
                .zip(all)
                .map(|(index, item)| self.complete(item, sets, &[path, &[json!(index)]].concat()))
                .collect(),
            Found::Missing(what) => {
                let message = format!("Could not resolve to {what}.");
                self.errors.push(json!({"type": "NOT_FOUND", "path": path, "message": message}));
                Ok(Value::Null)
            }
        }
    }

    fn arguments(&self, arguments: &[(&'a str, query::Value<'a, &'a str>)]) -> Value {
        arguments.iter().map(|(name, value)| (*name, self.value(value))).collect()
    }

    fn value(&self, value: &query::Value<'a, &'a str>) -> Value {
        match value {
            query::Value::Variable(name) => self.variables.get(*name).cloned().unwrap_or_default(),
            query::Value::Int(number) => json!(number.as_i64()),
            query::Value::Float(number) => json!(number),
            query::Value::String(text) => json!(text),
            query::Value::Boolean(truth) => json!(truth),
            query::Value::Null => Value::Null,
            query::Value::Enum(name) => json!(name),
            query::Value::List(items) => items.iter().map(|item| self.value(item)).collect(),
            query::Value::Object(fields) => {
                fields.iter().map(|(name, value)| (*name, self.value(value))).collect()
            }
        }
    }
}
