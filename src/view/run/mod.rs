//! Executes a plan.
//!
//! A [`Run`] lasts for the whole job, and a [`Stage`] for one step. Each range or batch of a step
//! gets a `machine` of its own, which carries out statements on a `frame` of records and variables;
//! `drive` brings it the records. Views that can take each record in turn are a `fusion`, and `native`
//! compiles a fusion that runs often.
//! Nothing is allocated or looked up by name for a record. What outlives a range is its counts,
//! and the `summary` rows that it added to.

mod counts;
mod dates;
mod drive;
mod evaluate;
mod exits;

mod field;
mod filter;
mod finish;
mod frame;
mod keyed_rows;
mod machine;
#[cfg(feature = "jit")]
mod native;
#[cfg(not(feature = "jit"))]
mod no_native;
mod origin;
mod outside;
mod pattern;
mod postings;
mod rewrite;
mod search;
mod shared;
mod snapshot;
mod turn;

mod slot;
mod stage;
mod summary;

mod fusion;
mod table;
mod trace;
mod trace_filter;

pub use counts::{CarrierCounts, Counters, LookupCounts, ViewCounts};
pub use drive::Batch;
pub use filter::Filter;
pub use shared::{Run, RunOptions};
pub use stage::Stage;
pub use trace_filter::Trace;
