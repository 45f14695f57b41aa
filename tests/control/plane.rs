//! The control plane in this process. Time moves, and the governor acts, only when a test says so.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use axum::Router;
use http_body_util::BodyExt;
use jiff::Timestamp;
use repogate::admin::{admin_router, agent_router};
use repogate::appliance::Appliance;
use repogate::config::Config;
use repogate::governor::{Control, Governor};
use repogate::policy::{Access, Action, Reason, decide};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use sqlx::Connection;
use tower::ServiceExt;

use crate::support::{Reply, Request, Server, Setup, WIDGETS, github, run};
use crate::{BINARY, each, gated, plan};

pub const MINUTE: i64 = 60;
pub const HOUR: i64 = 60 * MINUTE;

pub struct Plane {
    setup: Arc<Setup>,
    elapsed: Arc<AtomicI64>,
    pub control: Arc<Control>,
    governor: Arc<Governor>,
    admin: Router,
    agents: Router,
}

impl Plane {
    /// Agents `worker` and `rival` need a plan; `architect` only reads, and plans if the settings say so.
    pub fn start(changes: &[Value]) -> Self {
        let setup = Setup::new(BINARY);
        setup.write("token", github::TOKEN);
        let agents = json!({"worker": gated(), "rival": gated(), "architect": {"repos": ["acme/widgets"]}});
        setup.configure(json!({"github": {"token": {"env": null, "file": "token"}}, "agents": agents}));
        if let Ok(server) = std::env::var("REPOGATE_TEST_POSTGRES") {
            setup.write("database", run(new_database(server)));
            setup.configure(json!({"store": {"url": {"file": "database"}}}));
        }
        changes.iter().for_each(|change| setup.configure(change.clone()));
        Self::open(Arc::new(setup), Arc::default())
    }

    /// Another process on the same store and clock.
    pub fn replica(&self) -> Self {
        std::fs::create_dir(self.path("second")).unwrap();
        std::os::unix::fs::symlink(self.path("state/store.sqlite"), self.path("second/store.sqlite"))
            .unwrap();
        self.configure(json!({"state_dir": "second"}));
        Self::open(self.setup.clone(), self.elapsed.clone())
    }

    fn open(setup: Arc<Setup>, elapsed: Arc<AtomicI64>) -> Self {
        let (config, seconds) = (Config::load(&setup.path("repogate.yaml")).unwrap(), elapsed.clone());
        let clock = move || Timestamp::from_second(1_800_000_000 + seconds.load(Ordering::SeqCst)).unwrap();
        let control =
            run(async { Control::open(Arc::new(Appliance::open(config)?), Arc::new(clock)).await }).unwrap();
        let governor = Arc::new(Governor::new(control.clone()).unwrap());
        let (admin, agents) = (admin_router(control.clone()).unwrap(), agent_router(control.clone()));
        Self { setup, elapsed, control, governor, admin, agents }
    }

    /// Moves the clock, unseen by the governor.
    pub fn skip(&self, seconds: i64) {
        self.elapsed.fetch_add(seconds, Ordering::SeqCst);
    }

    /// Moves the clock, and lets the governor do what is then due.
    pub fn tick(&self, seconds: i64) {
        self.skip(seconds);
        let governor = self.governor.clone();
        run(async move {
            governor.tick().await;
            governor.errands().await;
        });
    }

    pub fn send(&self, request: Request) -> Reply {
        call(self.admin.clone(), http_request(request))
    }

    pub fn admin(&self, method: &str, path: &str, body: Value) -> Reply {
        let bearer = format!("Bearer {}", self.control.appliance.admin_token().expose_secret());
        self.send(request(method, path, body).with_header("authorization", &bearer))
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.admin("GET", path, Value::Null).assert_ok().json()
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        self.admin("POST", path, body).assert_ok().json()
    }

    pub fn agent(&self, name: &str, method: &str, path: &str, body: Value) -> Reply {
        let mut request = http_request(request(method, path, body));
        request.extensions_mut().insert(self.control.appliance.config().policy.agents[name].clone());
        call(self.agents.clone(), request)
    }

    /// `what` is such as "a/claim".
    pub fn task(&self, agent: &str, what: &str) -> Reply {
        self.agent(agent, "POST", &format!("/v1/tasks/{what}"), Value::Null)
    }

    pub fn ready(&self, agent: &str) -> String {
        each(&self.agent(agent, "GET", "/v1/ready", Value::Null).assert_ok().json()["tasks"], "id")
    }

    pub fn kicks(&self) -> Vec<Value> {
        let answer = self.agent("architect", "GET", "/v1/kicks?wait=0", Value::Null).assert_ok().json();
        answer["kicks"].as_array().unwrap().clone()
    }

