//! `serve` without a file, `check` and `actions`.

use regex::Regex;

use crate::cases::request;
use crate::setup;
use crate::support::github::TOKEN;
use crate::support::{Agent, Process, Ran, eventually};

#[test]
fn one_command_makes_everything_and_prints_a_sandboxs_environment() {
    let setup = setup();
    let arguments = format!(
        "serve --repo acme/widgets --mode issues --listen 127.0.0.1:0 --admin-listen 127.0.0.1:0 \
         --state-dir state --upstream-ca upstream-ca.pem --connect-to api.github.com:443={}",
        setup.github.address()
    );
    let start = || {
        let mut command = setup.command(&arguments.split(' ').collect::<Vec<_>>());
        command.env_remove("GITHUB_TOKEN").env("GH_TOKEN", TOKEN);
        let process = Process::start(command).unwrap();
        eventually("the environment", || process.output().contains("NODE_USE_ENV_PROXY").then_some(()));
        process
    };
    let proxy_url = Regex::new(r"HTTPS_PROXY=.?http://([^:]+):([^@]+)@([0-9.:]+)").unwrap();
    let agent_of = |printed: &str| {
        let url = proxy_url.captures(printed).unwrap();
        Agent::new(url[3].parse().unwrap(), &url[1], &url[2], setup.read("state/ca.pem"))
    };
    let printed = start().output();
    for variable in
        ["GH_TOKEN", "SSL_CERT_FILE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"]
    {
        assert!(printed.contains(&format!("{variable}=")), "{variable} is not in:\n{printed}");
    }
    assert!(!printed.contains(TOKEN) && !printed.contains(setup.read("state/admin.token").trim()));

    let again = start();
    let agent = agent_of(&again.output());
    assert_eq!(agent.secret, agent_of(&printed).secret, "a restart would cut the sandbox off");
    agent.get("api.github.com/repos/acme/secrets").assert_denied("repo-not-allowed");
    agent.send(request(r#"POST ~/issues {"title":"x"}"#)).assert_ok();
    let denied = agent.send(request("PUT ~/pulls/2/merge {}")).assert_denied("mode-too-low");

    let with_policy = |arguments: &[&str]| {
        Ran::of(setup.command(arguments).args(["--config", "state/served.yaml"])).assert_ok().output
    };
    assert!(with_policy(&["explain", denied.header("x-repogate-id").unwrap()]).contains("pr.merge"));
    let version =
        with_policy(&["check"]).split("valid: policy ").nth(1).unwrap().lines().next().unwrap().to_owned();
    assert!(Ran::of(&mut setup.command(&["audit", "--json"])).output.contains(&version));
}

#[test]
fn check_names_the_line_the_key_and_the_likely_mend() {
    let setup = setup();
    let check = |text: &str| {
        setup.write("checked.yaml", text);
        Ran::of(&mut setup.command(&["check", "--config", "checked.yaml"]))
    };
    let good = "agents:\n  worker:\n    secret: {file: read.secret}\n    repos: [acme/widgets]\n";
    check(good).assert_ok();
    check(&format!("\u{feff}{}", good.replace('\n', "\r\n"))).assert_ok();
    for (added, phrases) in [
        ("    read_repo: [acme/design]", &["agents.worker", "read_repo", "`read_repos`"][..]),
        ("    mode: pr", &["agents.worker", "`prs`"]),
        ("    allow: [pr.merg]", &["agents.worker.allow", "`pr.merge`"]),
        ("    read_repos: [design]", &["agents.worker.read_repos", "OWNER/NAME"]),
        ("    hosts: models.test", &["agents.worker.hosts", "[a, b]"]),
        ("    hosts: [*.crates.test]", &["quotes"]),
        ("listen: localhost", &["listen", "127.0.0.1:3128"]),
        ("protected_branch: [main]", &["`protected_branches`"]),
    ] {
        check(&format!("{good}{added}\n"))
            .assert_fails_saying(&["checked.yaml", "line 5"])
            .assert_fails_saying(phrases);
    }
    check(&format!("{good}admin: {{tokens: {{ann: {{secret: {{file: read.secret}}}}}}}}\n"))
        .assert_fails_saying(&["admin.tokens.ann.secret and agents.worker.secret have the same secret"]);
    check("").assert_fails_saying(&["agents"]);
    let in_place =
        check(&format!("{good}github: {{token: {TOKEN}}}\n")).assert_fails_saying(&["{env: NAME}"]);
    assert!(!in_place.output.contains(TOKEN));
    assert!(!setup.path("state").exists(), "checking made state");
}

#[test]
fn serve_says_what_keeps_it_from_starting() {
    let (setup, taken) = (setup(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let address = taken.local_addr().unwrap().to_string();
    setup.configure(serde_json::json!({"listen": address}));
    let printed = setup.serve().err().unwrap();
    assert!(printed.contains(&address), "{printed}");

    let mut command = setup.command(&["serve", "--config", "repogate.yaml"]);
    command.env_remove("GITHUB_TOKEN");
    let printed = Process::start(command).err().unwrap();
    assert!(printed.contains("GITHUB_TOKEN"), "{printed}");
}

#[test]
fn actions_lists_each_action_with_its_mode() {
    let listing = Ran::of(&mut setup().command(&["actions"])).assert_ok().output;
    let modes_of = |action: &str| {
        let line = listing.lines().find(|line| line.trim_start().starts_with(action)).unwrap();
        let words: Vec<_> = line.split([' ', ',']).collect();
        crate::support::MODES.into_iter().find(|mode| words.contains(mode))
    };
    let actions = ["repo.read", "ref.write", "pr.approve", "tag.write", "copilot.use"];
    assert_eq!(actions.map(modes_of), [Some("read"), Some("prs"), Some("merge"), Some("maintain"), None]);
}
