//! The commands on plain files, which need no repository, and records one by one.
//!
//! A [`FileFormat`] describes a file, and each command is a method of it in a file of its own. A
//! [`RecordType`] gives the fields of a [`Record`], and a [`RecordReader`] delivers records.

mod condition;
mod decode;
mod decoding;
mod diff;
mod encode;
mod file_format;
mod fixed;
mod layout;
mod merge;
mod output_file;
pub mod padded;
mod prefetch;
mod reader;
mod record;
mod reorder;
mod sniff;
mod sort;
pub mod source;
pub mod source_reader;

pub use decode::Decode;
pub use decoding::{DecodeOptions, Decoded, Decoding};
pub use diff::{Diff, Diffed, Difference, FieldChange};
pub use encode::{Encode, Encoded};
pub use file_format::{FileFormat, Lengths, check_blksize, parse_codepage, read_copybook};
pub use fixed::{Reframer, batches};
pub use layout::{LayoutItem, Occurrences, Precision, RecordLayout};
pub use merge::{Merge, MergeKind, Merged};
pub use output_file::OutputFile;
pub use prefetch::Prefetched;
pub use reader::RecordReader;
pub use record::{Record, RecordPosition, RecordType};
pub use sniff::{Finding, Sniffed, sniff};
pub use sort::{Sort, SortKeep};
