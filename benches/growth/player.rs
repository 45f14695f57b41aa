//! Plays the script against one appliance, and takes each step's CPU time.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use axum::body::Body;
use http_body_util::BodyExt;
use repogate::governor::web::signature;
use serde_json::Value;

use crate::cpu::{cpu_seconds, median};
use crate::scene::{self, Input, WEBHOOK_SECRET};
use crate::script::Step;
use crate::support::{Connection, Request, Rig, run};

pub struct Player {
    rig: Rig,
    variables: BTreeMap<&'static str, String>,
    fresh: u32,
}

impl Player {
    pub fn new(rig: Rig, denial: &str, grown: Option<Input>) -> Self {
        let (plan, github) = (scene::plan(grown).to_string(), rig.github.address().to_string());
        let fixed = [("$agent", "worker"), ("$first", "t0"), ("$second", "t1"), ("$extra", "extra")];
        let found = [("$denial", denial), ("$plan", &plan), ("$github", &github)];
        let variables =
            fixed.into_iter().chain(found).map(|(name, value)| (name, value.to_owned())).collect();
        Self { rig, variables, fresh: 100_000 }
    }

    /// Milliseconds for each step.
    pub fn medians(mut self, steps: &[Step], rounds: u16) -> Result<Vec<f64>> {
        let mut samples = vec![Vec::new(); steps.len()];
        for round in 0..rounds {
            self.variables.insert("$backup", format!("backup-{round}"));
            for (step, samples) in steps.iter().zip(&mut samples) {
                samples.push(1000.0 * self.timed(step.line).context(step.line)?);
            }
        }
        Ok(samples.into_iter().map(|samples| median(samples.into_iter())).collect())
    }

    /// The seconds of the appliance, with what it does afterwards, and of the command if there is one.
    fn timed(&mut self, line: &str) -> Result<f64> {
        self.fresh += 1;
        let line = line.replace("$fresh", &self.fresh.to_string());
        let line = self.variables.iter().fold(line, |line, (name, value)| line.replace(name, value));
        let before = self.cpu_at_rest()?;
        let (answer, own) = match line.split(' ').collect::<Vec<_>>().as_slice() {
            ["restart"] => {
                self.rig.restart();
                return self.cpu_at_rest();
            }
            ["repogate", arguments @ ..] => self.command(arguments, 0)?,
            ["!", "repogate", arguments @ ..] => self.command(arguments, 1)?,
            ["as", agent, method, url, body @ ..] => {
                let reply = self.rig.agent(agent).send(Request::new(method, url).with_body(body.join(" ")));
                (reply.assert_ok().body.into(), 0.0)
            }
            [method, path, body @ ..] => (self.call(method, path, body.join(" "))?, 0.0),
            _ => bail!("that is no step"),
        };
        let spent = self.cpu_at_rest()? - before + own;
        if !line.starts_with("GET") {
            self.note(&serde_json::from_slice(&answer).unwrap_or_default());
        }
        Ok(spent)
    }

    fn cpu_at_rest(&self) -> Result<f64> {
        let mut last = 0.0;
        loop {
            let now = cpu_seconds(self.rig.process.id())?;
            if std::mem::replace(&mut last, now) == now {
                return Ok(now);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// Of a stream, the first event.
    fn call(&self, method: &str, path: &str, body: String) -> Result<Vec<u8>> {
        let bearer = format!("Bearer {}", self.rig.read("state/admin.token").trim());
        let request = self.rig.admin_request(method, path).with_header("authorization", &bearer);
        let request =
            request.with_header("x-hub-signature-256", &signature(&WEBHOOK_SECRET.into(), body.as_bytes()));
        let mut connection = Connection::direct(self.rig.process.admin)?;
        if !path.contains("/stream") {
            return Ok(connection.send(request.with_body(body))?.assert_ok().body.into());
        }
        let mut stream = connection.stream(request, Body::empty())?;
        ensure!(stream.status().is_success(), "{}", stream.status());
        run(async move { stream.frame().await }).context("the stream is empty")??;
        Ok(Vec::new())
    }

    /// bash gives the time of all of the command's threads and children, which /proc has only in ticks.
    fn command(&self, arguments: &[&str], exit_code: i32) -> Result<(Vec<u8>, f64)> {
        let (plain, mut timed) = (self.rig.command(arguments), Command::new("bash"));
        timed
            .args(["-c", "TIMEFORMAT='%3U %3S'; time \"$@\"", "bash"])
            .arg(plain.get_program())
            .args(arguments);
        timed.env_clear().envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let output = timed.current_dir(self.rig.path("")).output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.code() == Some(exit_code), "{}: {said}", output.status);
        let times = said.lines().last().unwrap_or_default().split(' ').map(str::parse::<f64>);
        Ok((output.stdout, times.sum::<Result<_, _>>()?))
    }

    /// Later steps name what this answer has made.
    fn note(&mut self, answer: &Value) {
        if answer["phase"].is_string() && answer["id"].is_number() {
            self.variables
                .extend([("$epic", answer["id"].to_string()), ("$revision", answer["revision"].to_string())]);
        }
        let id = answer["id"].as_str().unwrap_or_default();
        for name in ["$grant", "$credential"] {
            if id.starts_with(name.trim_start_matches('$')) {
                self.variables.insert(name, id.to_owned());
            }
        }
    }
}
