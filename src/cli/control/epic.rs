//! `repogate epic`.

use std::path::PathBuf;

use anyhow::Context;
use http::Method;
use serde_json::{Value, json};

use super::client::Client;
use super::table::{Table, cell};
use crate::config::{from_yaml, read_text};
use crate::governor::numbered;
use crate::plans::{EpicId, Execution, Phase, TaskId};
use crate::policy::RepoName;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List epics, the newest first
    List {
        #[arg(long)]
        phase: Option<Phase>,
        #[arg(long, value_name = "OWNER/NAME")]
        repo: Option<RepoName>,
    },
    /// Plan an issue
    Create {
        /// OWNER/NAME#NUMBER, or the issue's URL
        #[arg(value_parser = issue)]
        issue: (RepoName, u32),
    },
    /// Show an epic and its tasks
    Show { epic: EpicId },
    /// Print the plan as YAML, or with a file, replace it
    Plan {
        epic: EpicId,
        /// YAML or JSON, as this command prints it
        file: Option<PathBuf>,
    },
    /// Approve the revision that you have read
    Approve {
        epic: EpicId,
        #[arg(long)]
        revision: u32,
    },
    /// Return the plan to draft and end its claims
    Reject(Why),
    /// Ask the architect again
    Replan(Why),
    /// Give the epic up
    Close(Why),
    /// Add a task
    #[command(mut_arg("title", |title| title.required(true)))]
    Add(Fields),
    /// Retitle, retag or rewire a task
    Edit(Fields),
    /// Remove a task; its dependents inherit its dependencies
    Remove(Task),
    /// Finish a task as a person
    Done(Task),
    /// Take a task back from the agent that holds it
    Release(Task),
}

#[derive(clap::Args)]
pub struct Why {
    epic: EpicId,
    #[arg(long, default_value = "", hide_default_value = true)]
    reason: String,
}

#[derive(clap::Args)]
pub struct Task {
    epic: EpicId,
    task: TaskId,
    /// Refuse if the plan is no longer at this revision
    #[arg(long)]
    revision: Option<u32>,
}

#[derive(clap::Args)]
pub struct Fields {
    #[command(flatten)]
    task: Task,
    #[arg(long)]
    title: Option<String>,
    /// agent_suitable (a new task's default) or human_required
    #[arg(long)]
    execution: Option<Execution>,
    /// Ids, with commas between; without a value, none
    #[arg(long, value_name = "IDS", value_delimiter = ',', num_args = 0..=1)]
    depends_on: Option<Vec<TaskId>>,
    /// Globs for the only branches that its holder may write; without a value, any
    #[arg(long, value_name = "GLOB", num_args = 0..)]
    branches: Option<Vec<String>>,
    #[arg(long, value_parser = ["simple", "medium", "complex"])]
    tier: Option<String>,
}

fn issue(typed: &str) -> Result<(RepoName, u32), &'static str> {
    numbered(typed, "issues")
        .and_then(|(repo, number)| Some((repo?, number)))
        .ok_or("write OWNER/NAME#NUMBER")
}

pub fn run(command: Command, client: &Client) -> anyhow::Result<()> {
    let explained =
        |verb, why: Why| client.post(&["epics", &why.epic.to_string(), verb], json!({"reason": why.reason}));
    let on_task = |method, task: &Task, below: &[&str], body| {
        let epic = task.epic.to_string();
        let query = [("revision", task.revision.map(|revision| revision.to_string()))];
        client.call(method, client.url(&[&["epics", &epic, "tasks"], below].concat(), &query), body)
    };
    let epic = match command {
        Command::List { phase, repo } => return list(client, phase, repo),
        Command::Create { issue: (repo, issue) } => {
            client.post(&["epics"], json!({"repo": repo, "issue": issue}))
        }
        Command::Show { epic } => client.get(&["epics", &epic.to_string()]),
        Command::Plan { epic, file: None } => {
            return client.print_document(&client.get(&["epics", &epic.to_string(), "plan"])?);
        }
        Command::Plan { epic, file: Some(file) } => {
            let plan: serde_yaml::Value =
                from_yaml(&read_text(&file)?).with_context(|| file.display().to_string())?;
            let url = client.url(&["epics", &epic.to_string(), "plan"], &[]);
            client.call(Method::PUT, url, Some(serde_json::to_value(plan)?))
        }
        Command::Approve { epic, revision } => {
            client.post(&["epics", &epic.to_string(), "approve"], json!({"revision": revision}))
        }
        Command::Reject(why) => explained("reject", why),
        Command::Replan(why) => explained("replan", why),
        Command::Close(why) => explained("close", why),
        Command::Add(new) => {
            let body = json!({
                "id": new.task.task, "title": new.title, "execution": new.execution.unwrap_or(Execution::AgentSuitable),
                "depends_on": new.depends_on.unwrap_or_default(), "branches": new.branches, "tier": new.tier,
            });
            on_task(Method::POST, &new.task, &[], Some(body))
        }
        Command::Edit(Fields { task, title, execution, depends_on, branches, tier }) => {
            let body = json!({
                "title": title, "execution": execution, "depends_on": depends_on, "branches": branches, "tier": tier,
            });
            on_task(Method::PATCH, &task, &[task.task.as_str()], Some(body))
        }
        Command::Remove(task) => on_task(Method::DELETE, &task, &[task.task.as_str()], None),
        Command::Done(task) => on_task(Method::POST, &task, &[task.task.as_str(), "done"], None),
        Command::Release(task) => on_task(Method::POST, &task, &[task.task.as_str(), "release"], None),
    };
    client.print(&epic?, draw)
}

fn list(client: &Client, phase: Option<Phase>, repo: Option<RepoName>) -> anyhow::Result<()> {
    let query =
        [("phase", phase.map(|phase| phase.to_string())), ("repo", repo.map(|repo| repo.to_string()))];
    let columns = [
        ("EPIC", "/id"),
        ("REPO", "/repo"),
        ("ISSUE", "/issue"),
        ("PHASE", "/phase"),
        ("REVISION", "/revision"),
        ("TASKS", "/task_count"),
        ("DONE", "/done_count"),
        ("TITLE", "/title"),
    ];
    let epics = client.list(&client.url(&["epics"], &query), "epics")?;
    client.print(&epics.into(), |table, epics| table.rows(epics, &columns))
}

fn draw(table: &mut Table, epic: &Value) {
    table.field("Epic", &cell(epic, "/id"));
    table.field("Issue", &format!("{}#{}", cell(epic, "/repo"), cell(epic, "/issue")));
    let fields = [
        ("Title", "/source/title"),
        ("Author", "/source/author"),
        ("Outsider", "/source/outsider"),
        ("Asked by", "/requested/by"),
        ("Phase", "/phase"),
        ("Revision", "/revision"),
        ("Notice", "/notice"),
        ("Approved by", "/approved/by"),
        ("Rejected by", "/rejected/by"),
        ("Reason", "/rejected/reason"),
        ("Write once approved", "/gated_writers"),
        ("Write without a plan", "/ungated_writers"),
    ];
    table.fields(epic, &fields);
    let Some(tasks) = epic.get("tasks").filter(|tasks| tasks.get(0).is_some()) else { return };
    let columns = [
        ("TASK", "/id"),
        ("STATE", "/state"),
        ("EXECUTION", "/execution"),
        ("TIER", "/tier"),
        ("AFTER", "/depends_on"),
        ("BRANCHES", "/branches"),
        ("HOLDER", "/lease/agent"),
        ("TITLE", "/title"),
    ];
    table.gap();
    table.rows(tasks, &columns);
}
