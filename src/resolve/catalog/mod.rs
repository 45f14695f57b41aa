//! The tables in `policy/catalog`, built into the binary. What they lack is denied.

mod operation;
mod routes;
mod schema;

pub use operation::{Operation, Rule};
pub use routes::{Matched, Place, Route, routes};
pub use schema::{Argument, Class, Field, Passage, Schema, Type, TypeId, schema};

/// Aliases that start with this are the proxy's own.
pub const PROBE_PREFIX: &str = "rgProbe";

fn rows(table: &'static str) -> impl Iterator<Item = Vec<&'static str>> {
    table
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(|line| line.split('\t').collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_left_unclassified() {
        assert_eq!(routes().unclassified, [""; 0]);
        assert_eq!(schema().unclassified, [""; 0]);
    }

    #[test]
    fn an_unknown_class_or_rule_is_not_classified() {
        assert!(Operation::parse(&["?"]).is_none());
        assert!(Operation::parse(&["ref.write", "brunch=x"]).is_none());
        assert!(Operation::parse(&["ref.write", "branch=x"]).is_some());
    }
}
