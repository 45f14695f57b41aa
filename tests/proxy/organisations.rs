//! What an organisation defines for all its repositories.

use crate::cases::check;
use crate::rig;

#[test]
fn issue_types_and_fields_are_read_through_a_repository_and_never_by_id() {
    check(
        &rig(),
        r#"
        read   repo-unresolved query {node(id:"$none.IssueType:1"){...on IssueType{name description}}}
        read   repo-unresolved query {nodes(ids:["$widgets.Issue:1","$none.IssueFieldText:1"]){id}}
        read   repo-unresolved query {node(id:"$none.IssueFieldSingleSelectOption:1"){id}}
        read   repo-unresolved query {node(id:"$none.PlanningStatus:1"){id}}
        read   allow           query {node(id:"$none.License:1"){id}}
        read   allow           widgets issueTypes(first:5){nodes{id name}} issue(number:1){issueType{name}}
        issues allow           mutate updateIssueIssueType issueId:"$widgets.Issue:1",issueTypeId:"$none.IssueType:1"
        "#,
    );
}
