//! The passes of one kind, by id and by agent. One that has ended stays until it is swept, but is not shown.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use foldhash::HashMap;
use jiff::Timestamp;

use crate::store::Pass;

pub struct Passes<T> {
    by_id: BTreeMap<String, Pass<T>>,
    by_agent: HashMap<String, BTreeSet<String>>,
}

impl<T> Default for Passes<T> {
    fn default() -> Self {
        Self { by_id: BTreeMap::new(), by_agent: HashMap::default() }
    }
}

impl<T> Passes<T> {
    pub fn count(&self) -> usize {
        self.by_id.len()
    }

    pub fn get(&self, id: &str, now: Timestamp) -> Option<&Pass<T>> {
        self.by_id.get(id).filter(|pass| now < pass.expires_at)
    }

    pub fn after(&self, id: &str, now: Timestamp) -> impl Iterator<Item = &Pass<T>> {
        let later = self.by_id.range::<str, _>((Bound::Excluded(id), Bound::Unbounded));
        later.map(|(_, pass)| pass).filter(move |pass| now < pass.expires_at)
    }

    pub fn of(&self, agent: &str, now: Timestamp) -> impl Iterator<Item = &Pass<T>> {
        self.by_agent.get(agent).into_iter().flatten().filter_map(move |id| self.get(id, now))
    }

    pub(super) fn insert(&mut self, pass: Pass<T>) {
        self.by_agent.entry(pass.agent.clone()).or_default().insert(pass.id.clone());
        self.by_id.insert(pass.id.clone(), pass);
    }

    pub(super) fn remove(&mut self, id: &str) -> Option<Pass<T>> {
        let pass = self.by_id.remove(id)?;
        self.by_agent.get_mut(&pass.agent)?.remove(id);
        Some(pass)
    }
}
