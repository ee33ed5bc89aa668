//! The pass: sorted inputs in, sorted outputs out, with a buffer for each common key between.
//!
//! A [`Lane`] is one entity's part in a pass: its [`Rules`], and its inputs, oldest first. The
//! `cutter` slices all lanes' inputs into ranges of common keys, which run in parallel. A [`Walk`]
//! goes through one `range`, stopping only at keys where something happens. There it fills each
//! lane's [`Buffer`] from its `cursors`, which decides what the feed changes, and lets a
//! [`Visitor`] read and add records. Records between the stops move untouched.
//!
//! Cursors trust their bytes. What makes that safe is that a user's file first goes through
//! `order`, and a stored one through its block checksums in `partition`.

mod buffer;
mod coverage;
mod cursors;
mod cutter;
mod erased;
mod expiry;
mod find;
mod finder;
mod index;
mod key;
mod lane;
mod order;
mod outcome;
mod part;
mod partition;
mod pass;
mod range;
mod route;
mod rules;
mod search;
mod sort;
mod split;
mod stream;
mod tally;
mod tier;
mod unchanged;
mod walk;

#[cfg(feature = "jit")]
pub use buffer::Live;
pub use buffer::{Buffer, Held, List, Selection};
pub use coverage::{Coverage, CoveredValues};
pub use erased::{ErasedKeys, KeyHash};
pub use expiry::Expiry;
pub use find::records_of;
pub use finder::Finder;
pub use index::IndexBuilder;
pub use key::{Form, Key, KeyField, KeyValue, split_direction};
pub use lane::{Destination, Feed, FeedInput, Input, Keep, Lane, Slot};
pub use order::{Inspector, OUT_OF_ORDER};
pub use partition::{CONFIRMATIONS_LABEL, Partition, PartitionFiles};
pub use pass::{Pass, Progress};
pub use route::Outlet;
pub use rules::{Duplicates, Kind, Likeness, Mark, Rules};
pub use search::bisect;
pub use sort::{Order, Runs, Sort, SortKey, Stock, Ties};
pub use split::group_by_split;
pub use tally::Tally;
pub use tier::{Tier, Tiers};
pub use walk::{Visitor, Walk};
