//! A running appliance, filled through its own API.

use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use repogate::audit::{Log, Settings};
use serde_json::{Map, Value, json};

use crate::support::{Reply, Rig, Setup};
use crate::week;

pub const WEBHOOK_SECRET: &str = "webhook-secret-0123456789";
const REPOS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Input {
    /// 300, approved; in one of twenty a task is held
    Epics,
    /// 50 in each epic
    Tasks,
    /// 1,000 in the first epic, beside those of making all else
    Events,
    /// 100, each with ten patterns
    Agents,
    /// 500, all to one agent
    Grants,
    /// 500
    Credentials,
    /// 50,000 in the audit log
    Records,
    /// 200 in a policy's tests
    Cases,
}

impl Input {
    pub fn size(self, grown: Option<Self>) -> usize {
        let small = match self {
            Self::Epics => 300,
            Self::Tasks => 50,
            Self::Events => 1000,
            Self::Agents => 100,
            Self::Grants | Self::Credentials => 500,
            Self::Records => 50_000,
            Self::Cases => 200,
        };
        if grown == Some(self) { 10 * small } else { small }
    }
}

/// Gives the id of a denial too.
pub fn build(binary: &Path, grown: Option<Input>) -> Result<(Rig, String)> {
    let (setup, size) = (Setup::new(binary), |input: Input| input.size(grown));
    let log = Log::open(&setup.path("state/audit"), &Settings::default())?;
    let denial =
        week::write(&log, &mut week::templates()?, size(Input::Records).try_into()?, Timestamp::now())?;
    log.close();
    setup.github.script(|request| {
        let number: u32 = request.path().split_once("/issues/")?.1.parse().ok()?;
        let issue = json!({"number": number, "title": "Speed up search", "body": "Some words. ".repeat(100)});
        Some(Reply::of_json(200, issue))
    });
    setup.write("webhook", WEBHOOK_SECRET);
    setup.write("other.yaml", "state_dir: other\nagents: {worker: {secret: {env: UNSET}}}");
    setup.write("plan.json", plan(grown).to_string());
    for (file, expect) in [("passing.yaml", "deny"), ("failing.yaml", "allow")] {
        let case = |n| json!({"request": format!("push acme/widgets topic-{n}"), "expect": expect});
        let tests: Value = (0..size(Input::Cases)).map(case).collect();
        setup.write(file, json!({"agent": "worker", "tests": tests}).to_string());
    }
    let planning = json!({"architect": "architect", "webhook_secret": {"file": "webhook"}});
    let rig = setup.start(json!({"agents": agents(size(Input::Agents)), "planning": planning}));
    fill(&rig, grown)?;
    rig.github.take_requests();
    Ok((rig, denial.to_string()))
}

/// Five abreast, with room for one more below the limit.
pub fn plan(grown: Option<Input>) -> Value {
    let task = |n: usize| {
        let after: Vec<_> = n.checked_sub(5).map(|before| format!("t{before}")).into_iter().collect();
        json!({"id": format!("t{n}"), "title": format!("Step {n}"), "execution": "agent_suitable", "depends_on": after})
    };
    json!({"tasks": (0..Input::Tasks.size(grown) - 1).map(task).collect::<Value>()})
}

fn agents(count: usize) -> Map<String, Value> {
    let one = |n: usize| {
        let repos: Vec<_> =
            (0..5).flat_map(|k| [format!("team-{n}/app-{k}"), format!("team-{n}/lib-{k}-*")]).collect();
        (format!("agent-{n}"), json!({"mode": "prs", "repos": repos}))
    };
    let gated = json!({"mode": "prs", "repos": ["acme/*"], "require_plan": true});
    let named = ["worker", "holder", "architect"].map(|name| (name.to_owned(), gated.clone()));
    (0..count).map(one).chain(named).collect()
}

fn fill(rig: &Rig, grown: Option<Input>) -> Result<()> {
    let bearer = format!("Bearer {}", rig.read("state/admin.token").trim());
    let call = |method: &str, path: &str, body: String| {
        let request = rig.admin_request(method, path).with_header("authorization", &bearer);
        rig.send_admin(request.with_body(body)).assert_ok()
    };
    let (holder, reader, plan) = (rig.agent("holder"), rig.agent("read"), plan(grown).to_string());
    let task = |what: String| {
        holder.call("POST", &format!("repogate.internal/v1/tasks/{what}"), json!({})).assert_ok()
    };
    for id in 1..=Input::Epics.size(grown) {
        call(
            "POST",
            "/v1/epics",
            json!({"repo": format!("acme/service-{}", id % REPOS), "issue": id}).to_string(),
        );
        call("PUT", &format!("/v1/epics/{id}/plan"), plan.clone());
        call("POST", &format!("/v1/epics/{id}/approve"), json!({"revision": 2}).to_string());
        if id % 20 == 0 {
            task(format!("{id}~t0/claim"));
        }
    }
    for verb in ["claim", "release"].iter().cycle().take(Input::Events.size(grown)) {
        task(format!("1~t0/{verb}"));
    }
    let deny = |n| {
        reader.get(&format!("api.github.com/repos/other/repo-{n}")).header("x-repogate-id").map(String::from)
    };
    let denials: Option<Vec<_>> = (0..Input::Grants.size(grown)).map(deny).collect();
    for denial in denials.context("a request was not denied")? {
        call("POST", "/v1/grants", json!({"denial": denial, "ttl_s": 86_400}).to_string());
    }
    for n in 0..Input::Credentials.size(grown) {
        let asked = json!({"agent": format!("agent-{}", n % 100), "mode": "issues", "ttl_s": 86_400});
        call("POST", "/v1/credentials", asked.to_string());
    }
    Ok(())
}
