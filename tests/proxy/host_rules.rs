//! What an entry of `hosts` can say beyond a name, and the way out through a corporate proxy.

use std::io::{Read, Write};

use hyper_util::rt::TokioIo;
use serde_json::json;

use crate::cases::check;
use crate::other_hosts::{mirror, plain_get};
use crate::support::tls::UPSTREAM_CA;
use crate::support::{Agent, Reply, Server, read_head};
use crate::{WIDGETS_API, rig_with, routing, setup};

#[test]
fn methods_and_paths_narrow_a_host() {
    let hosts = json!([
        {"host": "models.test", "methods": ["get"], "paths": ["/v1/**"]},
        {"host": "models.test", "methods": ["POST"], "paths": ["/v1/messages"]},
    ]);
    check(
        &rig_with(json!({"agents": {"read": {"hosts": hosts}}})),
        "read allow            GET models.test/v1/models?page=2
         read allow            POST models.test/v1/messages {}
         read host-not-allowed POST models.test/v1/files {}
         read host-not-allowed GET models.test/admin
         read host-not-allowed GET models.test/v1/../admin
         read host-not-allowed GET models.test/v1/%2e%2e/admin
         read malformed        GET models.test/v1/models +X-HTTP-Method-Override:DELETE",
    );
}

#[test]
fn a_registry_preset_downloads_and_does_not_publish() {
    let origin = mirror(Some(&["registry.npmjs.org"]));
    let rig = rig_with(
        json!({"upstream": routing("registry.npmjs.org:443", &origin), "agents": {"read": {"hosts": [{"preset": "npm"}]}}}),
    );
    let agent = rig.agent("read");
    agent.get("registry.npmjs.org/@scope%2fname").assert_ok();
    agent.call("POST", "registry.npmjs.org/-/npm/v1/security/advisories/bulk", json!({})).assert_ok();
    agent.call("PUT", "registry.npmjs.org/name", json!({})).assert_denied("host-not-allowed");
}

#[test]
fn a_secret_header_is_put_in_over_tls_only_and_cannot_be_posted_to_github() {
    const KEY: &str = "a-model-key-0123456789";
    let (setup, plain) = (setup(), mirror(None));
    setup.write("model.key", format!("{KEY}\r\n"));
    let header = json!({"name": "Authorization", "scheme": "Bearer", "secret": {"file": "model.key"}});
    let rig = setup.start(json!({
        "upstream": routing("models.test:80", &plain),
        "defaults": {"hosts": [{"host": "models.test", "header": header}, "static.crates.test"]},
    }));
    let agent = rig.agent("issues");
    for host in ["models.test", "static.crates.test"] {
        agent.get(&format!("{host}/")).assert_ok();
    }
    let sent: Vec<_> = rig
        .github
        .forwarded()
        .iter()
        .map(|request| request.header("authorization").is_some_and(|value| value == format!("Bearer {KEY}")))
        .collect();
    assert_eq!(sent, [true, false]);
    plain_get(&agent, "models.test").assert_denied("host-not-allowed");
    assert_eq!(plain.connections(), 0);
    agent
        .call("POST", &format!("{WIDGETS_API}/issues"), json!({"title": KEY}))
        .assert_denied("secret-in-request");
}

#[test]
fn entries_that_would_be_unsafe_are_refused_at_the_start() {
    let header = json!({"name": "x-key", "secret": {"env": "GITHUB_TOKEN"}});
    for (entry, cause) in [
        (json!({"host": "*.models.test", "header": header}), "never to a wildcard"),
        (json!({"host": "*", "tunnel": true}), "takes a named host"),
        (json!({"host": "models.test", "tunnel": true, "methods": ["GET"]}), "not looked into"),
        (json!({"preset": "crate"}), "did you mean `crates`"),
    ] {
        let setup = setup();
        setup.configure(json!({"agents": {"read": {"hosts": [entry]}}}));
        let printed = setup.serve().err().unwrap();
        assert!(printed.contains(cause), "{printed}");
    }
}

#[test]
fn a_tunnel_shows_the_hosts_own_certificate_for_its_own_name_and_never_githubs() {
    let origin = mirror(Some(&["pinned.test", "other.test"]));
    let hosts = json!([{"host": "pinned.test", "tunnel": true}, {"host": "api.github.com", "tunnel": true}]);
    let rig = rig_with(
        json!({"upstream": routing("pinned.test:443", &origin), "agents": {"read": {"hosts": hosts}}}),
    );
    let pinning =
        Agent::new(rig.process.proxy, "read", &crate::support::secret_of("read"), UPSTREAM_CA.pem());
    let get = |host: &str, name: &str| -> std::io::Result<Reply> {
        let mut tls = pinning.handshake(pinning.tunnel(&format!("{host}:443")).unwrap(), name)?;
        write!(tls, "GET / HTTP/1.1\r\nHost: {name}\r\n\r\n")?;
        read_head(&mut tls)
    };
    get("pinned.test", "pinned.test").unwrap().assert_ok();
    assert!(get("pinned.test", "other.test").is_err());
    assert!(get("api.github.com", "api.github.com").is_err());
    rig.audit_line(|line| line["host"] == "pinned.test" && line["reason"] == "malformed");

    let mut not_tls = pinning.tunnel("pinned.test:443").unwrap();
    not_tls.write_all(b"SSH-2.0-client\r\n").unwrap();
    assert_eq!(not_tls.read(&mut [0; 16]).unwrap_or(0), 0);
}

#[test]
fn origins_and_look_ups_go_through_the_corporate_proxy() {
    let setup = setup();
    let github = setup.github.address();
    let corporate = Server::start(None, move |request| async move {
        if request
            .headers()
            .get("proxy-authorization")
            .is_none_or(|given| *given != crate::support::basic("user", "pass"))
        {
            return Reply::new(407, "").into_response();
        }
        tokio::spawn(async move {
            let mut client = TokioIo::new(hyper::upgrade::on(request).await.unwrap());
            tokio::io::copy_bidirectional(
                &mut client,
                &mut tokio::net::TcpStream::connect(github).await.unwrap(),
            )
            .await
        });
        http::Response::default()
    });
    setup.write("corporate.login", "user:pass");
    let proxy = json!({"address": format!("http://{}", corporate.address), "credentials": {"file": "corporate.login"}, "except": ["raw.githubusercontent.com"]});
    let mut rig = setup.start(json!({"upstream": {"proxy": proxy}}));
    rig.agent("read").get("raw.githubusercontent.com/acme/widgets/main/README.md").assert_ok();
    assert_eq!(corporate.connections(), 0);
    rig.agent("read").get("api.github.com/repositories/1001/issues").assert_ok();
    assert!(corporate.connections() > 0);

    rig.write("corporate.login", "user:wrong");
    rig.restart();
    let refused = rig.agent("read").get(WIDGETS_API);
    assert!(
        refused.status == 502 && refused.text().contains("upstream.proxy answered 407"),
        "{}",
        refused.text()
    );
}

#[test]
fn the_admin_port_is_closed_even_to_a_private_host() {
    let rig = rig_with(json!({}));
    let admin = rig.process.admin.to_string();
    rig.reload(json!({"agents": {"read": {"hosts": [{"host": admin, "private": true}]}}}));
    crate::support::eventually("the reload", || {
        (plain_get(&rig.agent("read"), &admin).denied() == Some("address-not-allowed")).then_some(())
    });
}
