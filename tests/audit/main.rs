//! The audit log: through its library interface, its command, and the running proxy.

#![cfg(test)]

mod command;
mod common;
mod compatibility;
mod export;
mod questions;
mod retention;
mod serving;
#[path = "../support/mod.rs"]
mod support;
mod tampering;
mod writing;
