//! The jobs that users ask for, from a definition to a committed generation.
//!
//! A [`Repository`] joins a checked `definition` to its store. Each job has a module that turns a
//! request into lanes for one pass, and the pass's counts into a result.

mod calendar;
mod conform;
mod definition;
pub mod demo;
#[cfg(test)]
mod fault_tests;
mod load;
mod plain;
mod query;
mod report;
mod repository;
mod roll;
mod settings;

pub use load::{Load, Loaded};
pub use plain::Merge;
pub use query::{Export, Status};
pub use report::{Counts, FeedReport, Report};
pub use repository::Repository;
pub use roll::{Roll, Rolled};
pub use settings::Settings;
