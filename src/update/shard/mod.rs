//! One update in parts, which share nothing but files.
//!
//! `prepare` does all that comes before the merge, copies the feeds into the store, and cuts the
//! common keys into shards. `merge` does one shard. `join` adds the shards up, and does all that
//! comes after the merge. `handover` is what each leaves for the next.

mod bounds;
mod handover;
mod join;
mod merge;
mod prepare;

pub use handover::{Prepared, Worked};
