//! Records in and out of files.
//!
//! A user's file is an [`InputFile`], read once from start to end and never mapped, because it may
//! change under a mapping. A [`Framing`] says how its records are told apart; a [`Deframer`] cuts
//! them out into [`Batch`]es and a [`Framer`] puts them back. [`Records`] is the narrower form that
//! a merge takes: all of one length. keyroll's own files are [`Mapping`]s. Results leave through an
//! [`Output`], in the order that `parallel` keeps among threads.

mod batch;
mod blocks;
mod checksum;
mod deframe;
mod descriptor;
mod fixed;
mod frame;
mod framing;
mod gather;
pub mod guess;
mod input;
mod output;
mod rejection;
mod scratch;
mod sink;
mod spool;
mod system;

pub use batch::{Batch, Frame, Part};
pub use blocks::{BlockWriter, PlacedBlocks};
pub use checksum::{Checksum, ContentHash};
pub use deframe::{Deframer, Measure};
pub use descriptor::LengthWord;
pub use fixed::{BatchedRecords, FixedRecords, LENGTH_BYTES, Origin, Records, split_length};
pub use frame::Framer;
pub use framing::{Framing, LineEnd, Recfm};
pub use gather::{Gather, Gathered, Receiver, StreamRecords};
pub use input::{InputFile, check_one_standard_input, is_standard_input};
pub use output::{Output, ending};
pub use rejection::Rejection;
pub use scratch::{Scratch, ScratchFile};
pub use sink::{Deferred, Sink, nothing_deferred};
pub use spool::{Section, Spool, each_block};
pub use system::Mapping;
