//! Snapshot tests of a repository's definition and views, as `keyroll test` runs them.
//!
//! A scenario is a folder under the repository's `tests/`, with a dated folder of feeds for each
//! step. [`test()`] rolls the steps in a scratch store, and holds the report, the tiers and the
//! outputs after each against its snapshot.

mod compare;
mod folder;
mod render;
mod run;
mod step;

pub use run::{SnapshotDifference, Test, Tested, test};
