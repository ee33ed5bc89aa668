//! The pass: sorted inputs in, sorted outputs out, with a buffer for each common key between.
//!
//! A [`Lane`] is one entity's part in a pass: its [`Rules`], and its inputs, oldest first. The
//! `cutter` slices all lanes' inputs into ranges of common keys, which run in parallel. Within a
//! range, `lane` merges the inputs through `cursors`, stopping only at keys where something
//! happens. There it fills the `buffer`, which decides what the feed changes. Records between the
//! stops move untouched.
//!
//! Cursors trust their bytes. What makes that safe is that a user's file first goes through
//! `order`, and a stored one through its block checksums in `partition`.

mod buffer;
mod cursors;
mod cutter;
mod index;
mod key;
mod lane;
mod order;
mod partition;
mod pass;
mod rules;
mod search;
mod sort;
mod stream;

pub use buffer::Tally;
pub use index::IndexBuilder;
pub use key::{Form, Key, KeyField};
pub use lane::{Feed, FeedInput, Input, Keep, Lane, Role, Slot, records_of};
pub use partition::{Partition, PartitionFiles};
pub use pass::{Pass, Progress};
pub use rules::{Duplicates, Kind, Mark, Rules};
pub use sort::sort;
