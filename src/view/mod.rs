//! Views: user logic over records, from source text to results.
//!
//! `lexer` and `parser` give the `syntax`. `graph` orders the views by what they name in the
//! [`Catalog`]. `check` gives them types and offsets, as one [`Program`]. For each job, a [`Plan`]
//! picks the views that run and arranges them into [`Step`]s, each of which reads one input once. A
//! [`Run`] executes the steps. The job brings their input and takes their output, which leaves on
//! numbered *channels*.
//!
//! A `binding` finds each `field` of a record, and `access` reads and stores it. `moves` plans how
//! fields go from one layout to another, for views and for the [`Mover`] of feeds and migrations.

mod access;
mod binding;
mod buffers;
mod catalog;
mod check;
mod compilation;
mod crossing;
mod fault;
mod field;
mod graph;
mod lexer;
mod mover;
mod moves;
mod parser;
mod plan;
mod program;
mod run;
mod shape;
mod summary_cell;
mod syntax;

pub use catalog::{Catalog, Dataset, Destination, EntityFacts, FileFacts, Keying, check_name};
pub use check::compile;
pub use compilation::Compilation;
pub use mover::Mover;
pub use plan::{Demand, Plan, Root, Step, Wanted};
pub use program::Program;
pub use run::{
    Batch, CarrierCounts, Counters, Filter, LookupCounts, Run, RunOptions, Stage, Trace, ViewCounts,
};
pub use shape::Shape;
pub use syntax::{Medium, Name};
