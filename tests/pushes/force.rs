use serde_json::json;

use crate::{CLONES, clone, rig, run};

#[test]
fn a_force_push_is_told_by_ancestry_and_deny_takes_it_away() {
    let (rig, _) = rig(json!({"agents": {"merge": {"deny": ["ref.force"]}}}));
    for (round, how) in CLONES.into_iter().enumerate() {
        let push = format!("push --force origin HEAD:refs/heads/agent/{round}");
        let careful = clone(&rig, "merge", how);
        careful.commit("a.txt", "1");
        run(&careful, &[&push]);
        careful.commit("a.txt", "2");
        careful.commit("a.txt", "3");
        // The flag alone forces nothing.
        run(&careful, &[&push]);
        for rewrite in ["commit --amend -m Other", "reset --hard HEAD~2"] {
            run(&careful, &[rewrite]);
            careful.git(&push).assert_fails_saying(&["mode-too-low", "ref.force", "deny"]);
        }
        let free = clone(&rig, "prs", how);
        free.commit("b.txt", "b");
        run(&free, &[&push]);
    }
    rig.audit_line(|line| {
        line["agent"] == "prs"
            && line["verdict"] == "allow"
            && line["accesses"].to_string().contains("ref.force")
    });
}

#[test]
fn catching_up_with_the_default_branch_is_no_force() {
    let (rig, _) = rig(json!({"agents": {"prs": {"deny": ["ref.force"]}}}));
    run(&clone(&rig, "prs", "--quiet"), &["push origin main:agent/feature"]);
}
