//! The jobs that users ask for, from a definition to a committed generation.
//!
//! A [`Repository`] joins a checked `definition` to its store. Each job has a module that turns a
//! request into lanes for one pass, and the pass's counts into a result.

mod calendar;
mod conform;
mod convert;
#[cfg(test)]
mod crash_tests;
mod definition;
pub mod demo;
mod diff;
mod file_format;
mod init;
mod load;
mod log;
mod migrate;
mod plain;
mod progress;
mod query;
mod report;
mod repository;
mod roll;
mod rollback;
mod scenario;
mod settings;
mod sniff;
mod source;
mod verify;

pub use convert::{Reframer, decode, each_record, encode};
pub use diff::diff;
pub use file_format::{FileFormat, Lengths, read_copybook};
pub use init::NewEntity;
pub use load::{Load, Loaded};
pub use log::LogEntry;
pub use migrate::{Migrate, Migrated};
pub use plain::{MergeKind, merge};
pub use progress::Running;
pub use query::{Export, Status};
pub use report::{Counts, FeedReport, OutputReport, RejectsReport, Report, WorkerReport};
pub use repository::Repository;
pub use roll::{Ran, Roll, Rolled, Run, Ticket, remediable};
pub use rollback::{Rollback, RolledBack};
pub use scenario::test;
pub use settings::{Settings, TraceWriter};
pub use sniff::sniff;
pub use verify::Verified;
