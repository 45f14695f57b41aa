//! A record as an event of the Open Cybersecurity Schema Framework: the class API Activity, with the
//! Security Control profile.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::audit::{Entry, Record, Verdict};
use crate::policy::{Access, Action};

const SCHEMA: &str = "1.4.0";
const CLASS: u32 = 6003;

pub fn event(entry: &Entry) -> Value {
    let record = &entry.record;
    let access = super::main_access(record);
    let (activity_id, activity_name) = activity(record, access);
    let ((action_id, action), (disposition_id, disposition), (severity_id, severity)) = match record.verdict {
        Some(Verdict::Deny) => ((2, "Denied"), (2, "Blocked"), (3, "Medium")),
        Some(Verdict::Error) => ((0, "Unknown"), (27, "Error"), (2, "Low")),
        Some(Verdict::Allow) | None => ((1, "Allowed"), (1, "Allowed"), (1, "Informational")),
    };
    let (status_id, status) = match (record.verdict, record.status) {
        (Some(Verdict::Deny | Verdict::Error), _) | (_, Some(400..)) => (2, "Failure"),
        (Some(Verdict::Allow), None) => (0, "Unknown"),
        _ => (1, "Success"),
    };
    let first = |texts: &[&str]| texts.iter().find(|text| !text.is_empty()).map(|text| (*text).to_owned());
    let repos: BTreeSet<_> = record.accesses.iter().filter_map(|access| access.repo.as_ref()).collect();
    let mut resources: Vec<_> =
        repos.iter().map(|repo| json!({"type": "repository", "name": repo})).collect();
    resources.extend(first(&[&record.target]).map(|target| json!({"name": target})));
    let url = (!record.path.is_empty()).then(|| json!({"hostname": record.host, "path": record.path}));
    let methods = ["OPTIONS", "GET", "HEAD", "POST", "PUT", "DELETE", "TRACE", "CONNECT"];
    let mut event = json!({
        "class_uid": CLASS, "class_name": "API Activity",
        "category_uid": 6, "category_name": "Application Activity",
        "activity_id": activity_id, "activity_name": activity_name,
        "type_uid": CLASS * 100 + activity_id,
        "time": record.time.as_millisecond(),
        "duration": record.duration.and_then(|took| u64::try_from(took.as_millis()).ok()),
        "severity_id": severity_id, "severity": severity,
        "action_id": action_id, "action": action,
        "disposition_id": disposition_id, "disposition": disposition,
        "status_id": status_id, "status": status,
        "status_code": record.status.map(|status| status.to_string()),
        "status_detail": record.reason,
        "message": record.message,
    });
    let context = json!({
        "metadata": {
            "version": SCHEMA,
            "profiles": ["security_control"],
            "product": {"name": "repogate", "vendor_name": "repogate", "version": env!("CARGO_PKG_VERSION")},
            "uid": record.id,
            "sequence": entry.head.seq,
        },
        "actor": {
            "user": {"name": first(&[&record.actor, &record.agent, "unknown"])},
            "session": {"credential_uid": record.credential},
        },
        "api": {
            "operation": first(&[&record.action, access.map_or("", |access| access.action.name()), &record.method, "unknown"]),
            "service": {"name": first(&[&record.host, "repogate"])},
            "request": {"uid": record.github_request_id},
            "response": {"code": record.status},
        },
        "src_endpoint": match record.client {
            Some(client) => json!({"ip": client.ip(), "port": client.port()}),
            None => json!({"name": "repogate"}),
        },
        "dst_endpoint": {"hostname": record.host},
        "http_request": {"http_method": methods.iter().find(|known| **known == record.method), "url": url},
        "resources": resources,
        "unmapped": {
            "kind": record.kind, "agent": record.agent, "operation": record.operation, "accesses": record.accesses,
            "rule": record.rule, "policy": record.policy, "grant": record.grant, "epic": record.epic,
            "task": record.task, "created": record.created, "screened": record.screened,
            "bytes_in": record.bytes_in, "bytes_out": record.bytes_out, "detail": record.detail, "head": entry.head,
        },
    });
    if let (Value::Object(members), Value::Object(context)) = (&mut event, context) {
        members.extend(context);
    }
    prune(&mut event);
    event
}

fn activity(record: &Record<'_>, access: Option<&Access>) -> (u32, &'static str) {
    let Some(action) = access.map(|access| access.action) else { return (99, "Other") };
    let is_new =
        |sha: &Option<String>| sha.as_ref().is_some_and(|sha| sha.bytes().all(|digit| digit == b'0'));
    match (action, &*record.method) {
        (Action::RefDelete | Action::TagDelete | Action::ContentDelete | Action::RepoDelete, _)
        | (_, "DELETE") => (4, "Delete"),
        (_, "GET" | "HEAD") => (2, "Read"),
        (Action::HostRequest | Action::AgentApi, _) => (99, "Other"),
        _ if !action.is_write() => (2, "Read"),
        _ if !record.created.is_empty() => (1, "Create"),
        _ if access.and_then(Access::ref_change).is_some_and(|change| is_new(&change.old)) => (1, "Create"),
        _ => (3, "Update"),
    }
}

/// OCSF leaves out what is unknown.
fn prune(value: &mut Value) {
    if let Value::Object(members) = value {
        members.values_mut().for_each(prune);
        members.retain(|_, member| match member {
            Value::Null => false,
            Value::String(text) => !text.is_empty(),
            Value::Array(items) => !items.is_empty(),
            Value::Object(members) => !members.is_empty(),
            _ => true,
        });
    }
}
