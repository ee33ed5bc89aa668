//! The commands on plain files, which need no repository.

pub mod convert;
mod diff;
mod file_format;
mod merge;
pub mod padded;
mod sniff;
pub mod source;
pub mod source_reader;

pub use convert::{Reframer, decode, each_record, encode};
pub use diff::diff;
pub use file_format::{FileFormat, Lengths, read_copybook};
pub use merge::{MergeKind, merge};
pub use sniff::sniff;
