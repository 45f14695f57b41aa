//! A quarantine cuts an agent's connections, but never the refusal that says so.

use serde_json::Value;

use crate::rig;

#[test]
fn the_refusal_arrives_whole_while_other_levers_move() {
    let rig = rig();
    rig.admin("POST", "/v1/agents/prs/quarantine", Value::Null).assert_ok();
    let agent = rig.agent("prs");
    std::thread::scope(|scope| {
        let operator = scope.spawn(|| {
            for lever in ["quarantine", "unquarantine"].repeat(20) {
                rig.admin("POST", &format!("/v1/agents/read/{lever}"), Value::Null).assert_ok();
            }
        });
        loop {
            agent.tunnel("api.github.com:443").unwrap_err().assert_denied("paused");
            if operator.is_finished() {
                break;
            }
        }
    });
}
