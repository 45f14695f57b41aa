//! What must hold for any input. The fuzzer and `tests/corpus` both include this module.

mod answers;
mod audit;
mod choices;
mod graphql;
mod paths;
mod planner;
mod policy;
mod push;
mod search;
pub mod world;

/// Panics if the input breaks it. Gives nothing if the input was turned away before anything was compared.
pub type Property = fn(&[u8]) -> Option<()>;

pub const TARGETS: [(&str, Property); 10] = [
    ("paths", paths::check),
    ("graphql", graphql::check_text),
    ("screening", graphql::check_generated),
    ("answers", answers::check),
    ("search", search::check),
    ("push", push::check_commands),
    ("pack", push::check_pack_handling),
    ("policy", policy::check),
    ("audit", audit::check),
    ("planner", planner::check),
];
