//! One night's pass, from its inputs to new files and a report. Committing those is the caller's job.
//!
//! A [`Request`] says what is asked, and its [`Mode`] what becomes of the results. An [`Update`]
//! carries it out: it goes through the `steps` of the views' plan, which read the `inputs` and fill
//! the `results`. An input is one of the `given` files, perhaps behind an `intake`, or what an exit or
//! a view has made. The results are each `entity`'s new tiers, the `outputs`, the `rejects` and the counts.
//! In `shard`, the same work is spread over several processes.

mod channel;
mod controls;
mod deliver;
mod entity;
mod feed_facts;
mod given;
mod input;
mod inputs;
mod intake;
mod outputs;
mod pass;
mod print;
mod rejects;
mod report;
mod request;
mod results;
mod scan;
mod shard;
mod steps;
mod totals;

pub use entity::NewTiers;
pub use given::{GivenFile, GivenFiles, Hashes, NamedFile};
pub use input::Input;
pub use inputs::Received;
pub use intake::{Checks, Controls};
pub use pass::{Update, Updated};
pub use report::{Counts, FeedReport, OutputReport, RejectsReport, Replay, Report, WorkerReport};
pub use request::{Erased, Mode, PassOptions, Request};
pub use shard::{Prepared, Worked};
