//! Logged decisions under a new policy.

use repogate::audit::{Record, Verdict};
use repogate::config::Config;
use repogate::explain::{Doubt, Replay, explain_record};
use repogate::policy::{Access, Action, Reason};
use serde_json::json;

use crate::support::Rig;
use crate::{BINARY, repogate};

#[test]
fn changed_decisions_are_grouped_and_set_the_exit_code() {
    let rig = Rig::start(BINARY, json!({}));
    let agent = rig.agent("read");
    for _ in 0..3 {
        agent.get("api.github.com/repos/acme/widgets/readme").assert_ok();
    }
    agent.get("api.github.com/repos/acme/design").assert_denied("repo-not-allowed");
    agent.get("api.github.com/repos/acme/secrets").assert_denied("repo-not-allowed");
    agent.get("api.github.com/user/repos").assert_denied("repo-unresolved");
    crate::support::eventually("six records", || {
        (rig.audit().iter().filter(|line| line["agent"] == "read").count() == 6).then_some(())
    });
    rig.configure(json!({"agents": {"read": {"repos": ["acme/design"]}}}));

    let replay = |more: &[&str]| repogate(&rig, &[&["replay", "--config", "repogate.yaml"], more].concat());
    replay(&[]).assert_says(
        0,
        &["6 requests", "3 newly denied, 1 newly allowed, 0 perhaps allowed, 1 unchanged, 1 not judged"],
    );
    let ran = replay(&["--json", "--exit-code"]);
    let groups = ran.json()["groups"].as_array().unwrap().clone();
    let told: Vec<_> =
        groups.iter().map(|group| json!([group["shift"], group["place"], group["count"]])).collect();
    assert_eq!(
        (ran.code, json!(told)),
        (1, json!([["newly-denied", "acme/widgets", 3], ["newly-allowed", "acme/design", 1]]))
    );
    repogate(&rig, &["explain", groups[0]["example"].as_str().unwrap()])
        .assert_says(0, &["add acme/widgets to agents.read.read_repos"]);

    replay(&["--exit-code", "--repo", "acme/secrets"]).assert_says(0, &["1 unchanged"]);
    replay(&["--exit-code", "--agent", "nobody"]).assert_says(2, &["nothing was checked"]);
    replay(&["--state-dir", "elsewhere"]).assert_says(2, &["no audit log"]);
}

#[test]
fn only_a_denial_that_came_before_a_look_up_is_left_in_doubt() {
    let rig = Rig::start(BINARY, json!({}));
    let agent = rig.agent("read");
    for (repo, reason) in [("widgets", "mode-too-low"), ("design", "repo-not-allowed")] {
        let api = format!("api.github.com/repos/acme/{repo}");
        agent.call("POST", &format!("{api}/issues/1/comments"), json!({"body": "hi"})).assert_denied(reason);
        // Whether that is the default branch was never asked.
        agent.call("DELETE", &format!("{api}/git/refs/heads/agent/a"), json!({})).assert_denied(reason);
    }
    agent.get("unlisted.test/").assert_denied("host-not-allowed");
    rig.configure(
        json!({"agents": {"read": {"mode": "prs", "repos": ["acme/*"], "hosts": ["unlisted.test"]}}}),
    );
    let replay = repogate(&rig, &["replay", "--config", "repogate.yaml", "--json"]).json();
    let groups = replay["groups"].as_array().unwrap();
    let sure: Vec<_> = groups.iter().filter(|it| it["doubt"].is_null()).map(|it| &it["action"]).collect();
    assert_eq!(json!([sure, replay["perhaps_allowed"]]), json!([["comment.write", "comment.write"], 3]));
}

fn write(denied: Option<Reason>) -> Record<'static> {
    Record {
        agent: "a".into(),
        accesses: vec![Access::new("o/r".parse().unwrap(), Action::IssueWrite)].into(),
        verdict: Some(if denied.is_some() { Verdict::Deny } else { Verdict::Allow }),
        reason: denied,
        denied_access: denied.map(|_| 0),
        ..Record::default()
    }
}

fn config(own: &str) -> Config {
    Config::parse(&format!("agents: {{a: {{secret: {{env: A}}, repos: [o/r], {own}}}}}"), ".".as_ref())
        .unwrap()
}

#[test]
fn what_the_log_cannot_settle_is_never_passed_off_as_settled() {
    use Reason::*;
    let (open, closed, planned) = ("mode: issues", "mode: read", "mode: issues, require_plan: true");
    for (own, record, expected) in [
        (open, write(None), "unchanged"),
        (closed, write(None), "newly-denied"),
        (open, Record { agent: "gone".into(), ..write(None) }, "newly-denied"),
        (planned, write(None), "newly-denied"),
        (planned, Record { task: "t".into(), ..write(None) }, "unchanged"),
        (planned, write(Some(PlanNotApproved)), "unchanged"),
        (open, write(Some(PlanNotApproved)), "newly-allowed"),
        (open, write(Some(LabelProtected)), "newly-allowed"),
        (planned, write(Some(LabelProtected)), "perhaps-allowed task-unknown"),
        (open, write(Some(ModeTooLow)), "newly-allowed"),
        (open, Record { cut_short: true, ..write(Some(ModeTooLow)) }, "perhaps-allowed cut-short"),
        (open, Record { credential: "c".into(), ..write(Some(BranchProtected)) }, "perhaps-allowed minted"),
        (closed, Record { credential: "c".into(), ..write(None) }, "newly-denied"),
        (closed, Record { grant: "g".into(), ..write(None) }, "granted"),
        (open, Record { detail: Some(json!({"paths": vec!["a"; 200]})), ..write(None) }, "many-files"),
        (open, write(Some(Paused)), "held-back"),
        (open, Record { denied_access: None, ..write(Some(RateLimited)) }, "held-back"),
        (open, Record { denied_access: None, ..write(Some(RepoUnresolved)) }, "not-resolved"),
        (open, Record { verdict: Some(Verdict::Error), ..write(None) }, "fault"),
    ] {
        let config = config(own);
        let mut replay = Replay::new(&config);
        replay.add(&config, &record);
        let like = replay.groups().first().map(|group| group.like.clone());
        let shift = like.as_ref().map(|like| like.shift.to_string());
        let doubts = like.and_then(|like| like.doubt).into_iter().chain(replay.not_judged.keys().copied());
        let unchanged = (replay.unchanged == 1).then(|| "unchanged".to_owned());
        let told: Vec<_> =
            shift.into_iter().chain(doubts.map(|doubt: Doubt| doubt.to_string())).chain(unchanged).collect();
        assert_eq!(told.join(" "), expected, "{own}: {record:?}");
    }
}

#[test]
fn a_grant_is_offered_only_for_a_record_that_can_be_granted() {
    let is_offered = |reason| explain_record(&config("mode: read"), &write(reason), None).unwrap().grantable;
    assert_eq!([Some(Reason::ModeTooLow), Some(Reason::Paused), None].map(is_offered), [true, false, false]);
}

#[test]
fn a_flood_of_names_is_counted_in_bounded_memory() {
    let config = config("");
    let mut replay = Replay::new(&config);
    for n in 0..10_050 {
        let accesses = vec![Access::new(format!("o/r{n}").parse().unwrap(), Action::RepoRead)].into();
        replay.add(&config, &Record { accesses, ..write(None) });
    }
    assert_eq!((replay.newly_denied, replay.groups().len(), replay.ungrouped), (10_050, 10_000, 50));
}
