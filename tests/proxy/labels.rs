//! Only people add, remove or rename a protected label. Issue 1 has `bug`, and issue 4 `hold`.

use serde_json::json;

use crate::cases::check;
use crate::support::WIDGETS;
use crate::{rig, rig_with};

#[test]
fn by_name_over_rest() {
    check(
        &rig(),
        r#"
        issues   label-protected POST ~/issues {"title":"x","labels":["bug","epic"]}
        issues   label-protected POST ~/issues {"title":"x","labels":[{"name":"PLAN"}]}
        issues   label-protected POST ~/issues/1/labels ["hold"]
        issues   label-protected POST ~/issues/1/labels {"labels":[{"name":"hold"}]}
        issues   deny            POST ~/issues/1/labels "hold"
        issues   deny            POST ~/issues/1/labels {"labels":[" hold "]}
        issues   label-protected PATCH ~/issues/1 {"labels":["plan"]}
        issues   label-protected DELETE ~/issues/4/labels/H%6Fld
        issues   label-protected DELETE ~/issues/4/labels
        issues   label-protected PUT ~/issues/4/labels {"labels":["bug"]}
        issues   label-protected PUT ~/issues/4/labels {}
        issues   label-protected PATCH ~/issues/4 {"labels":[]}
        issues   deny            PATCH ~/issues/4 {"labels":null}
        maintain label-protected POST ~/labels {"name":"Epic"}
        maintain label-protected PATCH ~/labels/hold {"new_name":"free"}
        maintain label-protected PATCH ~/labels/bug {"new_name":"plan"}
        maintain label-protected DELETE ~/labels/plan
        maintain allow           PATCH ~/labels/bug {"new_name":"defect"}
        issues   allow           POST ~/issues/4/labels {"labels":["planning"]}
        issues   allow           PATCH ~/issues/4 {"title":"x"}
        issues   allow           PUT ~/issues/4/labels {"labels":["hold","agent"]}
        issues   allow           DELETE ~/issues/1/labels
        issues   label-protected PUT ~/issues/4/labels {"labels":[{"name":"hold","suggest":true}]}
        "#,
    );
}

#[test]
fn by_id_over_graphql() {
    let rig = rig();
    rig.github.issue(WIDGETS, 5).labels.push("hold".into());
    check(
        &rig,
        r#"
        issues   label-protected mutate createIssue repositoryId:"$widgets.Repository",title:"x",labelIds:"$widgets.Label:plan"
        issues   label-protected mutate addLabelsToLabelable labelableId:"$widgets.Issue:1",labelIds:["$widgets.Label:bug","$widgets.Label:epic"]
        issues   label-protected mutate removeLabelsFromLabelable labelableId:"$widgets.Issue:4",labelIds:["$widgets.Label:hold"]
        issues   label-protected mutate clearLabelsFromLabelable labelableId:"$widgets.Issue:4"
        issues   label-protected mutate updateIssue id:"$widgets.Issue:4",labelIds:[]
        issues   label-protected mutate updateIssue id:"$widgets.Issue:1",labelIds:["$widgets.Label:plan"]
        prs      label-protected mutate updatePullRequest pullRequestId:"$widgets.PullRequest:5",labelIds:["$widgets.Label:bug"]
        maintain label-protected mutate createLabel repositoryId:"$widgets.Repository",name:"hold",color:"ffffff"
        maintain label-protected mutate updateLabel id:"$widgets.Label:hold",name:"free"
        maintain label-protected mutate updateLabel id:"$widgets.Label:bug",name:"plan"
        maintain label-protected mutate deleteLabel id:"$widgets.Label:epic"
        issues   allow           mutate clearLabelsFromLabelable labelableId:"$widgets.Issue:1"
        issues   allow           mutate updateIssue id:"$widgets.Issue:4",title:"x"
        prs      allow           mutate updatePullRequest pullRequestId:"$widgets.PullRequest:2",labelIds:["$widgets.Label:agent"]
        prs      allow           mutate updatePullRequest pullRequestId:"$widgets.PullRequest:5",labelIds:["$widgets.Label:agent","$widgets.Label:hold"]
        "#,
    );
}

#[test]
fn a_label_that_a_person_has_just_added_cannot_be_cleared() {
    let rig = rig();
    let clear = |outcome| {
        let mutation = r#"mutate clearLabelsFromLabelable labelableId:"$widgets.Issue:1""#;
        check(&rig, &format!("issues {outcome} {mutation}\nissues {outcome} DELETE ~/issues/1/labels"));
    };
    clear("allow");
    rig.github.issue(WIDGETS, 1).labels.push("hold".into());
    clear("label-protected");
}

#[test]
fn the_list_is_the_operators() {
    check(
        &rig_with(json!({"protected_labels": ["Ship It"]})),
        r#"
        issues label-protected DELETE ~/issues/1/labels/ship%20it
        issues allow           POST ~/issues/1/labels {"labels":["hold"]}
        "#,
    );
}
