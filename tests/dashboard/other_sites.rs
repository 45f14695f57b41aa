//! Names here are only header values: every request goes to the appliance's own port on loopback.

use serde_json::{Value, json};

use crate::{Browser, start};

fn public_url() -> Value {
    json!({"admin": {"public_url": "https://gate.example.com"}})
}

#[test]
fn a_request_from_another_site_changes_nothing_even_with_a_whole_session() {
    let rig = start(public_url());
    let browser = Browser::sign_in(&rig, rig.read("state/admin.token").trim());
    let pause = |headers: &[(&str, &str)]| {
        let request = browser.request(&rig, "POST", "/v1/agents/prs/pause");
        rig.send_admin(
            headers.iter().fold(request, |request, (name, value)| request.with_header(name, value)),
        )
        .status
    };
    for headers in [
        &[("sec-fetch-site", "cross-site")][..],
        &[("sec-fetch-site", "same-site")],
        &[("sec-fetch-site", "cross-site"), ("sec-fetch-mode", "navigate")],
        &[("origin", "https://other.example")],
        &[("origin", "http://127.0.0.1:1")],
        &[("origin", "http://gate.example.com")],
        &[("origin", "null")],
    ] {
        assert_eq!(pause(headers), 403, "{headers:?}");
    }
    assert_eq!(rig.admin("GET", "/v1/agents/prs", Value::Null).json()["paused"], false);

    let own = format!("http://{}", rig.process.admin);
    for header in
        [("sec-fetch-site", "same-origin"), ("origin", &own), ("origin", "https://gate.example.com")]
    {
        assert_eq!(pause(&[header]), 200, "{header:?}");
    }
}

#[test]
fn another_site_may_link_to_the_page_but_may_not_read_or_preflight() {
    let rig = start(json!({}));
    let from_elsewhere = |method, path, mode| {
        let request = rig.admin_request(method, path).with_header("sec-fetch-site", "cross-site");
        rig.send_admin(request.with_header("sec-fetch-mode", mode))
    };
    assert_eq!(from_elsewhere("GET", "/", "navigate").status, 200);
    assert_eq!(from_elsewhere("GET", "/metrics", "no-cors").status, 403);
    let preflight = from_elsewhere("OPTIONS", "/v1/epics", "cors");
    assert_eq!((preflight.status, preflight.header("access-control-allow-origin")), (403, None));
}

#[test]
fn a_rebound_name_is_refused_on_open_paths_too() {
    let rig = start(public_url());
    let under =
        |host, method, path| rig.send_admin(rig.admin_request(method, path).with_header("host", host));
    for host in [
        "other.example:3129",
        "localhost.other.example",
        "127.0.0.1.other.example",
        "gate.example.com.other.example",
    ] {
        for path in ["/", "/metrics", "/v1/whoami"] {
            let answer = under(host, "GET", path);
            assert_eq!(answer.status, 421, "{host}{path}");
            assert!(answer.text().contains("admin.public_url"));
        }
    }
    for host in ["localhost:8000", "LOCALHOST", "127.0.0.1:3129", "[::1]:3129", "Gate.example.com"] {
        assert_eq!(under(host, "GET", "/").status, 200, "{host}");
    }
    assert!(under("tunnel.example", "POST", "/v1/webhooks/github").text().contains("webhook_secret"));
}
