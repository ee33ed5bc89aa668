//! Records in and out of files.
//!
//! A user's file is an [`InputFile`]. It is read once and never mapped, because it may change under
//! a mapping. keyroll's own files are [`Mapping`]s. A [`Framing`] says how a file's records are told
//! apart; a [`Deframer`] cuts them out into [`Batch`]es and a [`Framer`] puts them back.
//!
//! A pass takes [`Records`], which all have one length and come in [`Block`]s. A [`Supply`] makes
//! them, and a [`Reader`] lets the pass's threads share that work. What a thread produces waits in a
//! [`Gathered`] until its turn, and then goes to a [`Sink`], such as an [`Output`].

mod backlog;
mod batch;
mod block;
mod block_writer;
mod checksum;
mod compression;
mod deframe;
mod descriptor;
mod frame;
mod framing;
mod gather;
pub mod guess;
mod input;
mod origin;
mod output;
mod reader;
mod rejection;
mod sample;
mod scratch;
mod sink;
mod spool;
mod supply;
mod system;

pub use backlog::{Backlog, Excerpt, each_block, pour};
pub use batch::{Batch, Frame, Part};
pub use block::{Block, BlockPool};
pub use block_writer::{BlockWriter, PlacedBlocks};
pub use checksum::{Checksum, ContentHash};
pub use deframe::{Deframer, Measure};
pub use descriptor::LengthWord;
pub use frame::Framer;
pub use framing::{Framing, LineEnd, Recfm};
pub use gather::{Gather, Gathered, Receiver, StreamRecords};
#[cfg(feature = "parquet")]
pub use input::Unreadable;
pub use input::{
    InputFile, RandomAccess, ReadChecksum, check_one_standard_input, is_standard_input,
};
pub use origin::Origin;
pub use output::{Output, ending};
pub use reader::{Reader, Stamp};
pub use rejection::Rejection;
pub use sample::Sample;
pub use scratch::{Scratch, ScratchFile};
pub use sink::{Deferred, Sink, nothing_deferred};
pub use spool::{Section, Spool, split_off_front};
pub use supply::{Records, Supply};
pub use system::Mapping;
