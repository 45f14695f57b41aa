use std::collections::BTreeMap;
use std::process::Command;

use serde_json::json;

use crate::support::github::TOKEN;
use crate::support::{Ran, secret_of};
use crate::{repogate, setup};

#[test]
fn a_shell_that_reads_it_clones_an_ssh_remote_through_the_proxy() {
    let setup = setup();
    setup.write("odd.secret", "it's $(a) p@ss:word/#\r\n");
    let rig = setup.start(json!({"agents": {"read": {"secret": {"file": "odd.secret"}}}}));
    rig.write("it's ca.pem", rig.read("state/ca.pem"));
    let proxy = rig.process.proxy.to_string();
    let printed =
        Ran::of(&mut rig.command(&["env", "read", "--proxy", &proxy, "--ca", "it's ca.pem"])).assert_ok();
    assert!(!printed.output.contains(TOKEN));

    let mut shell = Command::new("sh");
    shell.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_SSH_COMMAND", "false");
    let script = format!("{}git clone git@github.com:acme/widgets.git", printed.output);
    Ran::of(shell.current_dir(rig.path("")).args(["-c", &script])).assert_ok();
    assert!(rig.path("widgets/README.md").exists());
}

#[test]
fn docker_and_kubernetes_get_the_same_variables() {
    let setup = setup();
    setup.configure(json!({"listen": "0.0.0.0:8080"}));
    let file = repogate(&setup, "env prs --format docker").assert_ok().output;
    let variables: BTreeMap<_, _> = file.lines().map(|line| line.split_once('=').unwrap()).collect();
    assert_eq!(variables["HTTPS_PROXY"], format!("http://prs:{}@repogate:8080", secret_of("prs")));
    assert_eq!(variables["CARGO_HTTP_CAINFO"], "/etc/repogate/ca.pem");

    let object = repogate(&setup, "env prs --format K8s").assert_ok().output;
    let object: serde_json::Value = serde_yaml::from_str(&object).unwrap();
    assert_eq!(object["metadata"]["name"], "repogate-prs-env");
    assert_eq!(object["stringData"], json!(variables));
}

#[test]
fn it_prints_nothing_that_would_not_work() {
    let setup = setup();
    repogate(&setup, "env prs").assert_fails_saying(&["--proxy"]);
    repogate(&setup, "env maintian --proxy proxy.test:1").assert_fails_saying(&["`maintain`"]);
    repogate(&setup, "env prs --proxy proxy.test:1 --format docker --ca /a\nB=c")
        .assert_fails_saying(&["control"]);
}
