//! Documents that follow the schema, with aliases, shared fragments and directives.

use repogate::resolve::catalog::{Class, Field, Type, schema};

use crate::properties::choices::Choices;
use crate::properties::world::{FOREIGN, WRITABLE};

const MAX_DEPTH: usize = 10;

pub fn generate(choices: Choices<'_>) -> String {
    let mut writer = Writer { choices, fragments: Vec::new() };
    let (keyword, root) =
        writer.choices.one_of(&[("query", "Query"), ("query", "Query"), ("mutation", "Mutation")]);
    let mut document = format!("{keyword}{}", writer.selections(schema().named(root).unwrap(), 0));
    for (number, (on, selections)) in writer.fragments.iter().enumerate() {
        document += &format!("\nfragment F{number} on {on}{selections}");
    }
    document
}

struct Writer<'i> {
    choices: Choices<'i>,
    fragments: Vec<(&'static str, String)>,
}

impl Writer<'_> {
    fn selections(&mut self, on: &'static Type, depth: usize) -> String {
        let selections: Vec<_> = (0..=self.choices.below(3)).map(|_| self.selection(on, depth)).collect();
        format!("{{{}}}", selections.join(" "))
    }

    fn selection(&mut self, on: &'static Type, depth: usize) -> String {
        let directive = self.choices.one_of(&["", "", "", "", "@skip(if:true)", "@include(if:true)"]);
        let selection = match self.choices.below(if depth < MAX_DEPTH { 10 } else { 1 }) {
            0 => None,
            1 => self.field(on, directive, depth, |field| schema().get(field.kind).class == Class::Leaf),
            2 | 3 => {
                let on = self.condition(on);
                Some(format!("...on {}{directive}{}", on.name, self.selections(on, depth + 1)))
            }
            4 => {
                let on = self.condition(on);
                let selections = self.selections(on, depth + 1);
                self.fragments.push((on.name, selections));
                Some(format!("...F{}{directive}", self.fragments.len() - 1))
            }
            5 => self
                .fragments
                .iter()
                .position(|(name, _)| *name == on.name)
                .map(|number| format!("...F{number}")),
            _ => self.field(on, directive, depth, |field| schema().get(field.kind).class != Class::Leaf),
        };
        selection.unwrap_or("__typename".into())
    }

    /// One of the type's members, or an interface.
    fn condition(&mut self, on: &'static Type) -> &'static Type {
        match self.choices.below(4) {
            0 if !on.members.is_empty() => {
                let shared = [
                    "Node",
                    "UniformResourceLocatable",
                    "RepositoryNode",
                    "RepositoryInfo",
                    "ProjectV2Owner",
                    "Actor",
                ];
                schema().named(self.choices.one_of(&shared)).unwrap()
            }
            _ if on.members.is_empty() => on,
            _ => schema().get(self.choices.one_of(&on.members)),
        }
    }

    fn field(
        &mut self,
        on: &'static Type,
        directive: &str,
        depth: usize,
        fits: fn(&Field) -> bool,
    ) -> Option<String> {
        let mut fields: Vec<_> = on.fields.iter().filter(|(_, field)| fits(field)).collect();
        fields.sort_unstable_by_key(|(name, _)| **name);
        let (name, field) = *fields.get(self.choices.below(fields.len()))?;
        let alias = self.choices.one_of(&["", "", "", "a:", "nodes:", "errors:"]);
        let arguments =
            if matches!(on.name, "Query" | "Mutation") { self.arguments(name, field) } else { String::new() };
        let kind = schema().get(field.kind);
        let below = if kind.class == Class::Leaf { String::new() } else { self.selections(kind, depth + 1) };
        Some(format!("{alias}{name}{arguments}{directive}{below}"))
    }

    fn arguments(&mut self, name: &str, field: &Field) -> String {
        let repo = self.choices.one_of(&[WRITABLE, WRITABLE, WRITABLE, FOREIGN]);
        let kind = self.choices.one_of(&[
            "Issue",
            "PullRequest",
            "Repository",
            "Ref",
            "Commit",
            "Discussion",
            "CheckSuite",
        ]);
        match name {
            "repository" => format!("(owner:\"{}\")", repo.replace('/', "\",name:\"")),
            "node" => format!("(id:\"{kind}:{repo}\")"),
            "resource" => format!("(url:\"https://github.com/{repo}\")"),
            "search" => format!("(query:\"repo:{repo}\",type:ISSUE)"),
            _ => {
                let mut inputs =
                    field.arguments.iter().flat_map(|argument| &schema().get(argument.kind).inputs);
                let id = inputs.find(|input| schema().get(input.kind).name == "ID");
                id.map_or(String::new(), |id| format!("(input:{{{}:\"{kind}:{repo}\"}})", id.name))
            }
        }
    }
}
