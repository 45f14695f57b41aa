//! One step past each limit on a request, and far past it where work could multiply.

use std::io::Write;

use serde_json::{Value, json};

use crate::cases::request;
use crate::machine::{capped, cpu_ticks, send_patiently};
use crate::support::{Http, Ran, Reply, Request, Rig, WIDGETS, gzip, read_head};
use crate::{assert_over, rig};

const JSON_BYTES: usize = 48 << 20;

/// `item` for each number below `count`, with `#` standing for the number.
fn numbered(count: usize, item: &str) -> String {
    (0..count).map(|number| item.replace('#', &number.to_string())).collect()
}

/// Unlike `Request::graphql`, this adds nothing to the document.
fn graphql(document: &str, variables: Value) -> Request {
    Request::new("POST", "api.github.com/graphql")
        .with_json(json!({"query": document, "variables": variables}))
}

fn in_widgets(selection: &str, fragments: &str) -> Request {
    graphql(&format!(r#"{{repository(owner:"acme",name:"widgets"){{{selection}}}}}{fragments}"#), Value::Null)
}

/// Each fragment spreads the next, as `body` says with `NEXT`.
fn chain(length: usize, body: &str) -> Request {
    let link = |n: usize| {
        format!("fragment f{n} on Repository{{{}}}", body.replace("NEXT", &format!("...f{}", n + 1)))
    };
    in_widgets(
        "...f0",
        &((0..length).map(link).collect::<String>() + &format!("fragment f{length} on Repository{{id}}")),
    )
}

fn refuses(table: Vec<(Request, &str, usize)>) {
    capped(rig(), |rig| {
        for (request, what, limit) in table {
            let before = cpu_ticks(rig);
            assert_over(rig.agent("maintain").send(request), what, limit);
            eprintln!("{what}: refused in {} ms of CPU time", 10 * (cpu_ticks(rig) - before));
        }
        assert!(rig.github.requests().is_empty());
    });
}

#[test]
fn headers() {
    capped(rig(), |rig| {
        let large = request("GET ~").with_header("x-large", &"a".repeat(64 << 10));
        let many = (0..20)
            .fold(request("GET ~"), |so_far, n| so_far.with_header(&format!("x-{n}"), &"a".repeat(4000)));
        assert_over(rig.agent("read").send(large), "size of the headers", 64 << 10);
        assert_over(rig.agent("read").over(Http::V2).send(many), "size of the headers", 64 << 10);

        let agent = rig.agent("read");
        let endless: [Box<dyn Write>; 2] = [Box::new(agent.dial()), Box::new(agent.raw("api.github.com"))];
        for mut stream in endless {
            write!(stream, "GET / HTTP/1.1\r\nX-Endless: ").unwrap();
            assert!(
                (0..1024).any(|_| stream.write_all(&[b'a'; 1 << 16]).is_err()),
                "64 MiB of a head were taken"
            );
        }
        assert!(rig.github.requests().is_empty());
    });
}

#[test]
fn urls_and_searches() {
    let search = |text: String| request(&format!("GET /search/issues?advanced_search=true&q={text}"));
    refuses(vec![
        (request(&format!("GET ~/contents/{}", "a".repeat(8192))), "URL's length", 8192),
        (request(&format!("GET ~/issues?{}", numbered(101, "p#=1&"))), "query parameters", 100),
        (search("a".repeat(4097)), "search's length", 4096),
        (search(format!("{}repo:acme/widgets{}", "(".repeat(17), ")".repeat(17))), "search's nesting", 16),
    ]);
}

#[test]
fn json_bodies() {
    let issue = |body: Vec<u8>| request("POST ~/issues").with_body(body);
    let files: Vec<_> = (0..20_001).map(|n| json!({"path": format!(".github/workflows/{n}")})).collect();
    refuses(vec![
        (request("POST ~/git/trees").with_json(json!({"tree": files})), "one request touches", 20_000),
        (issue(format!("[{}0]", "0,".repeat(200_000)).into()), "JSON values", 200_000),
        (issue(json!({"title": "x", "labels": vec!["bug"; 201]}).to_string().into()), "labels", 200),
    ]);
}

#[test]
fn a_body_that_is_announced_too_large_is_not_waited_for() {
    capped(rig(), |rig| {
        let mut tls = rig.agent("issues").raw("api.github.com");
        let length = JSON_BYTES + 1;
        write!(tls, "POST /graphql HTTP/1.1\r\nHost: api.github.com\r\nContent-Length: {length}\r\n\r\n")
            .unwrap();
        assert_over(read_head(&mut tls).unwrap(), "size of the body", JSON_BYTES);
    });
}

#[test]
fn graphql_documents() {
    let ids: Vec<_> = (0..101).map(|number| WIDGETS.node("Issue", &number.to_string())).collect();
    let roots = numbered(400, r#"a#:repository(owner:"acme",name:"widgets"){...f}"#);
    let comments = numbered(200, r#"a#:addComment(input:{subjectId:"x",body:$text}){clientMutationId}"#);
    refuses(vec![
        (in_widgets(&format!("id{}", " ".repeat(1 << 20)), ""), "document's length", 1 << 20),
        (chain(200, "NEXT"), "document's depth", 128),
        (
            graphql(&format!("{{{roots}}} fragment f on Repository{{{}}}", "id ".repeat(300)), Value::Null),
            "GraphQL selections",
            100_000,
        ),
        (graphql(&format!("{{{}}}", numbered(501, "a#:viewer{login}")), Value::Null), "root fields", 500),
        (in_widgets(&numbered(2001, "a#:parent{id}"), ""), "another repository", 2000),
        (graphql("query($ids:[ID!]!){nodes(ids:$ids){id}}", json!({"ids": ids})), "ids in one request", 100),
        (
            graphql(&format!("mutation($text:String!){{{comments}}}"), json!({"text": "x".repeat(1 << 20)})),
            "variables filled in",
            128 << 20,
        ),
    ]);
}

#[test]
#[ignore = "takes seconds in a debug build; `.ci/run faults` runs it"]
fn a_body_that_inflates_hugely() {
    let bomb =
        request("POST ~/issues +Content-Encoding:gzip").with_body(gzip(&vec![b' '; 1 << 20]).repeat(4096));
    capped(rig(), |rig| assert_over(send_patiently(rig, "issues", bomb), "size of the body", JSON_BYTES));
}

#[test]
fn fragments_that_double_thirty_times_cost_no_more_than_their_text() {
    capped(rig(), |rig| {
        // The fake GitHub would expand them.
        rig.github.script(|_| Some(Reply::of_json(200, json!({"data": null}))));
        rig.agent("read").send(chain(30, "a:parent{NEXT} b:parent{NEXT}")).assert_ok();
    });
}

#[test]
fn endless_nesting_is_refused_before_the_stack_runs_out() {
    let nested = |open: &str, close: &str| open.repeat(50_000) + &close.repeat(50_000);
    capped(rig(), |rig| {
        for (request, cause) in [
            (request("POST ~/issues").with_body(nested("[", "]")), "limit"),
            (in_widgets(&nested("parent{", "}"), ""), "limit"),
            (in_widgets(&format!("issues(labels:{}){{totalCount}}", nested("[", "]")), ""), "limit"),
            (in_widgets("...f", "fragment f on Repository{parent{...f}}"), "repogate denied"),
        ] {
            let reply = rig.agent("issues").send(request);
            assert!(
                matches!(reply.denied(), Some("malformed" | "too-large")) && reply.text().contains(cause),
                "{reply:?}"
            );
        }
    });
}

#[test]
fn the_name_of_an_issue_template() {
    let input =
        format!(r#"repositoryId:"$widgets.Repository",title:"x",issueTemplate:"{}""#, "t".repeat(1025));
    let refusal = rig().agent("issues").send(request(&format!("mutate createIssue {input}")));
    assert_over(refusal, "template's name", 1024);
}

#[test]
fn the_configuration_file() {
    let rig = rig();
    let check = || Ran::of(&mut rig.command(&["check", "repogate.yaml"]));
    let full = rig.read("repogate.yaml") + "#";
    let full = full.clone() + &" ".repeat((16 << 20) - full.len());
    // The limit falls inside the last character.
    rig.write("repogate.yaml", full + "é");
    check().assert_fails_saying(&["repogate.yaml", "limit of 16 MiB"]);
    assert!(rig.admin("POST", "/v1/reload", Value::Null).text().contains("limit of 16 MiB"));
    crate::assert_serving(&rig);
    // A sparse file, which could not be read whole.
    std::fs::File::create(rig.path("repogate.yaml")).unwrap().set_len(1 << 36).unwrap();
    check().assert_fails_saying(&["limit of 16 MiB"]);
}

#[test]
fn admin_bodies_and_plans() {
    let refused = |rig: &Rig, tasks: Value| {
        let reply = rig.admin("PUT", "/v1/epics/1/plan", json!({"tasks": tasks}));
        (reply.status, reply.text())
    };
    capped(rig(), |rig| {
        rig.admin("POST", "/v1/epics", json!({"repo": "acme/widgets", "issue": 1})).assert_ok();
        let task = |n: usize, title: &str| json!({"id": format!("t{n}"), "title": title, "execution": "agent_suitable"});
        for (tasks, limit) in
            [((0..501).map(|n| task(n, "x")).collect(), "500"), (json!([task(0, &"x".repeat(1001))]), "1000")]
        {
            let (status, text) = refused(rig, tasks);
            assert!(status == 422 && text.contains(limit), "{status} {text}");
        }
        // One byte over, so that none is left unread to reset the connection.
        let padding = (2 << 20) + 1 - json!({"tasks": ""}).to_string().len();
        let (status, text) = refused(rig, json!("x".repeat(padding)));
        assert!(status == 413 && text.contains("limit"), "{status} {text}");
    });
}
