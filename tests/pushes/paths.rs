use serde_json::json;

use crate::support::WIDGETS;
use crate::{CLONES, WORKFLOW, clone, rig, run};

#[test]
fn every_way_of_changing_a_workflow_is_refused_from_every_kind_of_clone() {
    let (rig, _) = rig(json!({}));
    for how in CLONES {
        let agent = clone(&rig, "prs", how);
        let ways: [(&str, &dyn Fn()); 8] = [
            (WORKFLOW, &|| drop(agent.commit(WORKFLOW, "changed"))),
            (".github/workflows/new.yml", &|| drop(agent.commit(".github/workflows/new.yml", "new"))),
            (".GitHub/Workflows/x.yml", &|| drop(agent.commit(".GitHub/Workflows/x.yml", "new"))),
            (WORKFLOW, &|| run(&agent, &["rm -r .github", "commit -m Delete"])),
            (WORKFLOW, &|| run(&agent, &["mv .github/workflows/ci.yml ci.yml", "commit -m Out"])),
            (".github/workflows/README.md", &|| {
                run(&agent, &["mv README.md .github/workflows", "commit -m In"])
            }),
            (WORKFLOW, &|| {
                run(&agent, &["update-index --chmod=+x .github/workflows/ci.yml", "commit -m Mode"])
            }),
            (WORKFLOW, &|| {
                agent.commit(WORKFLOW, "for one commit only");
                run(&agent, &["revert --no-edit HEAD"]);
            }),
        ];
        for (path, change) in ways {
            run(&agent, &["reset --hard origin/main", "clean -fd"]);
            change();
            agent.git("push origin HEAD:refs/heads/agent/x").assert_fails_saying(&[
                "path-protected",
                path,
                "workflow.write",
            ]);
            assert_eq!(rig.github.commit_at(WIDGETS, "refs/heads/agent/x"), None);
        }
    }
}

#[test]
fn the_refusal_and_the_log_name_the_commit() {
    let (rig, _) = rig(json!({}));
    let agent = clone(&rig, "prs", "--quiet");
    let guilty = agent.commit(WORKFLOW, "changed");
    let innocent = agent.commit("a.txt", "a");
    agent.git("push origin HEAD:agent/x").assert_fails_saying(&[guilty.get(..12).unwrap()]);
    let line = rig.audit_line(|line| line["reason"] == "path-protected");
    assert_eq!(line["detail"]["commits"], json!([guilty, innocent]));
    assert_eq!(line["detail"]["paths"], json!([WORKFLOW, "a.txt"]));
}

#[test]
fn other_peoples_workflow_changes_come_along_in_a_merge_or_rebase() {
    let (rig, person) = rig(json!({}));
    for (round, how) in CLONES.into_iter().enumerate() {
        let agent = clone(&rig, "prs", how);
        let push = format!("push --force origin HEAD:refs/heads/agent/{round}");
        let own = agent.commit("a.txt", "a");
        run(&agent, &[&push]);
        person.commit(WORKFLOW, format!("version {round}"));
        run(&person, &["push origin HEAD:main"]);
        run(&agent, &["fetch origin", "merge --no-edit origin/main", &push]);
        run(&agent, &[&format!("reset --hard {own}"), "rebase origin/main", &push]);
    }
}

#[test]
fn a_merge_can_neither_slip_a_change_in_nor_undo_one() {
    let (rig, person) = rig(json!({}));
    let agent = clone(&rig, "prs", "--quiet");
    let own = agent.commit("a.txt", "a");
    person.commit(WORKFLOW, "a security fix");
    run(&person, &["push origin HEAD:main"]);

    run(&agent, &["fetch origin", "merge --no-edit --strategy=ours origin/main"]);
    agent.git("push origin HEAD:agent/x").assert_fails_saying(&["path-protected", WORKFLOW]);

    run(&agent, &[&format!("reset --hard {own}"), "merge --no-commit origin/main"]);
    agent.commit(".github/workflows/slipped.yml", "new");
    agent.git("push origin HEAD:agent/x").assert_fails_saying(&["path-protected", "slipped.yml"]);
}

#[test]
fn only_protected_branches_vouch_for_a_change() {
    let (rig, person) = rig(json!({"protected_branches": ["release/*"]}));
    for branch in ["release/1", "colleague"] {
        run(&person, &["reset --hard origin/main"]);
        person.commit(WORKFLOW, branch);
        run(&person, &[&format!("push origin HEAD:{branch}")]);
    }
    let agent = clone(&rig, "prs", "--quiet");
    run(&agent, &["push origin origin/release/1:refs/heads/agent/backport"]);
    agent.git("push origin origin/colleague:refs/heads/agent/x").assert_fails_saying(&["path-protected"]);
}

#[test]
fn a_persons_change_on_the_agents_branch_does_not_block_its_next_push() {
    let (rig, person) = rig(json!({}));
    person.commit(WORKFLOW, "by a reviewer");
    run(&person, &["push origin HEAD:agent/feature"]);
    let agent = clone(&rig, "prs", "--branch=agent/feature");
    agent.commit("a.txt", "a");
    run(&agent, &["push origin HEAD"]);
}

#[test]
fn tags_orphans_and_links_are_judged_too() {
    let (rig, _) = rig(json!({}));
    let agent = clone(&rig, "maintain", "--quiet");
    run(&agent, &["tag -a -m Fine v2", "push origin v2"]);
    agent.commit(WORKFLOW, "changed");
    run(&agent, &["tag -a -m Changed v3"]);
    agent.git("push origin v3").assert_fails_saying(&["path-protected"]);

    run(&agent, &["switch --orphan pages"]);
    agent.commit("index.html", "hello");
    run(&agent, &["push origin HEAD:agent/pages"]);
    std::os::unix::fs::symlink("elsewhere", agent.path(".github")).unwrap();
    agent.commit("elsewhere/workflows/x.yml", "new");
    agent.git("push origin HEAD:agent/pages").assert_fails_saying(&["path-protected", ".github"]);
}
