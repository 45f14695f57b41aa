//! The skills that plans are made of, checked and indexed once.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::matching::Index;
use super::skill::Skill;
use crate::text::{clipped, nearest};

/// The largest registry that is read.
pub const MAX_REGISTRY_BYTES: usize = 64 << 20;

/// Unknown keys are ignored, since registries carry other tools' data. A slip in one of these would
/// silently lose an ordering or a person's sign-off, so a near miss is an error.
const GUARDED_KEYS: [&str; 5] =
    ["dependencies", "needsPerson", "relatedSkills", "runsAfter", "triggerPhrases"];

/// A checked set of skills. Nothing in it depends on the order of the file.
pub struct Registry {
    /// Sorted by id.
    skills: Vec<Skill>,
    index: Index,
}

/// Why a registry was refused. Each message names the place.
#[derive(Debug, thiserror::Error)]
pub enum RegistryError {
    #[error("the registry is larger than {} MiB", MAX_REGISTRY_BYTES >> 20)]
    TooLarge,
    #[error("{0}")]
    Json(String),
    #[error("skills[{position}].id is empty")]
    EmptyId { position: usize },
    #[error("skills[{second}].id: duplicate id {id:?}, first used by skills[{first}]")]
    DuplicateId { id: String, first: usize, second: usize },
    #[error("skills[{position}].{key}: skill {id:?} names the unknown skill {missing:?}{hint}")]
    UnknownSkill { position: usize, key: &'static str, id: String, missing: String, hint: String },
    #[error("skills[{position}]: unknown key {key:?}; did you mean {meant:?}?")]
    MisspeltKey { position: usize, key: String, meant: &'static str },
}

#[derive(Deserialize)]
#[serde(expecting = "an object with a \"skills\" list")]
struct File<T> {
    skills: Vec<T>,
    /// Makes serde insist on an object; it would read a list as the fields in order.
    #[serde(flatten)]
    _rest: BTreeMap<String, IgnoredAny>,
}

impl Registry {
    /// The registry for software work, `policy/skills.json`. Build it once and share it.
    pub fn builtin() -> Result<Self, RegistryError> {
        Self::from_json(include_str!("../../policy/skills.json"))
    }

    /// Reads `{"skills": [...]}`. Dependency cycles load; [`validate`](super::validate) reports them.
    pub fn from_json(json: &str) -> Result<Self, RegistryError> {
        if json.len() > MAX_REGISTRY_BYTES {
            return Err(RegistryError::TooLarge);
        }
        let json = json.trim_start_matches('\u{feff}');
        check_keys(parse(json)?)?;
        let mut skills: Vec<Skill> = parse(json)?;
        skills.iter_mut().for_each(Skill::tidy);
        check_ids(&skills)?;
        skills.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        Ok(Self { index: Index::new(&skills), skills })
    }

    /// Every skill, sorted by id.
    pub fn skills(&self) -> &[Skill] {
        &self.skills
    }

    /// The skill with exactly this id.
    pub fn get(&self, id: &str) -> Option<&Skill> {
        self.skills.get(self.skills.binary_search_by(|skill| skill.id.as_str().cmp(id)).ok()?)
    }

    pub(super) fn index(&self) -> &Index {
        &self.index
    }
}

impl std::fmt::Debug for Registry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Registry({} skills)", self.skills.len())
    }
}

fn parse<T: serde::de::DeserializeOwned>(json: &str) -> Result<Vec<T>, RegistryError> {
    let mut reader = serde_json::Deserializer::from_str(json);
    let file: File<T> = serde_path_to_error::deserialize(&mut reader)
        .map_err(|error| RegistryError::Json(error.to_string()))?;
    reader.end().map_err(|error| RegistryError::Json(error.to_string()))?;
    Ok(file.skills)
}

fn check_keys(entries: Vec<BTreeMap<String, IgnoredAny>>) -> Result<(), RegistryError> {
    for (position, entry) in entries.iter().enumerate() {
        for key in entry.keys().filter(|key| !GUARDED_KEYS.contains(&key.as_str())) {
            let typed = clipped(key.trim(), 32).to_lowercase();
            let is_near = |known: &&str| strsim::damerau_levenshtein(&typed, &known.to_lowercase()) <= 2;
            if let Some(meant) = GUARDED_KEYS.into_iter().find(is_near) {
                return Err(RegistryError::MisspeltKey { position, key: key.clone(), meant });
            }
        }
    }
    Ok(())
}

fn check_ids(skills: &[Skill]) -> Result<(), RegistryError> {
    let mut positions = BTreeMap::new();
    for (position, skill) in skills.iter().enumerate() {
        if skill.id.is_empty() {
            return Err(RegistryError::EmptyId { position });
        }
        if let Some(first) = positions.insert(skill.id.as_str(), position) {
            return Err(RegistryError::DuplicateId { id: skill.id.clone(), first, second: position });
        }
    }
    for (position, skill) in skills.iter().enumerate() {
        for (key, ids) in [("dependencies", &skill.dependencies), ("runsAfter", &skill.runs_after)] {
            if let Some(missing) = ids.iter().find(|id| !positions.contains_key(id.as_str())) {
                let hint = nearest(clipped(missing, 100), positions.keys().copied())
                    .map(|meant| format!("; did you mean {meant:?}?"))
                    .unwrap_or_default();
                let (id, missing) = (skill.id.clone(), missing.clone());
                return Err(RegistryError::UnknownSkill { position, key, id, missing, hint });
            }
        }
    }
    Ok(())
}
