//! Executes a plan.
//!
//! A [`Run`] lasts for the whole job, and a [`Stage`] for one step. Each range or batch of a step
//! gets a `machine` of its own, which carries out statements on a `frame` of records and variables;
//! `drive` brings it the records. `native` compiles what runs often, and simple reports run in
//! `bulk` instead.
//! Nothing is allocated or looked up by name for a record. What outlives a range is its counts,
//! and the `summary` rows that it added to.

mod bulk;
mod counts;
mod dates;
mod drive;
mod evaluate;
mod exits;

mod field;
mod finish;
mod frame;
mod machine;
#[cfg(feature = "jit")]
mod native;
mod origin;
mod outside;
mod pattern;
mod postings;
mod search;
mod shared;
mod short;
mod stage;
mod summary;

mod table;
mod trace;
mod trace_filter;

pub use counts::{CarrierCounts, Counters, LookupCounts, ViewCounts};
pub use drive::Batch;
pub use shared::{Run, RunOptions};
pub use stage::Stage;
pub use trace_filter::Trace;
