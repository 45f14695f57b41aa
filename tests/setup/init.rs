use serde_json::json;

use crate::{assert_says, make_clone, repogate, setup};

#[test]
fn what_it_writes_is_valid_and_names_the_clones_origin() {
    let setup = setup();
    make_clone(&setup, "git@github.com:Acme/Gadgets.git");
    repogate(&setup, "init --config new.yaml --mode prs").assert_ok();
    let checked = repogate(&setup, "check new.yaml").assert_ok().output;
    assert_says(&checked, &["worker: prs on", "acme/gadgets"]);
    assert!(!checked.contains("warning"), "{checked}");
    let printed = repogate(&setup, "env worker --config new.yaml").assert_ok().output;
    assert_says(&printed, &[setup.read("state/worker.secret").trim()]);
    assert_eq!(setup.read("state/.gitignore"), "*\n");
}

#[test]
fn it_replaces_a_file_only_when_told_to() {
    let setup = setup();
    setup.configure(json!({"acmm_level": 2}));
    let before = setup.read("repogate.yaml");
    repogate(&setup, "init").assert_fails_saying(&["--force"]);
    assert_eq!(setup.read("repogate.yaml"), before);

    repogate(&setup, "init --force --repo */docs").assert_ok();
    assert_says(&repogate(&setup, "check").assert_ok().output, &["worker: read on", "*/docs"]);
    assert_says(&repogate(&setup, "init --force").assert_ok().output, &["fill in `repos`"]);
}
