//! What makes the admin port safe for a browser. The page itself is tested in tests/browser.

#![cfg(test)]

mod github;
mod other_sites;
mod page;
mod sessions;
#[path = "../support/mod.rs"]
mod support;

use serde_json::{Value, json};

use self::support::{Reply, Request, Rig, Setup};

/// With a token for each role, named after it.
fn start(settings: Value) -> Rig {
    let setup = Setup::new(env!("CARGO_BIN_EXE_repogate"));
    for role in ["viewer", "reviewer"] {
        setup.write(role, token_of(role));
        setup.configure(json!({"admin": {"tokens": {role: {"secret": {"file": role}, "role": role}}}}));
    }
    setup.start(settings)
}

fn token_of(role: &str) -> String {
    format!("token-of-the-{role}-0123456789")
}

fn sign_in_request(rig: &Rig, token: &str) -> Request {
    rig.admin_request("POST", "/v1/session").with_header("authorization", &format!("Bearer {token}"))
}

/// What a signed-in page holds.
#[derive(Clone)]
struct Browser {
    cookie: String,
    key: String,
}

impl Browser {
    fn sign_in(rig: &Rig, token: &str) -> Self {
        let answer = rig.send_admin(sign_in_request(rig, token)).assert_ok();
        let cookie = answer.header("set-cookie").unwrap().split(';').next().unwrap().to_owned();
        Self { cookie, key: answer.json()["key"].as_str().unwrap().to_owned() }
    }

    fn request(&self, rig: &Rig, method: &str, path: &str) -> Request {
        let request = rig.admin_request(method, path);
        request.with_header("cookie", &self.cookie).with_header("x-repogate-session", &self.key)
    }

    fn call(&self, rig: &Rig, method: &str, path: &str) -> Reply {
        rig.send_admin(self.request(rig, method, path))
    }

    fn is_signed_in(&self, rig: &Rig) -> bool {
        let status = self.call(rig, "GET", "/v1/whoami").status;
        assert!(matches!(status, 200 | 401), "{status}");
        status == 200
    }
}
