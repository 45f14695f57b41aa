//! Several real processes on a database of their own, in front of one fake GitHub.

use std::net::SocketAddr;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::{Mutex, MutexGuard};
use reqwest::Url;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection as _, PgConnection};

use crate::support::{
    Agent, Connection, Process, Ran, Reply, Request, Setup, WIDGETS, eventually, run, secret_of,
};
use crate::{BINARY, approve, gated};

const TOKEN: &str = "token-of-the-fleets-operator";

/// One test at a time has the server, since some crash it.
pub struct Database {
    pub url: Url,
    _turn: MutexGuard<'static, ()>,
}

impl Database {
    pub fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock();
        let mut url: Url = variable("REPOGATE_TEST_POSTGRES").parse().unwrap();
        let (server, name) = (url.to_string(), format!("repogate_fleet_{}", fastrand::u64(..)));
        url.set_path(&name);
        run(async move {
            let mut connection = PgConnection::connect(&server).await.unwrap();
            sqlx::query(AssertSqlSafe(format!("CREATE DATABASE {name}")))
                .execute(&mut connection)
                .await
                .unwrap();
        });
        Self { url, _turn: turn }
    }

    /// Stops the server with no chance to tidy up, and starts it again.
    pub fn crash(&self) {
        Ran::of(Command::new("bash").args(["-c", &variable("REPOGATE_TEST_POSTGRES_CRASH")])).assert_ok();
    }
}

fn variable(name: &str) -> String {
    std::env::var(name)
        .unwrap_or_else(|_| panic!("{name} is not set; run these tests with `.ci/run postgres`"))
}

pub struct Fleet {
    pub processes: Vec<Process>,
    pub setup: Setup,
    pub database: Database,
}

/// Where a replica is.
#[derive(Clone)]
pub struct Replica {
    proxy: SocketAddr,
    admin: SocketAddr,
    ca_pem: String,
    /// From the load balancer: its ports may since have gone to another program.
    pub is_withdrawn: Arc<AtomicBool>,
}

impl Fleet {
    /// With no replica yet. The agent `worker` needs a plan, and `read` is the architect.
    pub fn new(changes: Value) -> Self {
        let (database, setup) = (Database::new(), Setup::new(BINARY));
        setup.write("token", TOKEN);
        setup.configure(json!({
            "admin": {"tokens": {"operator": {"secret": {"file": "token"}, "role": "admin"}}},
            "agents": {"worker": gated()},
            "planning": {"architect": "read"},
        }));
        setup.configure(changes);
        Self { processes: Vec::new(), setup, database }
    }

    pub fn start<const N: usize>(changes: Value) -> (Self, [Replica; N]) {
        let mut fleet = Self::new(changes);
        let replicas = [(); N].map(|()| fleet.add(&fleet.database.url.clone()));
        settle(&replicas);
        (fleet, replicas)
    }

    pub fn add(&mut self, database: &Url) -> Replica {
        let number = self.processes.len();
        self.setup.write(&format!("database-{number}"), database.as_str());
        let store = json!({"url": {"file": format!("database-{number}")}});
        self.setup.configure(json!({"state_dir": format!("state-{number}"), "store": store}));
        self.setup.write(&format!("{number}.yaml"), self.setup.read("repogate.yaml"));
        let (process, replica) = self.serve(number);
        self.processes.push(process);
        replica
    }

    /// After `kill -9`, if it still runs.
    pub fn restart(&mut self, number: usize) -> Replica {
        self.processes[number].kill();
        let (process, replica) = self.serve(number);
        self.processes[number] = process;
        replica
    }

    fn serve(&self, number: usize) -> (Process, Replica) {
        let process =
            Process::start(self.setup.command(&["serve", "--config", &format!("{number}.yaml")])).unwrap();
        let ca_pem = self.setup.read(&format!("state-{number}/ca.pem"));
        let replica =
            Replica { proxy: process.proxy, admin: process.admin, ca_pem, is_withdrawn: Arc::default() };
        (process, replica)
    }

    pub fn approved(&self, replica: &Replica, tasks: &[&str]) -> String {
        let issue = self.setup.github.open_issue(WIDGETS, "Speed up search", "", &[]);
        approve(|method, path, body| replica.admin(method, path, body), issue, tasks)
    }
}

/// Waits until each knows of all, and of no other, and one leads. Gives that one's place.
pub fn settle(replicas: &[Replica]) -> usize {
    eventually("the replicas to agree on a leader", || {
        let counted = replicas.iter().all(|it| it.metric("repogate_replicas") == replicas.len());
        let leaders = || replicas.iter().map(|it| it.metric("repogate_governor_leads")).collect::<Vec<_>>();
        // They are asked one after another, and the lead may pass between two of them.
        let leaders = Some(leaders()).filter(|first| *first == leaders())?;
        assert!(leaders.iter().sum::<usize>() <= 1, "several lead: {leaders:?}");
        leaders.iter().position(|leads| counted && *leads == 1)
    })
}

/// Waits until all enforce the same version. A change waits for that too, but only for half a second.
pub fn in_step(replicas: &[Replica]) {
    eventually("the replicas to enforce one version", || {
        let version = |it: &Replica| it.get("/v1/replicas")["replicas"][0]["version"].take();
        let versions: Vec<_> = replicas.iter().map(version).collect();
        versions.iter().all(|version| *version == versions[0]).then_some(())
    });
}

impl Replica {
    pub fn agent(&self, name: &str) -> Agent {
        self.login(name, &secret_of(name))
    }

    pub fn login(&self, name: &str, secret: &str) -> Agent {
        Agent::new(self.proxy, name, secret, self.ca_pem.clone())
    }

    pub fn admin(&self, method: &str, path: &str, body: Value) -> Reply {
        let request = Request::new(method, &format!("{}{path}", self.admin));
        let request = request.with_header("authorization", &format!("Bearer {TOKEN}"));
        let request = if body.is_null() { request } else { request.with_json(body) };
        Connection::direct(self.admin).unwrap().send(request).unwrap()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.admin("GET", path, Value::Null).assert_ok().json()
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        self.admin("POST", path, body).assert_ok().json()
    }

    /// The items under `key`, from every page. `path` has a query.
    pub fn all(&self, path: &str, key: &str) -> Vec<Value> {
        let (mut items, mut page) = (Vec::new(), self.get(path));
        loop {
            items.append(page[key].as_array_mut().unwrap());
            let Some(next) = page["next"].as_str() else { return items };
            page = self.get(&format!("{path}&cursor={next}"));
        }
    }

    pub fn metric(&self, name: &str) -> usize {
        let text = self.admin("GET", "/metrics", Value::Null).text();
        text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok()).expect(name)
    }
}
