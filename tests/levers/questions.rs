//! The audit log through the admin API.

use axum::body::Body;
use serde_json::Value;

use crate::relay::next_text;
use crate::support::{Connection, Rig};
use crate::{assert_refused, comment, denial, get, logged, repogate, rig};

fn deny(rig: &Rig, agent: &str) -> String {
    denial(rig.agent(agent).get("api.github.com/repos/acme/secrets"), "repo-not-allowed")
}

#[test]
fn records_are_filtered_paged_found_and_counted() {
    let rig = rig();
    let ids = ["read", "prs", "read", "read"].map(|agent| deny(&rig, agent));
    denial(comment(&rig.agent("read"), "widgets"), "mode-too-low");
    assert_eq!(logged(&rig, "since=1h&repo=Acme/Sec*&verdict=deny", "id"), ids);
    assert_eq!(logged(&rig, "agent=prs,merge", "id"), [ids[1].clone()]);

    let path = "/v1/audit?agent=read&reason=repo-not-allowed&limit=2";
    let first = get(&rig, path);
    let second = get(&rig, &format!("{path}&cursor={}", first["next"].as_str().unwrap()));
    let seen = [&first["records"][0], &first["records"][1], &second["records"][0]];
    assert_eq!(seen.map(|it| it["id"].as_str().unwrap()), [&ids[3], &ids[2], &ids[0]]);
    assert_eq!(second["next"], Value::Null);

    assert_eq!(get(&rig, &format!("/v1/audit/{}", ids[1]))["agent"], "prs");
    assert_eq!(get(&rig, "/v1/audit/summary?agent=read")["counts"]["deny"], 4);
    let head = get(&rig, "/v1/audit/head")["head"].as_str().unwrap().to_owned();
    assert!(head.starts_with("5:"), "{head}");
    repogate(&rig, &format!("audit verify --config repogate.yaml --anchor {head}")).assert_ok();
}

#[test]
fn each_format_is_the_commands_and_holds_every_match() {
    let rig = rig();
    let agent = rig.agent("read");
    (0..120).for_each(|_| drop(agent.get("api.github.com/repos/acme/secrets")));
    for (format, kind) in
        [("table", "text/plain"), ("json", "ndjson"), ("csv", "text/csv"), ("ocsf", "ndjson")]
    {
        let ask = |more: &str| {
            rig.admin("GET", &format!("/v1/audit?order=oldest&format={format}{more}"), Value::Null)
        };
        let printed =
            |more: &str| repogate(&rig, &format!("audit -c repogate.yaml --format {format} {more}")).output;
        let all = ask("").assert_ok();
        assert!(all.header("content-type").unwrap().contains(kind) && all.text().lines().count() >= 120);
        assert_eq!(all.text(), printed("--all"));
        assert_eq!(ask("&limit=7").header("x-next-cursor"), Some("7"));
        assert_eq!(ask("&limit=7&cursor=117").text(), printed("--limit 3"));
    }
    let summary = rig.admin("GET", "/v1/audit/summary?format=csv", Value::Null).assert_ok();
    assert_eq!(summary.text(), repogate(&rig, "audit -c repogate.yaml --format csv summary").output);
}

#[test]
fn a_bad_question_is_refused_with_its_cause() {
    let rig = rig();
    for (path, status, cause) in [
        ("?agnet=read", 400, "agnet"),
        ("?verdict=allowed", 400, "did you mean `allow`"),
        ("?since=yesterday", 400, "not a time"),
        ("?limit=0", 400, "1 to 500"),
        ("?format=xml", 400, "ocsf"),
        ("?cursor=x", 400, "cursor"),
        ("?since=1h&until=2h", 422, "later than"),
        ("?commit=xyz&format=csv", 422, "not a commit"),
        ("/stream?commit=xyz", 422, "not a commit"),
        ("/stream?format=csv", 422, "json or ocsf"),
        ("/summary?format=ocsf", 422, "OCSF"),
        ("/summary?limit=3", 400, "limit"),
        ("/12", 400, "28 hex digits"),
    ] {
        assert_refused(rig.admin("GET", &format!("/v1/audit{path}"), Value::Null), status, cause);
    }
}

#[test]
fn a_stream_starts_from_now_and_resumes_without_a_gap() {
    let rig = rig();
    let follow = |last: Option<&str>| {
        let bearer = format!("Bearer {}", rig.read("state/admin.token").trim());
        let request =
            rig.admin_request("GET", "/v1/audit/stream?agent=read").with_header("authorization", &bearer);
        let request = last.into_iter().fold(request, |request, id| request.with_header("last-event-id", id));
        let mut connection = Connection::direct(rig.process.admin).unwrap();
        (Body::new(connection.stream(request, Body::empty()).unwrap().into_body()), connection)
    };
    let next = |body: &mut Body| {
        let event = next_text(body).unwrap();
        let field = |name| event.lines().find_map(|line| line.strip_prefix(name)).unwrap().to_owned();
        (field("id: "), field("data: ").parse::<Value>().unwrap()["id"].as_str().unwrap().to_owned())
    };
    deny(&rig, "read");
    let (mut stream, _open) = follow(None);
    deny(&rig, "prs");
    let id = deny(&rig, "read");
    let (place, seen) = next(&mut stream);
    assert_eq!(seen, id);
    drop(stream);
    let missed = deny(&rig, "read");
    let (mut stream, _open) = follow(Some(&place));
    assert_eq!(next(&mut stream).1, missed);
}
