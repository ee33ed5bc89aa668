//! Records in and out of files.
//!
//! A user's file is an [`InputFile`], read once from start to end and never mapped, because it may
//! change under a mapping. [`Records`] delivers it as fixed-length records. keyroll's own files are
//! [`Mapping`]s. Results leave through an [`Output`], in the order that [`ordered`] keeps among
//! threads.

mod fixed;
mod input;
pub mod ordered;
mod output;
mod scratch;
mod system;

pub use fixed::{FixedRecords, Origin, Records};
pub use input::{ContentHash, InputFile, check_one_standard_input, is_standard_input};
pub use output::{Output, WriteBehind};
pub use scratch::{Scratch, ScratchFile};
pub use system::Mapping;
