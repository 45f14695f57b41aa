//! The fuzzer's properties, replayed on its minimised corpus, and what was found with them.
#![cfg(test)]

mod findings;
#[path = "../../fuzz/properties/mod.rs"]
mod properties;
mod readings;

use std::path::Path;

#[test]
fn every_property_holds_on_its_corpus() {
    for (target, property) in properties::TARGETS {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus/inputs").join(target);
        let mut compared = 0;
        for file in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let input = std::fs::read(&file).unwrap();
            let outcome = std::panic::catch_unwind(|| property(&input));
            compared +=
                outcome.unwrap_or_else(|_| panic!("{} breaks its property", file.display())).iter().count();
        }
        assert!(compared >= 3, "only {compared} inputs of {target} get as far as a comparison");
    }
}
