use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

/// The exit code, standard output and standard error.
fn run(folder: &TempDir, args: &[&str]) -> (i32, String, String) {
    let output =
        Command::new(env!("CARGO_BIN_EXE_repogate")).arg("plan").args(args).current_dir(folder).output();
    let output = output.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn with_registry(skills: Value) -> TempDir {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("r.json"), json!({ "skills": skills }).to_string()).unwrap();
    folder
}

#[test]
fn json_has_the_published_names_and_saves_nothing() {
    let folder = with_registry(json!([
        {"id": "a", "capabilities": ["bake bread"], "dependencies": ["b"]},
        {"id": "b", "capabilities": []},
    ]));
    let (code, out, _) =
        run(&folder, &["--json", "--matcher", "jaccard", "--registry", "r.json", "Bake  the bread; ski"]);
    let explanation = r#""bake", "bread" in the capability "bake bread""#;
    let expected = json!({
        "intent": "bake the bread; ski",
        "requestedCapabilities": ["bake bread", "ski"],
        "capabilityMatches": [
            {"capability": "bake bread", "isMatched": true,
             "matches": [{"skillId": "a", "matchType": "direct", "score": 1.0, "explanation": explanation}]},
            {"capability": "ski", "isMatched": false, "matches": [],
             "unmatchedReason": "no capability's words overlap with it by more than 0.3"},
        ],
        "steps": [
            {"skillId": "b", "order": 0, "reason": "dependency-requirement", "rationale": "Required by a",
             "dependencies": []},
            {"skillId": "a", "order": 1, "reason": "direct-capability-match", "dependencies": ["b"],
             "rationale": format!("Best match for \"bake bread\": {explanation}"),
             "contextInputs": {"requested": ["bake bread"]}},
        ],
        "summary": "2 steps for 1 of 2 phrases: 1 chosen, 1 required, 0 paired",
        "complexity": "simple",
        "notes": ["No skill matches \"ski\""],
    });
    assert_eq!((code, serde_json::from_str::<Value>(&out).unwrap()), (0, expected));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn the_report_has_every_section_and_the_plan_is_saved() {
    let folder = tempdir().unwrap();
    let intent = "fix the crash, bake a cake";
    let (code, out, _) = run(&folder, &[intent]);
    assert_eq!(code, 0);
    for part in
        ["Matches", "2. fix-bug (direct-capability-match)", "needs a person", "warning (unmatched", "Reword"]
    {
        assert!(out.contains(part), "{part} in {out}");
    }
    run(&folder, &["--out", "other.json", intent]);
    for name in ["execution-plan.json", "other.json"] {
        assert_eq!(
            fs::read_to_string(folder.path().join(name)).unwrap(),
            run(&folder, &["--json", intent]).1
        );
    }
}

#[test]
fn pairings_can_be_turned_off() {
    let (_, out, _) = run(&tempdir().unwrap(), &["--no-pairings", "fix", "the", "crash"]);
    assert!(out.contains("1 chosen, 2 required, 0 paired"), "{out}");
}

#[test]
fn a_cycle_is_planned_and_reported() {
    let folder = with_registry(json!([{"id": "loop", "capabilities": [], "dependencies": ["loop"]}]));
    let (code, out, err) = run(&folder, &["--json", "--registry", "r.json", "loop"]);
    assert_eq!(serde_json::from_str::<Value>(&out).unwrap()["steps"][0]["skillId"], "loop");
    assert_eq!(
        (code, err.as_str()),
        (0, "repogate: circular-dependency: dependencies form a cycle: loop -> loop\n")
    );
    let (code, _, _) = run(&folder, &["--strict", "--registry", "r.json", "loop"]);
    assert_eq!(code, 1);
}

#[test]
fn failures_name_the_file_and_lose_nothing() {
    let folder = with_registry(json!([]));
    for (args, cause) in [
        (&["--registry", "absent.json", "x"][..], "cannot use the registry absent.json"),
        (&["--out", "absent/plan.json", "x"], "cannot save the plan to absent/plan.json"),
        (&["--registry", "r.json", "--out", "./r.json", "x"], "that file is the registry"),
    ] {
        let (code, _, err) = run(&folder, args);
        assert!(code == 1 && err.contains(cause), "{err}");
    }
    assert_eq!(fs::read_to_string(folder.path().join("r.json")).unwrap(), r#"{"skills":[]}"#);
}

#[test]
fn terminal_commands_are_shown_as_text() {
    let folder = with_registry(json!([{"id": "a\u{1b}[2J", "capabilities": ["bake bread"]}]));
    let (_, out, _) = run(&folder, &["--registry", "r.json", "bake bread, x\u{1b}[31my"]);
    assert!(out.contains("a\\u{1b}[2J") && !out.contains('\u{1b}'), "{out}");
}
