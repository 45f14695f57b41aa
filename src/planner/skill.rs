//! One entry of a registry.

use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

/// Something that an agent or a person can do. Only `id` and `capabilities` are required.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Skill {
    pub id: String,
    pub capabilities: Vec<String>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub name: String,
    #[serde(default, deserialize_with = "null_as_default")]
    pub description: String,
    #[serde(default, deserialize_with = "null_as_default")]
    pub domain: String,
    #[serde(default, deserialize_with = "null_as_default")]
    pub tags: Vec<String>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub aliases: Vec<String>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub trigger_phrases: Vec<String>,
    /// Skills that join every plan that this one is in, and come before it.
    #[serde(default, deserialize_with = "null_as_default")]
    pub dependencies: Vec<String>,
    /// Skills that join while the plan has room.
    #[serde(default, deserialize_with = "null_as_default")]
    pub related_skills: Vec<String>,
    /// Skills that come before this one when they are in the plan anyway.
    #[serde(default, deserialize_with = "null_as_default")]
    pub runs_after: Vec<String>,
    /// Whether the work is a person's rather than an agent's.
    #[serde(default, deserialize_with = "null_as_default")]
    pub needs_person: bool,
}

impl Skill {
    /// The name to show: `name`, or else the id.
    pub fn title(&self) -> &str {
        if self.name.is_empty() { &self.id } else { &self.name }
    }

    /// Everything that the skill may be called.
    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        [&self.id, &self.name].into_iter().chain(&self.aliases)
    }

    /// Removes what must not affect a plan: stray spaces, repeats and the order of lists.
    pub(super) fn tidy(&mut self) {
        let trim = |text: &mut String| *text = text.trim().to_owned();
        [&mut self.id, &mut self.name, &mut self.domain].into_iter().for_each(trim);
        for list in [
            &mut self.capabilities,
            &mut self.tags,
            &mut self.aliases,
            &mut self.trigger_phrases,
            &mut self.dependencies,
            &mut self.related_skills,
            &mut self.runs_after,
        ] {
            list.iter_mut().for_each(trim);
            list.sort_unstable();
            list.dedup();
        }
    }
}

pub(super) fn null_as_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
