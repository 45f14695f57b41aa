//! GraphQL answers: drops each object behind a door that its probe does not prove readable, with
//! its errors, and takes the probes out.

use serde_json::{Value, json};

use super::sieve::{Fate, Member, sift};
use super::{Screened, Unfit};
use crate::policy::{Agent, RepoName};
use crate::resolve::catalog::{Class, schema};
use crate::resolve::graphql::{Analysis, Marker};

pub fn graphql(body: &[u8], analysis: &Analysis, agent: &Agent) -> Result<Screened, Unfit> {
    let mut has_errors = false;
    let sifted = sift(body, |members, depth| {
        has_errors |= depth == 0 && members.iter().any(|member| member.key == "errors");
        judge(members, agent)
    })?;
    let mut screened = Screened { body: sifted.text, removed: sifted.dropped.len() as u64 };
    if has_errors && !analysis.door_keys.is_empty() {
        let mut answer =
            serde_json::from_slice(screened.body.as_deref().unwrap_or(body)).map_err(|_| Unfit::Garbled)?;
        screen_errors(&mut answer, sifted.dropped, analysis);
        screened.body = Some(answer.to_string().into_bytes());
    }
    Ok(screened)
}

/// Whether an object stays.
fn judge(members: &mut [Member<'_>], agent: &Agent) -> bool {
    let (mut needs_proof, mut has_proof, mut is_edge, mut lost_a_member) = (false, false, false, false);
    let mut withheld = Vec::new();
    for member in members.iter_mut() {
        lost_a_member |= member.fate == Fate::Null;
        match Marker::of(&member.key) {
            None => continue,
            Some(Marker::Door) => {
                let class = member.text().and_then(|name| schema().named(&name)).map(|kind| kind.class);
                needs_proof = !matches!(class, Some(Class::Account | Class::Public));
            }
            Some(Marker::Probe) => {
                has_proof = probed_repository(member.value).is_some_and(|repo| agent.can_read(&repo))
            }
            Some(Marker::Edge) => is_edge = true,
            Some(Marker::Withheld(key)) => withheld.push(key.to_owned()),
        }
        member.fate = Fate::Remove;
    }
    members
        .iter_mut()
        .filter(|member| withheld.iter().any(|key| *key == member.key))
        .for_each(|member| member.fate = Fate::Null);
    (has_proof || !needs_proof) && !(is_edge && lost_a_member)
}

fn probed_repository(probe: &[u8]) -> Option<RepoName> {
    let last_string = str::from_utf8(probe.rsplit(|byte| *byte == b'"').nth(1)?).ok()?;
    RepoName::exact(&last_string.replace("\\/", "/"))
}

fn screen_errors(answer: &mut Value, mut dropped: Vec<Vec<Value>>, analysis: &Analysis) {
    let Some(fields) = answer.as_object_mut() else { return };
    let Some(Value::Array(mut errors)) = fields.shift_remove("errors") else { return };
    for path in &mut dropped {
        // Errors' paths start below `data`.
        path.pop();
        path.reverse();
    }
    let data = fields.get("data").unwrap_or(&Value::Null);
    errors.retain_mut(|error| {
        error
            .get_mut("path")
            .and_then(Value::as_array_mut)
            .is_none_or(|path| is_shown(path, data, &dropped, analysis))
    });
    if errors.is_empty() && data.is_null() {
        errors.push(json!({"message": "repogate: the query failed on an object outside this agent's scope"}));
    }
    if !errors.is_empty() {
        fields.insert("errors".into(), errors.into());
    }
}

/// Whether an error stays. Mends its path where items have left a list.
fn is_shown(path: &mut [Value], data: &Value, dropped: &[Vec<Value>], analysis: &Analysis) -> bool {
    let is_door = |step: &Value| step.as_str().is_some_and(|key| analysis.door_keys.contains(key));
    if dropped.iter().any(|gone| path.starts_with(gone))
        || path.iter().filter_map(Value::as_str).any(|key| Marker::of(key).is_some())
    {
        return false;
    }
    let original = path.to_vec();
    for gone in dropped {
        if let Some((index, list)) = gone.split_last()
            && original.starts_with(list)
            && index
                .as_u64()
                .is_some_and(|index| original.get(list.len()).and_then(Value::as_u64) > Some(index))
            && let Some(step) = path.get_mut(list.len())
        {
            *step = step.as_u64().unwrap_or_default().saturating_sub(1).into();
        }
    }
    let Some((last, owner)) = path.split_last().filter(|(_, owner)| !owner.is_empty()) else { return true };
    // An error can null the object that it is in, probe and all. Behind a door, only one that survived is proved.
    let survivor = owner.iter().try_fold(data, |value, step| match step {
        Value::String(key) => value.get(key),
        index => value.get(usize::try_from(index.as_u64()?).ok()?),
    });
    !is_door(last) && (!owner.iter().any(is_door) || survivor.is_some_and(Value::is_object))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::Patterns;

    fn screen(answer: Value) -> Value {
        let agent =
            Agent { repos: Patterns::granting(["acme/widgets".parse().unwrap()]), ..Agent::default() };
        let mut analysis = Analysis::default();
        analysis.door_keys.extend(["subIssues".into(), "parent".into()]);
        serde_json::from_slice(
            &graphql(answer.to_string().as_bytes(), &analysis, &agent).unwrap().body.unwrap(),
        )
        .unwrap()
    }

    fn issue(repo: &str) -> Value {
        json!({"rgProbeDoor": "Issue", "rgProbeInIssue": {"nameWithOwner": repo}, "title": repo, "milestone": null})
    }

    #[test]
    fn unproved_objects_leave_with_their_edges() {
        let edge = |node: Value| json!({"rgProbeEdge": "IssueEdge", "cursor": "c", "node": node});
        let answer = json!({"data": {
            "edges": [edge(issue("acme/secrets")), edge(issue("acme/widgets"))],
            "project": {"rgProbeDoor": "ProjectV2", "title": "Roadmap"},
            "token": "t", "rgProbeNull_token": "Repository",
        }});
        let kept = json!({"cursor": "c", "node": {"title": "acme/widgets", "milestone": null}});
        assert_eq!(screen(answer), json!({"data": {"edges": [kept], "project": null, "token": null}}));
    }

    #[test]
    fn errors_follow_their_objects() {
        let error = |path: Value| json!({"message": "m", "path": path});
        let answer = screen(json!({
            "data": {"i": {"parent": null, "subIssues": [issue("acme/secrets"), issue("acme/widgets")]}},
            "errors": [
                error(json!(["i", "subIssues", 0, "milestone"])),
                error(json!(["i", "subIssues", 1, "milestone"])),
                error(json!(["i", "parent", "title"])),
            ],
        }));
        assert_eq!(answer["errors"], json!([error(json!(["i", "subIssues", 0, "milestone"]))]));
    }
}
