//! Master-file update for sorted, fixed-length, copybook-described files.
//!
//! A [`Repository`] holds each entity's records in [`Tier`]s. A [`Roll`] merges them with the
//! day's feeds in one pass, commits the result as one generation, and returns a [`Report`].
//!
//! ```
//! use keyroll::{Date, Repository, Roll, Settings};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let scratch = tempfile::tempdir()?;
//! # let folder = scratch.path();
//! # std::fs::write(folder.join("A.cpy"), "01 A. 05 ID PIC 9(3). 05 NAME PIC X(2).")?;
//! # std::fs::write(folder.join("keyroll.toml"), "[entity.account]\ncopybook = 'A.cpy'\nkind = 'current'\nkey = ['ID']")?;
//! # std::fs::write(folder.join("accounts.dat"), b"\xF0\xF0\xF1\xC1\xC2")?;
//! let repository = Repository::open(folder, Settings::default())?;
//! repository.init()?;
//! let roll = Roll::new(Date::new(2026, 3, 2)?).feed("account", folder.join("accounts.dat"));
//! assert_eq!(repository.roll(&roll)?.report.entities["account"].new, 1);
//! # Ok(())
//! # }
//! ```

mod cli;
mod codec;
mod convert;
mod copybook;
mod error;
pub mod exit;
#[cfg(any(fuzzing, test))]
#[doc(hidden)]
pub mod fuzz;
mod job;
mod merge;
mod record;
mod source;
mod store;
mod view;

pub use cli::main as run_command_line;
pub use error::{DataError, Error, Result};
pub use jiff::civil::Date;
pub use job::{
    Counts, Export, FeedReport, Load, Loaded, OutputReport, Ran, RejectsReport, Report, Repository,
    Roll, Rolled, Run, Settings, WorkerReport,
};
pub use merge::Tier;
pub use source::Diagnostics;
pub use view::{CarrierCounts, LookupCounts, ViewCounts};
