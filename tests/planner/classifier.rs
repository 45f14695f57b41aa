use repogate::planner::{ClassifierSettings, Tier};

fn settings(yaml: &str) -> ClassifierSettings {
    serde_yaml::from_str(yaml).unwrap()
}

#[test]
fn titles_and_labels_decide_on_whole_words() {
    for (title, labels, tier, matched) in [
        ("Fix TYPO in README", &[][..], Tier::Simple, &["typo"][..]),
        ("Fix typos", &[], Tier::Simple, &["typo"]),
        ("Missing alt-text", &[], Tier::Simple, &["alt text"]),
        ("Tidy up", &["area/i18n"], Tier::Simple, &["i18n"]),
        ("Constant variance in typography", &[], Tier::Medium, &[]),
        ("A race", &["condition"], Tier::Medium, &[]),
        ("", &[], Tier::Medium, &[]),
        ("Rename the lock to avoid a deadlock", &[], Tier::Complex, &["deadlock"]),
        ("Typo", &["Performance", "api-change"], Tier::Complex, &["performance", "api change"]),
    ] {
        let result = ClassifierSettings::default().classify(title, labels);
        assert_eq!(result.tier, tier, "{title}");
        assert_eq!(result.matched, matched, "{title}");
    }
}

#[test]
fn a_list_replaces_only_its_own_default() {
    let own = settings("simple_keywords: [' Nit ']\nmodels: {simple: small}");
    let model = |title| own.classify(title, &[""]).model;
    assert_eq!([model("a nit"), model("a typo"), model("a deadlock")], ["small", "sonnet", "opus"]);
}

#[test]
fn empty_lists_mean_the_defaults() {
    for yaml in
        ["{}", "simple_keywords: []\ncomplex_signals: []", "simple_keywords:\ncomplex_signals:\nmodels:"]
    {
        assert_eq!(settings(yaml).classify("typo", &[""]).tier, Tier::Simple, "{yaml}");
        assert_eq!(settings(yaml).classify("memory leak", &[""]).tier, Tier::Complex, "{yaml}");
    }
}

#[test]
fn mistakes_in_the_settings_are_named() {
    for (yaml, cause) in [
        ("simple_keyword: [a]", "unknown field `simple_keyword`"),
        ("models: {hard: a}", "unknown field `hard`"),
        ("models: {simple: ' '}", "model's name is empty"),
        ("complex_signals: ['--']", "\"--\" has no letter or digit"),
    ] {
        let error = serde_yaml::from_str::<ClassifierSettings>(yaml).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
