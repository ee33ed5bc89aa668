//! A repository: its definition and its store. `handle` opens it, and each command has a file here.

mod conform;
#[cfg(test)]
mod crash_tests;
mod explain;
mod export;
mod get;
mod handle;
mod init;
mod load;
mod log;
mod migrate;
mod monitor;
mod outline;
mod progress;
mod query;
mod roll;
mod rollback;
mod run;
mod shard;
mod status;
mod store_reader;
mod verify;

pub use export::Export;
pub use get::StoredRecord;
pub(crate) use handle::Partitions;
pub use handle::{Opened, Repository};
pub use init::NewEntity;
pub use load::{Load, Loaded};
pub use log::LogEntry;
pub use migrate::{EntityChange, Migrate, Migrated};
pub use monitor::Monitor;
pub use outline::{DatasetKind, DatasetOutline, EntityOutline, Outline, ViewOutline};
pub use progress::{PassProgress, Running};
pub use query::{Queried, Query};
pub use roll::{Roll, Rolled};
pub use rollback::{Rollback, RolledBack};
pub use run::{Ran, Run};
pub use shard::{Planned, ShardPlan};
pub use status::{EntityStatus, FileStatus, Status};
pub use store_reader::StoreReader;
pub use verify::Verified;
