//! Policies. The input is the YAML.

use std::path::Path;
use std::sync::LazyLock;

use repogate::config::{AgentSettings, Config, Settings};
use repogate::policy::{Access, Action, Agent, Destination, Mode, Narrowing, Policy, RefChange, Subject};

use super::world::{FOREIGN, READABLE, WRITABLE, verdict};

/// Each takes a right away. Shortening `read_repos` is not among them: it can lift an exception to `repos`.
const NARROWINGS: [fn(&mut Settings); 10] = [
    |settings| each_agent(settings, |agent| agent.mode = agent.mode.min(Some(Mode::Issues))),
    |settings| each_agent(settings, |agent| drop(agent.repos.as_mut().map(Vec::pop))),
    |settings| each_agent(settings, |agent| drop(agent.branches.as_mut().map(Vec::pop))),
    |settings| each_agent(settings, |agent| agent.allow.iter_mut().for_each(Vec::clear)),
    |settings| each_agent(settings, |agent| drop(agent.hosts.as_mut().map(Vec::pop))),
    |settings| {
        each_agent(settings, |agent| (agent.require_plan, agent.public_reads) = (Some(true), Some(false)))
    },
    |settings| settings.defaults.deny.push(Action::RefWrite),
    |settings| settings.protected_branches.push("agent/*".parse().unwrap()),
    |settings| settings.protected_paths.push("src/**".parse().unwrap()),
    |settings| settings.protected_labels.push("bug".into()),
];

static ACCESSES: LazyLock<Vec<Access>> = LazyLock::new(|| {
    let branch = |name: &str| {
        let change = RefChange {
            name: format!("refs/heads/{name}"),
            default_branch: name == "main",
            ..RefChange::default()
        };
        (Action::RefWrite, Some(Subject::Ref(Box::new(change))))
    };
    let path = |path: &str| (Action::RefWrite, Some(Subject::Path(path.into())));
    let label = |name: &str| (Action::IssueWrite, Some(Subject::Label(name.into())));
    let mut asked = vec![branch("main"), branch("agent/x"), branch("release/1"), label("hold"), label("bug")];
    asked.extend([path("src/a"), path("src/"), path(".github/workflows/a")]);
    asked.extend(
        [Action::RepoRead, Action::PrWrite, Action::TagWrite, Action::AdminRead].map(|action| (action, None)),
    );
    let in_repo = |repo: &str| {
        let access = |(action, subject)| Access { subject, ..Access::new(repo.parse().unwrap(), action) };
        asked.iter().cloned().map(access).collect::<Vec<_>>()
    };
    let to_host = |name: &str| {
        let (method, path) = (Some("POST".into()), Some("/v1/x".into()));
        Access::to(Destination { name: name.into(), port: 443, method, path, plain: false })
    };
    let hosts = ["api.example.com", "static.crates.io"].map(to_host);
    READABLE.into_iter().chain([FOREIGN]).flat_map(in_repo).chain(hosts).collect()
});

/// Narrowing a policy, or minting a credential from it, never allows more.
pub fn check(input: &[u8]) -> Option<()> {
    let config = Config::parse(str::from_utf8(input).ok()?, Path::new(".")).ok()?;
    config.warnings();
    let (name, agent) = config.policy.agents.first_key_value()?;
    let before = allowed(&config.policy, agent);
    let allows_no_more = |policy: &Policy, agent: &Agent| {
        let gained: Vec<_> =
            allowed(policy, agent).into_iter().filter(|access| !before.contains(access)).collect();
        assert_eq!(gained, [] as [&Access; 0]);
    };
    assert!(before.iter().all(|access| !agent.denied.contains(access.action)), "`deny` did not win");

    // Compiling patterns is slow, so each input tries one way.
    let mut settings = config.settings.clone();
    NARROWINGS[input.len() % NARROWINGS.len()](&mut settings);
    if let Ok(narrower) = Config::new(settings, Path::new(".")) {
        allows_no_more(&narrower.policy, &narrower.policy.agents[name]);
    }
    let minted = Narrowing {
        mode: Some(Mode::Maintain),
        repos: Some([WRITABLE, FOREIGN].map(|repo| repo.parse().unwrap()).into()),
        branches: Some(vec!["main".parse().unwrap(), "agent/x".parse().unwrap()]),
        deny: Vec::new(),
    };
    allows_no_more(&config.policy, &minted.apply(agent));
    Some(())
}

fn each_agent(settings: &mut Settings, change: fn(&mut AgentSettings)) {
    settings.agents.values_mut().chain([&mut settings.defaults]).for_each(change);
}

fn allowed(policy: &Policy, agent: &Agent) -> Vec<&'static Access> {
    ACCESSES.iter().filter(|access| verdict(policy, agent, std::slice::from_ref(access)).is_ok()).collect()
}