    /// Gives the path of the epic for a new issue.
    pub fn queued(&self) -> String {
        let issue =
            self.github.open_issue(WIDGETS, "Speed up search", "- [ ] Add an index\n- [ ] Use it", &[]);
        format!("/v1/epics/{}", self.post("/v1/epics", json!({"repo": "acme/widgets", "issue": issue}))["id"])
    }

    pub fn approved(&self, tasks: &str) -> String {
        let epic = self.queued();
        self.admin("PUT", &format!("{epic}/plan"), plan(tasks)).assert_ok();
        self.approve(&epic);
        epic
    }

    pub fn approve(&self, epic: &str) {
        self.post(&format!("{epic}/approve"), json!({"revision": self.get(epic)["revision"]}));
    }

    /// What the proxy would make of a write now, as it would: with the lease renewed.
    pub fn write(&self, agent: &str) -> Result<(), Reason> {
        let (appliance, now) = (&self.control.appliance, self.control.now());
        let (policy, access) =
            (&appliance.config().policy, Access::new("acme/widgets".parse().unwrap(), Action::PrWrite));
        let permit = decide(
            policy,
            &policy.agents[agent],
            &[access],
            &appliance.gate.load(),
            &appliance.levers(),
            now,
        );
        permit.map_err(|denial| denial.reason)?.claim().inspect(|claim| claim.touch(now));
        Ok(())
    }

    pub fn metric(&self, name: &str) -> i64 {
        let text = self.send(request("GET", "/metrics", Value::Null)).text();
        text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok()).expect(name)
    }

    /// Active, review, queued and the paused marker.
    pub fn summary(&self) -> Value {
        let summary = self.get("/v1/planning");
        json!([summary["active"], summary["review"], summary["queued"], summary["paused"]])
    }
}

impl Deref for Plane {
    type Target = Setup;
    fn deref(&self) -> &Setup {
        &self.setup
    }
}

pub fn with_architect() -> Value {
    json!({"planning": {"architect": "architect"}})
}

/// A receiver of notifications, which refuses as many as `refusals` says.
pub struct Inbox {
    pub received: Arc<parking_lot::Mutex<Vec<Request>>>,
    pub refusals: Arc<AtomicI64>,
    _server: Server,
}

impl Inbox {
    pub const SECRET: &str = "notification-secret-0123456789";

    pub fn on(plane: &Plane) -> Self {
        let (received, refusals) =
            (Arc::<parking_lot::Mutex<Vec<_>>>::default(), Arc::<AtomicI64>::default());
        let shared = (received.clone(), refusals.clone());
        let server = Server::start(None, move |request| {
            let (received, refusals) = shared.clone();
            async move {
                let request = Request::read(request).await.unwrap();
                if refusals.fetch_sub(1, Ordering::SeqCst) > 0 {
                    return Reply::new(503, "").into_response();
                }
                received.lock().push(request);
                Reply::new(204, "").into_response()
            }
        });
        plane.write_file("hook", &format!("http://{}/hook", server.address));
        plane.write_file("hook.secret", Self::SECRET);
        plane.reload(
            json!({"planning": {"notify": {"url": {"file": "hook"}, "secret": {"file": "hook.secret"}}}}),
        );
        Self { received, refusals, _server: server }
    }

    pub fn count(&self, kind: &str) -> usize {
        self.received.lock().iter().filter(|request| request.json()["kind"] == kind).count()
    }
}

impl Plane {
    pub fn write_file(&self, name: &str, content: &str) {
        self.setup.write(name, content);
    }

    #[track_caller]
    pub fn reload(&self, changes: Value) {
        self.configure(changes);
        self.post("/v1/reload", Value::Null);
    }
}

pub fn request(method: &str, path: &str, body: Value) -> Request {
    let request = Request::new(method, &format!("localhost{path}"));
    if body.is_null() { request } else { request.with_json(body) }
}

fn http_request(request: Request) -> axum::extract::Request {
    let builder = http::Request::builder().method(request.method.as_str()).uri(request.target);
    let mut built = builder.body(request.body.into()).unwrap();
    *built.headers_mut() = request.headers;
    built
}

fn call(router: Router, request: axum::extract::Request) -> Reply {
    run(async move {
        let (head, body) = router.oneshot(request).await.unwrap().into_parts();
        Reply {
            status: head.status.as_u16(),
            headers: head.headers,
            body: body.collect().await.unwrap().to_bytes(),
        }
    })
}

async fn new_database(server: String) -> String {
    let name = format!("repogate_test_{}", fastrand::u64(..));
    let mut connection = sqlx::PgConnection::connect(&server).await.unwrap();
    sqlx::query(sqlx::AssertSqlSafe(format!("CREATE DATABASE {name}")))
        .execute(&mut connection)
        .await
        .unwrap();
    let mut url: reqwest::Url = server.parse().unwrap();
    url.set_path(&name);
    url.into()
}
