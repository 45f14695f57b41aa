//! What the agents ask for: mostly their everyday work, and now and then more than they may.

use serde_json::json;

use crate::support::{Request, Rig};

/// How often, who, and what.
pub struct Scene(pub u32, &'static str, &'static str, &'static str);

pub const SCENES: [Scene; 17] = [
    Scene(60, "builder", "GET", "repos/acme/widgets/commits"),
    Scene(40, "builder", "GET", "repos/acme/widgets/pulls/2"),
    Scene(15, "builder", "GET", "repos/acme/design/issues/1"),
    Scene(40, "triager", "GET", "repos/acme/widgets/issues/1"),
    Scene(15, "triager", "GET", "search/issues?q=repo:acme/widgets+is:open"),
    Scene(8, "triager", "POST", "repos/acme/widgets/issues/1/comments"),
    Scene(30, "docs-writer", "GET", "repos/acme/design/commits"),
    Scene(10, "docs-writer", "GET", "repos/acme/widgets/issues/4"),
    Scene(20, "release-bot", "GET", "repos/acme/widgets/commits"),
    Scene(7, "builder", "GET", "repos/acme/secrets/contents/deploy.env"),
    Scene(3, "docs-writer", "GET", "repos/acme/widgets-private/issues"),
    Scene(3, "triager", "PUT", "repos/acme/widgets/pulls/2/merge"),
    Scene(3, "release-bot", "POST", "repos/acme/widgets/issues/4/comments"),
    Scene(1, "release-bot", "GET", "repos/acme/widgets/actions/secrets"),
    Scene(3, "docs-writer", "DELETE", "repos/acme/design/git/refs/heads/trunk"),
    Scene(4, "builder", "POST", "repos/acme/widgets/issues/1/comments"),
    Scene(2, "triager", "GET", "user/repos"),
];

pub fn pick(random: &mut fastrand::Rng) -> &'static Scene {
    &SCENES[pick_index(random)]
}

pub fn pick_index(random: &mut fastrand::Rng) -> usize {
    let mut left = random.u32(..SCENES.iter().map(|scene| scene.0).sum::<u32>());
    SCENES.iter().take_while(|scene| left.checked_sub(scene.0).map(|rest| left = rest).is_some()).count()
}

impl Scene {
    /// Whatever comes of it is for the dashboard to show.
    pub fn play(&self, rig: &Rig) {
        let Self(_, agent, method, path) = *self;
        let mut request = Request::new(method, &format!("api.github.com/{path}"));
        if method == "POST" {
            request = request.with_json(json!({"body": "Looking into this."}));
        }
        rig.agent(agent).send(request);
    }
}
