//! Skill selection: each phrase's best match, what those depend on, and what goes well with them.

use foldhash::{HashMap, HashSet};

use super::execution_plan::Reason;
use super::matching::Candidate;
use super::registry::Registry;
use super::skill::Skill;

/// The most skills that are chosen or paired. Dependencies come on top.
pub const MAX_SKILLS: usize = 8;

/// A phrase that matched.
pub struct Request<'a, 'r> {
    pub text: &'a str,
    /// How many times "then" came before it.
    pub stage: usize,
    pub candidates: &'a [Candidate<'r>],
}

/// A skill in the plan, not yet ordered.
pub struct Pick<'r> {
    pub skill: &'r Skill,
    pub reason: Reason,
    pub rationale: String,
    /// The phrases that chose it.
    pub requested: Vec<String>,
    pub stage: usize,
    /// Whether it is here only as a pairing, or for one.
    pub is_optional: bool,
}

/// The picks, each after its dependencies unless they form a cycle, and notes on what was left out.
pub fn select<'r>(
    requests: &[Request<'_, 'r>],
    registry: &'r Registry,
    with_pairings: bool,
) -> (Vec<Pick<'r>>, Vec<String>) {
    let mut selection =
        Selection { registry, picks: Vec::new(), positions: HashMap::default(), notes: Vec::new() };
    let chosen = selection.choose(requests);
    if with_pairings {
        selection.pair(&chosen, requests);
    }
    (selection.picks, selection.notes)
}

struct Selection<'r> {
    registry: &'r Registry,
    picks: Vec<Pick<'r>>,
    positions: HashMap<&'r str, usize>,
    notes: Vec<String>,
}

impl<'r> Selection<'r> {
    fn choose(&mut self, requests: &[Request<'_, 'r>]) -> Vec<(&'r Skill, usize)> {
        let mut chosen: Vec<(&Skill, usize)> = Vec::new();
        let mut left_out = Vec::new();
        for request in requests {
            let Some(Candidate { skill, shown, reason }) = request.candidates.first() else { continue };
            let is_new = !chosen.iter().any(|(other, _)| other.id == skill.id);
            if is_new && chosen.len() >= MAX_SKILLS {
                left_out.push(skill.id.as_str());
                continue;
            }
            self.add(skill, request.stage, false);
            let Some(pick) = self.pick(&skill.id) else { continue };
            if is_new {
                pick.reason = *reason;
                pick.rationale = format!("Best match for \"{}\": {}", request.text, shown.explanation);
                chosen.push((skill, request.stage));
            }
            if !pick.requested.iter().any(|text| text == request.text) {
                pick.requested.push(request.text.to_owned());
            }
        }
        self.note_left_out("matching skills", left_out);
        chosen
    }

    fn pair(&mut self, chosen: &[(&'r Skill, usize)], requests: &[Request<'_, 'r>]) {
        let mut offers = Vec::new();
        for (skill, stage) in chosen {
            for id in &skill.related_skills {
                match self.registry.get(id) {
                    Some(related) => offers.push((related, *skill, *stage)),
                    None => {
                        self.notes.push(format!("{} is related to {id}, which the registry lacks", skill.id))
                    }
                }
            }
        }
        // Where room is short it goes to those that matched too, then to those that more skills ask for.
        offers.sort_by_cached_key(|(related, ..)| {
            let place = |request: &Request| request.candidates.iter().position(|c| c.skill.id == related.id);
            let askers =
                chosen.iter().filter(|(skill, _)| skill.related_skills.binary_search(&related.id).is_ok());
            (requests.iter().filter_map(place).min().unwrap_or(usize::MAX), std::cmp::Reverse(askers.count()))
        });
        let mut left_out = Vec::new();
        for (related, skill, stage) in offers {
            if self.positions.contains_key(related.id.as_str()) {
                continue;
            }
            if self.picks.len() >= MAX_SKILLS {
                left_out.push(related.id.as_str());
                continue;
            }
            self.add(related, stage, true);
            if let Some(pick) = self.pick(&related.id) {
                pick.reason = Reason::RecommendedPairing;
                pick.rationale = format!("Goes well with {}", skill.id);
            }
        }
        self.note_left_out("pairings", left_out);
    }

    /// Adds `root` after all that it depends on. A loop, since a chain may be deeper than the stack.
    fn add(&mut self, root: &'r Skill, stage: usize, is_optional: bool) {
        if self.positions.contains_key(root.id.as_str()) {
            return;
        }
        let mut entered = HashSet::from_iter([root.id.as_str()]);
        let mut path = vec![(root, root.dependencies.iter())];
        while let Some((skill, remaining)) = path.last_mut() {
            let skill = *skill;
            if let Some(id) = remaining.next() {
                if !self.positions.contains_key(id.as_str()) && entered.insert(id.as_str()) {
                    path.extend(self.registry.get(id).map(|needed| (needed, needed.dependencies.iter())));
                }
                continue;
            }
            path.pop();
            let rationale =
                path.last().map(|(parent, _)| format!("Required by {}", parent.id)).unwrap_or_default();
            let reason = Reason::DependencyRequirement;
            self.positions.insert(&skill.id, self.picks.len());
            self.picks.push(Pick { skill, reason, rationale, requested: Vec::new(), stage, is_optional });
        }
    }

    fn pick(&mut self, id: &str) -> Option<&mut Pick<'r>> {
        self.picks.get_mut(*self.positions.get(id)?)
    }

    fn note_left_out(&mut self, what: &str, mut ids: Vec<&str>) {
        let mut seen = HashSet::default();
        ids.retain(|id| !self.positions.contains_key(id) && seen.insert(*id));
        if !ids.is_empty() {
            self.notes
                .push(format!("The cap of {MAX_SKILLS} skills left out these {what}: {}", ids.join(", ")));
        }
    }
}
