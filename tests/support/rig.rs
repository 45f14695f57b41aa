//! The binary, its configuration and the fake GitHub, wired together in a temporary folder.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Map, Value, json};
use tempfile::TempDir;

use super::github::{HOSTS, TOKEN};
use super::tls::UPSTREAM_CA;
use super::{Agent, Connection, FakeGitHub, Process, Reply, Request, Sandbox, Signal, eventually};

pub const MODES: [&str; 5] = ["read", "issues", "prs", "merge", "maintain"];

/// The proxy password of an agent whose settings name none.
pub fn secret_of(agent: &str) -> String {
    format!("password-of-{agent}-0123456789")
}

/// Everything but the process: for tests that prepare GitHub or files before the start.
pub struct Setup {
    pub github: FakeGitHub,
    binary: PathBuf,
    folder: TempDir,
    settings: parking_lot::Mutex<Value>,
}

impl Setup {
    /// Each mode has an agent of the same name, confined to acme/widgets.
    pub fn new(binary: impl AsRef<Path>) -> Self {
        let github = FakeGitHub::start();
        let routes: Map<_, _> =
            HOSTS.iter().map(|host| (format!("{host}:443"), json!(github.address()))).collect();
        let agents: Map<_, _> = MODES
            .iter()
            .map(|mode| (mode.to_string(), json!({"mode": mode, "repos": ["acme/widgets"]})))
            .collect();
        let settings = json!({
            "listen": "127.0.0.1:0",
            "admin": {"listen": "127.0.0.1:0"},
            "github": {"token": {"env": "GITHUB_TOKEN"}},
            "upstream": {"ca_file": "upstream-ca.pem", "connect_to": routes},
            "agents": agents,
        });
        let (binary, folder) = (binary.as_ref().into(), TempDir::new().unwrap());
        let setup = Self { github, binary, folder, settings: settings.into() };
        setup.write("upstream-ca.pem", UPSTREAM_CA.pem());
        setup.configure(json!({}));
        setup
    }

    /// Rewrites repogate.yaml. `changes` is a JSON merge patch: maps are merged, and null removes.
    pub fn configure(&self, changes: Value) {
        let mut settings = self.settings.lock();
        merge(&mut settings, changes);
        for (name, agent) in settings["agents"].as_object_mut().unwrap() {
            if agent["secret"].is_null() {
                agent["secret"] = json!({"file": format!("{name}.secret")});
                self.write(&format!("{name}.secret"), secret_of(name));
            }
        }
        self.write("repogate.yaml", serde_yaml::to_string(&*settings).unwrap());
    }

    /// Relative to the configuration file. The state folder is `state`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    /// The binary, in this folder, with nothing but `PATH` and the GitHub token in its environment.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(arguments).current_dir(&self.folder).env_clear().env("GITHUB_TOKEN", TOKEN);
        command.env("PATH", std::env::var_os("PATH").unwrap());
        // The system's roots are of no use on loopback, and loading them is slow.
        command.env("SSL_CERT_FILE", self.path("upstream-ca.pem"));
        command
    }

    /// Gives what the program printed if it refuses to start.
    pub fn serve(&self) -> Result<Process, String> {
        Process::start(self.command(&["serve", "--config", "repogate.yaml"]))
    }

    pub fn start(self, changes: Value) -> Rig {
        self.configure(changes);
        let process = self.serve().unwrap_or_else(|printed| panic!("repogate did not start:\n{printed}"));
        Rig { process, setup: self }
    }
}

pub struct Rig {
    pub process: Process,
    setup: Setup,
}

impl Rig {
    /// See [`Setup::new`] and [`Setup::configure`].
    pub fn start(binary: impl AsRef<Path>, changes: Value) -> Self {
        Setup::new(binary).start(changes)
    }

    pub fn agent(&self, name: &str) -> Agent {
        Agent::new(self.process.proxy, name, &secret_of(name), self.read("state/ca.pem"))
    }

    /// An empty folder in which real git runs as this agent.
    pub fn sandbox(&self, name: &str) -> Sandbox {
        Sandbox::new(&self.agent(name))
    }

    /// Calls the admin API with its token. A null body is none.
    pub fn admin(&self, method: &str, path: &str, body: Value) -> Reply {
        let bearer = format!("Bearer {}", self.read("state/admin.token").trim());
        let request = self.admin_request(method, path).with_header("authorization", &bearer);
        self.send_admin(if body.is_null() { request } else { request.with_json(body) })
    }

    pub fn admin_request(&self, method: &str, path: &str) -> Request {
        Request::new(method, &format!("{}{path}", self.process.admin))
    }

    pub fn send_admin(&self, request: Request) -> Reply {
        Connection::direct(self.process.admin).unwrap().send(request).unwrap()
    }

    /// Changes the file and sends SIGHUP. The caller waits for the effect.
    pub fn reload(&self, changes: Value) {
        self.configure(changes);
        self.process.signal(Signal::HUP);
    }

    /// Kills the process if it still runs, and starts another on the same state. Ports change.
    pub fn restart(&mut self) {
        self.process.kill();
        self.process = self.serve().unwrap_or_else(|printed| panic!("repogate did not restart:\n{printed}"));
    }

    /// The whole lines of the audit log that are on disk.
    pub fn audit(&self) -> Vec<Value> {
        let entries = std::fs::read_dir(self.path("state/audit")).into_iter().flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        files.retain(|file| file.extension().is_some_and(|extension| extension == "jsonl"));
        files.sort();
        let text: String = files.iter().map(|file| std::fs::read_to_string(file).unwrap()).collect();
        let lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        lines.map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"))).collect()
    }

    /// Waits for the first line that fits: the log is written in the background.
    #[track_caller]
    pub fn audit_line(&self, fits: impl Fn(&Value) -> bool) -> Value {
        eventually("a line in the audit log", || self.audit().into_iter().find(&fits))
    }
}

impl Deref for Rig {
    type Target = Setup;
    fn deref(&self) -> &Setup {
        &self.setup
    }
}

fn merge(settings: &mut Value, changes: Value) {
    let Value::Object(changes) = changes else { return *settings = changes };
    if !settings.is_object() {
        *settings = json!({});
    }
    for (key, change) in changes {
        if change.is_null() {
            settings.as_object_mut().unwrap().shift_remove(&key);
        } else {
            merge(&mut settings[key], change);
        }
    }
}
