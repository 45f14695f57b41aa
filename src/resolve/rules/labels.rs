//! Rules that find which labels an operation adds, removes or renames.

use serde_json::Value;

use super::Scope;
use crate::policy::{Denial, Subject};
use crate::resolve::{Question, json};

impl Scope<'_, '_> {
    fn touch_label(&mut self, name: &str) {
        self.found.add(self.base.clone().on(Subject::Label(name.to_owned())));
    }

    pub(super) fn change_labels(&mut self, key: &str) -> Result<(), Denial> {
        let names =
            self.input.place(key).map_or_else(|| self.given_labels(key), |name| Ok(vec![name.to_owned()]))?;
        for name in &names {
            self.touch_label(name);
            self.touch_listed(name);
        }
        Ok(())
    }

    /// Elsewhere in the API one string with commas is a list.
    fn touch_listed(&mut self, name: &str) {
        name.split(',').filter(|part| *part != name).for_each(|part| self.touch_label(part));
    }

    /// Only the difference counts, so a protected label that stays is no obstacle.
    pub(super) fn replace_labels(&mut self, key: Option<&str>) -> Result<(), Denial> {
        let given = key.map_or(Ok(Vec::new()), |key| self.given_labels(key))?;
        let number =
            self.number.ok_or_else(|| Denial::unresolved("the operation names nothing that has labels"))?;
        let Some(current) = self.found.ask(Question::Labels(self.repo()?.clone(), number))? else {
            return Ok(());
        };
        let lacks = |list: &[String], name: &str| {
            !list.iter().any(|other| other.to_lowercase() == name.to_lowercase())
        };
        for added in given.iter().filter(|name| lacks(&current.labels, name)) {
            self.touch_label(added);
            self.touch_listed(added);
        }
        current
            .labels
            .iter()
            .filter(|name| lacks(&given, name))
            .for_each(|removed| self.touch_label(removed));
        Ok(())
    }

    pub(super) fn template_labels(&mut self, key: &str) -> Result<(), Denial> {
        /// The name is kept in the cache of facts.
        const MAX_NAME_BYTES: usize = 1024;
        let Some(name) = self.input.name(key)? else { return Ok(()) };
        if name.len() > MAX_NAME_BYTES {
            return Err(Denial::too_large("the length of the template's name", MAX_NAME_BYTES));
        }
        let template = self.found.ask(Question::TemplateLabels(self.repo()?.clone(), name.into()))?;
        template.iter().flat_map(|template| &template.labels).for_each(|label| self.touch_label(label));
        Ok(())
    }

    /// Names, objects with names, or ids. Some REST operations take the list as the whole body.
    fn given_labels(&mut self, key: &str) -> Result<Vec<String>, Denial> {
        const MAX_LABELS: usize = 200;
        let list =
            json::items(if self.input.body.is_object() { self.input.field(key) } else { self.input.body });
        if list.len() > MAX_LABELS {
            return Err(Denial::too_large("the number of labels", MAX_LABELS));
        }
        let mut names = Vec::new();
        for label in list {
            let known = names.len();
            match (label, json::name(label, "labelId")?) {
                (Value::String(id), _) if key == "labelIds" => names.extend(self.label_name(id)?),
                (Value::String(name), _) => names.push(name.clone()),
                (_, Some(id)) if self.input.places.is_empty() => names.extend(self.label_name(id)?),
                _ => names.push(json::required_name(label, "name")?.to_owned()),
            }
            // A label that is only suggested cannot stand for one that is to stay.
            if !matches!(json::field(label, "suggest"), Value::Null | Value::Bool(false)) {
                names.iter().skip(known).for_each(|name| self.touch_label(name));
            }
        }
        Ok(names)
    }

    fn label_name(&mut self, id: &str) -> Result<Option<String>, Denial> {
        Ok(self.found.ask(Question::Node(id.into()))?.and_then(|label| label.name.clone()))
    }
}
