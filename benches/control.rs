//! What the control plane's calls cost with 10,000 epics against 100, and what the gate costs a write.
//!
//! The two sides of each ratio take turns within one run. Stores go in `TMPDIR`: on a RAM disk, the wait
//! for the disk, which is the same at any size, hides nothing. The proxy's CPU time is read from /proc.

#[path = "shared/cpu.rs"]
mod cpu;
#[path = "../tests/support/mod.rs"]
mod support;

use std::hint::black_box;
use std::io::Write;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cpu::{cpu_seconds, median};
use jiff::Timestamp;
use repogate::appliance::Appliance;
use repogate::config::Config;
use repogate::governor::{Control, TaskRef};
use repogate::plans::{Epic, EpicId, Issue, TaskSpec};
use serde_json::json;
use support::{Request, Setup, github};

const SIZES: [i64; 2] = [100, 10_000];
const TASKS_PER_EPIC: i64 = 10;
const REPOS: i64 = 20;
const HOLDERS: i64 = 50;
const PAGE: u16 = 50;
const CALLS: [&str; 4] = ["ready", "claim", "approve", "summary"];
const SAMPLES: i64 = 300;
const WRITE_ROUNDS: usize = 100;
const WRITES_PER_ROUND: usize = 100;

fn main() -> Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let [small, large] = SIZES.map(|epics| runtime.block_on(Filled::new(epics)));
    let sides = Arc::new([small?, large?]);
    runtime.block_on(runtime.spawn(compare_calls(sides.clone())))??;
    let [_, large] = Arc::into_inner(sides).context("the stores are still in use")?;
    large.control.appliance.audit.close();
    drop(large.control);
    compare_writes(large.setup)
}

struct Filled {
    epics: i64,
    setup: Setup,
    control: Arc<Control>,
}

impl Filled {
    /// One epic in ten awaits review, and one in twenty has a task that is held.
    async fn new(epics: i64) -> Result<Self> {
        let setup = Setup::new(env!("CARGO_BIN_EXE_repogate"));
        setup.write("token", github::TOKEN);
        let agent = |is_gated| json!({"mode": "prs", "repos": ["acme/*"], "require_plan": is_gated});
        setup.configure(json!({
            "github": {"token": {"env": null, "file": "token"}},
            "agents": {"gated": agent(true), "plain": agent(false)},
        }));
        let appliance = Appliance::open(Config::load(&setup.path("repogate.yaml"))?)?;
        let control = Control::open(Arc::new(appliance), Arc::new(Timestamp::now)).await?;
        let mut step = control.begin("benchmark").await?;
        for id in 1..=epics {
            let repo = match id % REPOS {
                1 => "acme/widgets".to_owned(),
                other => format!("acme/service-{other}"),
            };
            let source =
                Issue { title: format!("Epic {id}"), body: "Some words. ".repeat(100), ..Issue::default() };
            let act = step.act();
            let mut epic =
                Epic::new(id, repo.parse().map_err(anyhow::Error::msg)?, id.try_into()?, source, act);
            epic.write_plan(plan()?, act)?;
            if id % 10 != 0 {
                epic.approve(epic.revision, act)?;
            }
            if id % 20 == 3 {
                epic.claim(&task(id, "t1")?.task, &format!("holder-{}", id / 20 % HOLDERS), act)?;
            }
            step.save(None, epic).await?;
        }
        step.commit().await?;
        Ok(Self { epics, setup, control })
    }

    /// Seconds for each of [`CALLS`]. It leaves the store as it found it.
    async fn sample(&self, round: i64) -> Result<[f64; 4]> {
        let (control, config) = (&self.control, self.control.appliance.config());
        let agent = config.policy.agents.get("gated").context("no agent")?;
        let draft = (round * 7919 % (self.epics / 10) + 1) * 10;
        let name = task(draft, "t0")?;

        let (ready, offers) = timed(control.ready(agent, (0, 0), PAGE)).await;
        ensure!(offers?.len() == usize::from(PAGE), "the page is not full");
        let (approve, approved) =
            timed(control.change(draft, "benchmark", |epic, act| epic.approve(2, act))).await;
        let (claim, claimed) = timed(control.claim(agent, &name)).await;
        approved.and(claimed)?;
        let (summary, ()) = timed(async { (0..1000).for_each(|_| drop(black_box(control.summary()))) }).await;
        control.change(draft, "benchmark", |epic, act| epic.reject("", act)).await?;
        Ok([ready, claim, approve, summary / 1000.0])
    }
}

/// Two chains of five. Every epic uses the same ids, which is the costly case for naming tasks.
fn plan() -> Result<Vec<TaskSpec>> {
    let spec = |n: i64| {
        let after: Vec<_> = (n >= 2).then(|| format!("t{}", n - 2)).into_iter().collect();
        json!({"id": format!("t{n}"), "title": format!("Step {n}"), "execution": "agent_suitable", "depends_on": after, "tier": "medium"})
    };
    Ok(serde_json::from_value((0..TASKS_PER_EPIC).map(spec).collect())?)
}

fn task(epic: EpicId, id: &str) -> Result<TaskRef> {
    format!("{epic}~{id}").parse().map_err(anyhow::Error::msg)
}

async fn timed<T>(work: impl Future<Output = T>) -> (f64, T) {
    let start = Instant::now();
    let outcome = work.await;
    (start.elapsed().as_secs_f64(), outcome)
}

async fn compare_calls(sides: Arc<[Filled; 2]>) -> Result<()> {
    let mut samples = [Vec::new(), Vec::new()];
    for round in 0..SAMPLES {
        for (side, samples) in sides.iter().zip(&mut samples) {
            samples.push(side.sample(round).await?);
        }
    }
    writeln!(std::io::stdout(), "median µs        100 epics  10,000 epics  ratio")?;
    for (index, call) in CALLS.into_iter().enumerate() {
        report(
            call,
            samples.each_ref().map(|side| median(side.iter().filter_map(|all| all.get(index).copied()))),
        )?;
    }
    Ok(())
}

/// Through the real binary, on the large store.
fn compare_writes(setup: Setup) -> Result<()> {
    let rig = setup.start(json!({}));
    rig.agent("gated").send(Request::new("POST", "repogate.internal/v1/tasks/1~t0/claim")).assert_ok();
    let connect =
        |name| rig.agent(name).connect("api.github.com").ok().context("the proxy refused a connection");
    let mut sides = [(connect("plain")?, Vec::new()), (connect("gated")?, Vec::new())];
    let write = Request::new("POST", "api.github.com/repos/acme/widgets/issues/1/reactions");
    let write = write.with_json(json!({"content": "eyes"}));
    for round in 0..WRITE_ROUNDS {
        let mut order = sides.each_mut();
        order.rotate_left(round % 2);
        for (connection, samples) in order {
            let before = cpu_seconds(rig.process.id())?;
            for _ in 0..WRITES_PER_ROUND {
                connection.send(write.clone())?.assert_ok();
            }
            samples.push((cpu_seconds(rig.process.id())? - before) / WRITES_PER_ROUND as f64);
            rig.github.take_requests();
        }
    }
    writeln!(std::io::stdout(), "\nproxy CPU, µs      ungated         gated  ratio")?;
    report("write", sides.map(|(_, samples)| median(samples.into_iter())))
}

fn report(name: &str, [first, second]: [f64; 2]) -> Result<()> {
    let (first, second) = (first * 1e6, second * 1e6);
    Ok(writeln!(std::io::stdout(), "{name:<12}{first:>14.2}{second:>14.2}{:>7.2}", second / first)?)
}
