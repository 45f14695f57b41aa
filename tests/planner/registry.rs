use repogate::planner::{MAX_REGISTRY_BYTES, Registry};

#[test]
fn errors_name_the_place() {
    let skills = |entries: &str| format!("{{\"skills\": [\n{entries}]}}");
    for (json, message) in [
        (String::new(), "EOF while parsing a value at line 1 column 0"),
        ("[]".into(), "expected an object with a \"skills\" list"),
        ("{}".into(), "missing field `skills`"),
        (skills("") + "x", "trailing characters at line 2 column 3"),
        (skills(r#"{"id": "a",}"#), "trailing comma at line 2 column 12"),
        (skills(r#"{"id": "a"}"#), "skills[0]: missing field `capabilities` at line 2"),
        (
            skills(r#"{"id": "a", "capabilities": [1]}"#),
            "skills[0].capabilities[0]: invalid type: integer `1`",
        ),
        (skills(r#"{"id": " ", "capabilities": []}"#), "skills[0].id is empty"),
        (
            skills(r#"{"id": "a", "capabilities": []}, {"id": "a ", "capabilities": []}"#),
            "skills[1].id: duplicate id \"a\", first used by skills[0]",
        ),
        (
            skills(r#"{"id": "build", "capabilities": [], "dependencies": ["biuld"]}"#),
            "skills[0].dependencies: skill \"build\" names the unknown skill \"biuld\"; did you mean \"build\"?",
        ),
        (
            skills(r#"{"id": "a", "capabilities": [], "runsAfter": ["z"]}"#),
            "skills[0].runsAfter: skill \"a\"",
        ),
        (
            skills(r#"{"id": "a", "capabilities": [], "needs_person": true}"#),
            "skills[0]: unknown key \"needs_person\"; did you mean \"needsPerson\"?",
        ),
        (" ".repeat(MAX_REGISTRY_BYTES + 1), "larger than 64 MiB"),
    ] {
        let error = Registry::from_json(&json).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn an_untidy_file_reads_like_a_clean_one() {
    let clean = r#"{"skills": [{"id": "a", "capabilities": ["x", "y"]}]}"#;
    let untidy = "\u{feff}{\"schemaVersion\": 1,\r\n\"skills\": [{\"id\": \" a \", \"capabilities\": [\"y\", \"x \", \"x\"],\r\n\
        \"tags\": null, \"domain\": null, \"tier\": \"full\", \"paths\": {\"content\": true}}]}\r\n";
    let (clean, untidy) = (Registry::from_json(clean).unwrap(), Registry::from_json(untidy).unwrap());
    assert_eq!(clean.skills(), untidy.skills());
    assert_eq!(clean.get("a").map(|skill| (skill.title(), skill.needs_person)), Some(("a", false)));
}
