//! `repogate epic`, `agent`, `status` and the rest, against the real binary.

use serde_json::{Value, json};

use crate::support::{Ran, Rig, WIDGETS, eventually};
use crate::{BINARY, each};

fn run(rig: &Rig, arguments: &str) -> Ran {
    Ran::of(&mut rig.command(&arguments.split(' ').collect::<Vec<_>>()))
}

fn json(rig: &Rig, arguments: &str) -> Value {
    serde_json::from_str(&run(rig, &format!("{arguments} --json")).assert_ok().output).unwrap()
}

#[test]
fn a_plan_is_reviewed_from_the_command_line() {
    let rig = Rig::start(BINARY, json!({}));
    rig.github.open_issue(WIDGETS, "Search\x1b[2J\tfaster", "- [ ] Add an index\n- [ ] Use it", &[]);
    run(&rig, "agent pause builtin").assert_ok();
    let created = run(&rig, "epic create https://github.com/acme/widgets/issues/6").assert_ok().output;
    assert!(
        created.contains("Architect is paused") && created.contains(r"Search\u{1b}[2J\tfaster"),
        "{created}"
    );
    assert!(run(&rig, "status").output.contains("Architect is paused"));
    run(&rig, "agent resume builtin").assert_ok();
    eventually("a draft", || json(&rig, "epic list --phase review --repo ACME/widgets").get(0).cloned());

    run(&rig, "epic add 1 t3 --title Announce --execution human_required --depends-on t1,t2").assert_ok();
    run(&rig, "epic edit 1 t2 --branches agent/use-* --depends-on").assert_ok();
    let tasks = json(&rig, "epic remove 1 t1")["tasks"].take();
    assert_eq!(
        [each(&tasks, "depends_on"), each(&tasks, "branches")],
        [r#"[] ["t2"]"#, r#"["agent/use-*"] []"#]
    );

    let yaml = run(&rig, "epic plan 1").assert_ok().output;
    rig.write(
        "plan.yaml",
        format!("\u{feff}{}", yaml.replace("Use it", "Use the index").replace('\n', "\r\n")),
    );
    assert_eq!(json(&rig, "epic plan 1 plan.yaml")["tasks"][0]["title"], "Use the index");
    run(&rig, "epic plan 1 plan.yaml").assert_fails_saying(&["at revision 6, not 5"]);
    run(&rig, "epic approve 1 --revision 5").assert_fails_saying(&["read it again"]);
    run(&rig, "epic approve 1 --revision 6").assert_ok();
    run(&rig, "epic done 1 t2").assert_ok();
    assert_eq!(json(&rig, "epic reject 1 --reason later")["rejected"]["reason"], "later");
    assert_eq!(json(&rig, "epic close 1")["status"], "closed");
    assert!(run(&rig, "events --epic 1").assert_ok().output.contains("plan.rejected"));
    assert_eq!(json(&rig, "reload")["version"], json(&rig, "config")["version"]);
    assert_eq!(each(&json(&rig, "agent list"), "name"), "builtin issues maintain merge prs read");
}

#[test]
fn json_and_yaml_hold_nothing_that_a_terminal_acts_on() {
    let (rig, title) = (Rig::start(BINARY, json!({})), "Up\u{9b}2J\u{202e}down");
    run(&rig, "epic create acme/widgets#1").assert_ok();
    run(&rig, &format!("epic add 1 odd --title {title}")).assert_ok();
    for command in ["epic show 1 --json", "epic plan 1", "epic plan 1 --json"] {
        let printed = run(&rig, command).assert_ok().output;
        assert!(!printed.contains(['\u{9b}', '\u{202e}']), "{command}");
        assert!(each(&serde_yaml::from_str::<Value>(&printed).unwrap()["tasks"], "title").ends_with(title));
    }
}

#[test]
fn a_command_says_what_it_lacks() {
    let mut rig = Rig::start(BINARY, json!({}));
    Ran::of(rig.command(&["status"]).env("REPOGATE_ADMIN_TOKEN", "wrong")).assert_fails_saying(&["401"]);
    Ran::of(rig.command(&["status"]).current_dir(rig.path("state")).env("XDG_STATE_HOME", rig.path("none")))
        .assert_fails_saying(&["--config"]);
    run(&rig, "epic create acme/widgets").assert_fails_saying(&["OWNER/NAME#NUMBER"]);
    rig.process.kill();
    run(&rig, "status").assert_fails_saying(&["cannot reach the admin API"]);
}
