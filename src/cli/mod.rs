//! The command line: flags in, text and an exit code out. It uses the public API alone.
//!
//! `args` defines the flags and turns them into requests, `dispatch` picks the command, and
//! `console` is how each one prints and ends.

// Outside the crate, the library's options cannot be built in one expression.
#![allow(clippy::field_reassign_with_default)]

mod args;
mod care;
mod cluster;
mod console;
mod dispatch;
mod examine;
mod files;
mod import;
mod init;
mod layout;
mod life;
mod manual;
mod pass;
mod profile;
mod progress;
mod query;
mod render;
mod report;
mod repository;
mod supervise;
mod table;
// The test that compiles this module outside the crate could not implement a trait for its types.
#[cfg(not(test))]
mod value_enum;

pub use dispatch::{main, run_arguments};
