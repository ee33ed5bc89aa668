//! The command line, the importer, the scenarios and the demo use nothing but the public API.
//!
//! This compiles their sources as a program outside the crate, where `crate::` has only what the
//! library exports, so a private item, field or method is an error. They may also use `common`,
//! which is compiled here under the same rule. It has nothing to run, so only `cargo clippy
//! --all-targets` compiles it; `tests/suite/layers.rs` checks the paths in every test run.
#![cfg(clippy)]
#![allow(dead_code, unused_imports)]

use keyroll::*;

#[path = "../src/cli/mod.rs"]
mod cli;
#[path = "../src/common/mod.rs"]
mod common;
#[path = "../src/demo/mod.rs"]
mod outside_demo;
#[path = "../src/import/mod.rs"]
mod outside_import;
#[path = "../src/scenario/mod.rs"]
mod outside_scenario;

/// The path by which `common` names the public error.
mod error {
    pub use keyroll::{Error, Result};
}
