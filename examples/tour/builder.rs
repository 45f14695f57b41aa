//! The agent that needs an approved plan. It works with real git, and pushes whether or not it holds a task.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::company::SEARCH_INDEX;
use crate::support::{Agent, Rig, Sandbox, WIDGETS};

const PACE: Duration = Duration::from_secs(10);
const PUSHES_PER_TASK: u32 = 4;

pub struct Builder {
    agent: Agent,
    sandbox: Sandbox,
    task: Option<Value>,
    pushes: u32,
    due: Instant,
}

impl Builder {
    pub fn start(rig: &Rig) -> Self {
        let (agent, sandbox) = (rig.agent("builder"), rig.sandbox("builder").cloned(WIDGETS));
        let mut builder = Self { agent, sandbox, task: None, pushes: 0, due: Instant::now() };
        builder.work_if_due();
        builder
    }

    pub fn work_if_due(&mut self) {
        if Instant::now() < self.due {
            return;
        }
        self.due = Instant::now() + PACE;
        self.task = self.task.take().or_else(|| self.claim());
        let named = self.task.as_ref().and_then(|task| task["branches"][0].as_str());
        self.pushes += 1;
        self.sandbox.commit("progress.txt", self.pushes.to_string());
        let pushed =
            self.sandbox.git(&format!("push origin HEAD:refs/heads/{}", named.unwrap_or("agent/work")));
        let is_finished = self.pushes.is_multiple_of(PUSHES_PER_TASK);
        if let Some(task) = self.task.take_if(|_| is_finished || !pushed.succeeded) {
            self.step(&task, if pushed.succeeded { "done" } else { "release" });
        }
    }

    /// From the newest plan, so that an approval shows at once. It never touches the stalled one.
    fn claim(&self) -> Option<Value> {
        let ready = self.agent.get("repogate.internal/v1/ready").json();
        let task = ready["tasks"].as_array()?.iter().rfind(|task| task["issue"] != SEARCH_INDEX)?;
        self.step(task, "claim").then(|| task.clone())
    }

    fn step(&self, task: &Value, step: &str) -> bool {
        let id = task["id"].as_str().and_then(|id| id.rsplit('~').next()).unwrap_or_default();
        let url = format!("repogate.internal/v1/tasks/{}~{id}/{step}", task["epic"]);
        self.agent.call("POST", &url, json!({})).status == 200
    }
}
