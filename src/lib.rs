//! Master-file update for sorted, fixed-length, copybook-described files.
//!
//! # Plain files
//!
//! A [`FileFormat`] decodes, encodes and merges files, with no repository.
//!
//! ```
//! use keyroll::{FileFormat, MergeKind, Settings};
//!
//! # let scratch = tempfile::tempdir()?;
//! # std::env::set_current_dir(&scratch)?;
//! # std::fs::write("ACCOUNT.cpy", "01 ACCOUNT. 05 ID PIC 9. 05 PAID PIC S9V99 COMP-3.")?;
//! # std::fs::write("old.dat", b"\xF1\x10\x0C\xF2\x25\x0C")?;
//! # std::fs::write("new.dat", b"\xF2\x07\x5D")?;
//! let (accounts, settings) = (FileFormat::new("ACCOUNT.cpy"), Settings::default());
//! accounts.merge(&["old.dat", "new.dat"], &["ID"], MergeKind::Current, "all.dat", &settings)?;
//! accounts.decode("all.dat", "all.csv", &settings)?;
//! assert_eq!(std::fs::read_to_string("all.csv")?, "ID,PAID\n1,1.00\n2,-0.75\n");
//!
//! accounts.encode("all.csv", "again.dat", &settings)?;
//! assert_eq!(std::fs::read("again.dat")?, b"\xF1\x10\x0C\xF2\x07\x5D");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # A roll, with an exit
//!
//! A [`Repository`] holds each entity's records in [`Tier`]s. A [`Roll`] merges them with the
//! day's feeds in one pass, commits the result as one generation, and returns a [`Report`]. Here an
//! [`exit`] keeps account 0 out of the feed:
//!
//! ```
//! use keyroll::exit::{Call, Code, Exit, IdentifyExit};
//! use keyroll::{Date, Export, Repository, Roll, Settings};
//!
//! struct Screen;
//!
//! impl Exit for Screen {}
//!
//! impl IdentifyExit for Screen {
//!     fn identify(&mut self, call: &mut Call) -> Code {
//!         if call.record[0] == 0xF0 { Code::Skip } else { Code::GoOn }
//!     }
//! }
//!
//! # let scratch = tempfile::tempdir()?;
//! # std::env::set_current_dir(&scratch)?;
//! # std::fs::write("ACCOUNT.cpy", "01 ACCOUNT. 05 ID PIC 9. 05 PAID PIC S9V99 COMP-3.")?;
//! # std::fs::write("daily.dat", b"\xF0\x00\x0C\xF1\x10\x0C")?;
//! std::fs::write("keyroll.toml", r#"
//!     exit.screen.kind = "identify"
//!
//!     [entity.account]
//!     copybook = "ACCOUNT.cpy"
//!     kind = "current"
//!     key = ["ID"]
//!     feed.identify = "screen"
//! "#)?;
//! let mut settings = Settings::default();
//! settings.exits.identify("screen", || Screen);
//! let books = Repository::open(".", settings)?;
//! books.init()?;
//!
//! let rolled = books.roll(&Roll::new(Date::new(2026, 3, 2)?).feed("account", "daily.dat"))?;
//! assert_eq!(rolled.report.entities["account"].new, 1);
//!
//! let mut records = Vec::new();
//! books.export(&Export::new("account"), &mut records)?;
//! assert_eq!(records, b"\xF1\x10\x0C");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cli;
mod codec;
mod convert;
mod copybook;
mod definition;
mod demo;
mod error;
pub mod exit;
mod files;
#[cfg(any(fuzzing, test))]
#[doc(hidden)]
pub mod fuzz;
mod merge;
mod parallel;
mod record;
mod repository;
mod scenario;
mod settings;
mod source;
mod store;
mod update;
mod view;

pub use cli::main as run_command_line;
pub use error::{DataError, Error, Result};
pub use files::{FileFormat, MergeKind};
pub use jiff::civil::Date;
pub use merge::Tier;
pub use record::Recfm;
pub use repository::{
    Export, Load, Loaded, Planned, Ran, Repository, Roll, Rolled, Run, ShardPlan,
};
pub use settings::Settings;
pub use source::Diagnostics;
pub use update::{Counts, FeedReport, OutputReport, RejectsReport, Report, WorkerReport};
pub use view::{CarrierCounts, LookupCounts, ViewCounts};
