//! One night's pass: its inputs, their intake, the views' steps, the outputs and the report.

mod control;
mod entity;
pub mod feed;
mod intake;
pub mod job;
pub mod outputs;
mod rejects;
mod report;
pub mod steps;
pub mod totals;

pub use report::{Counts, FeedReport, OutputReport, RejectsReport, Report, WorkerReport};
