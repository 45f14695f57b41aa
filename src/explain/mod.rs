//! Explains, replays and tests a policy.
