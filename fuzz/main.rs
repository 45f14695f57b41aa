//! One binary for every target, so that it is linked once. `FUZZ_TARGET` picks; see `fuzz/run`.
#![no_main]

mod properties;

use std::sync::LazyLock;

static PROPERTY: LazyLock<properties::Property> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
    let target = properties::TARGETS.iter().find(|(known, _)| *known == name);
    target.expect("FUZZ_TARGET names a folder in tests/corpus/inputs").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    PROPERTY(input);
});
