//! Master-file update for sorted, fixed-length, copybook-described files.
//!
//! Everything that the `keyroll` command does is here, and the command uses nothing else. A job takes
//! a request such as [`Roll`], made with `new` and then changed field by field, and returns a result
//! such as [`Rolled`] or an [`Error`]. [`Settings`] say how it may use the machine.
//!
//! | to | use |
//! | --- | --- |
//! | convert, merge, compare or examine plain files | [`FileFormat`], [`sniff`] |
//! | read records and their fields | [`RecordReader`], [`Record`], [`FieldValue`] |
//! | keep master files | [`Repository`], [`NewEntity`], [`StoreReader`] |
//! | correct or erase records, and tell what changed | [`Amend`], [`Erase`], [`Changes`] |
//! | follow or stop a job | [`Settings`], [`Repository::monitor`] |
//! | call your own code from a roll | [`exit`] |
//! | translate SAFR's views | [`import`] |
//! | test a repository, or build a sample | [`scenario`], [`demo`] |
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
//! let accounts = FileFormat::new("ACCOUNT.cpy");
//! let settings = Settings::default();
//! accounts.merge(&["old.dat", "new.dat"], &["ID"], MergeKind::Current, "all.dat", &settings)?;
//! accounts.decode("all.dat", "all.csv", &settings)?;
//! assert_eq!(std::fs::read_to_string("all.csv")?, "ID,PAID\n1,1.00\n2,-0.75\n");
//!
//! accounts.encode("all.csv", "again.dat", &settings)?;
//! assert_eq!(std::fs::read("again.dat")?, b"\xF1\x10\x0C\xF2\x07\x5D");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Records, fields and options
//!
//! A [`Record`] gives each field as a [`FieldValue`], and numbers are exact. The methods whose names
//! end in `_with` take every option of their command.
//!
//! ```
//! use keyroll::{Decimal, Decode, Diff, FieldValue, FileFormat, OnInvalid, Settings};
//!
//! # let scratch = tempfile::tempdir()?;
//! # std::env::set_current_dir(&scratch)?;
//! # std::fs::write("ACCOUNT.cpy", "01 ACCOUNT. 05 ID PIC 9. 05 PAID PIC S9V99 COMP-3.")?;
//! # std::fs::write("old.dat", b"\xF1\x10\x0C\xF2\x40\x40\xF3\xFF\xFF")?;
//! # std::fs::write("new.dat", b"\xF1\x12\x5C\xF2\x40\x40\xF3\xFF\xFF")?;
//! let accounts = FileFormat::new("ACCOUNT.cpy");
//! assert_eq!(accounts.layout()?.items[2].class, "packed");
//!
//! let mut paid = Vec::new();
//! for record in accounts.records("old.dat")? {
//!     paid.push(record?.get("PAID")?);
//! }
//! let one = FieldValue::Decimal(Decimal { units: 100, scale: 2 });
//! assert_eq!(paid, [one, FieldValue::Blank, FieldValue::Invalid]);
//!
//! let settings = Settings::default();
//! let mut decode = Decode::new("old.dat", "old.csv");
//! decode.options.delimiter = Some(";".parse()?);
//! decode.options.on_invalid = OnInvalid::Skip;
//! assert_eq!(accounts.decode_with(&decode, &settings)?.invalid, 1);
//! assert_eq!(std::fs::read_to_string("old.csv")?, "ID;PAID\n1;1.00\n2;\n");
//!
//! let diffed = accounts.diff(&Diff::new("old.dat", "new.dat"), &settings, |difference| {
//!     assert_eq!(difference.fields()[0].name, "PAID");
//!     Ok(())
//! })?;
//! assert_eq!((diffed.changed, diffed.same), (1, 2));
//!
//! let sniffed = keyroll::sniff("old.dat", Some(&accounts))?;
//! assert!(sniffed.findings.iter().any(|finding| finding.text.starts_with("does not fit")));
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
//!
//! # A master file's life
//!
//! A repository is defined from a copybook, rolled, read, rolled back and migrated:
//!
//! ```
//! use keyroll::{Date, Export, Format, Migrate, NewEntity, Repository, Roll, Rollback, Settings};
//!
//! # let scratch = tempfile::tempdir()?;
//! # std::env::set_current_dir(&scratch)?;
//! # std::fs::write("ACCOUNT.cpy", "01 ACCOUNT. 05 ID PIC 9. 05 PAID PIC S9V99 COMP-3.")?;
//! # std::fs::write("monday.csv", "ID,PAID\n1,1.00\n2,2.50\n")?;
//! # std::fs::write("tuesday.csv", "ID,PAID\n2,9.99\n")?;
//! NewEntity::new("ACCOUNT.cpy", &["ID"]).add_to("books")?;
//! let books = Repository::open("books", Settings::default())?;
//! books.init()?;
//! books.roll(&Roll::new(Date::new(2026, 3, 2)?).feed("account", "monday.csv"))?;
//! books.roll(&Roll::new(Date::new(2026, 3, 3)?).feed("account", "tuesday.csv"))?;
//!
//! assert_eq!(books.status()?.entities["account"].records, 2);
//! assert_eq!(books.get(&["2"])?[0].record.get("PAID")?.to_string(), "9.99");
//! assert_eq!(books.records(&Export::new("account"))?.count(), 2);
//! assert!(books.log()?[0].can_be_undone);
//! assert!(books.verify()?.damage.is_empty());
//!
//! assert_eq!(books.rollback(&Rollback::new())?.before, Date::new(2026, 3, 3)?);
//!
//! std::fs::write("ACCOUNT.cpy", "01 ACCOUNT. 05 ID PIC 9. 05 PAID PIC S9(5)V999 COMP-3.")?;
//! let books = Repository::open("books", Settings::default())?;
//! assert!(books.check().is_err());
//! assert_eq!(books.migrate(&Migrate::new())?.changes[0].records, 2);
//!
//! let mut export = Export::new("account");
//! export.format = Some(Format::Csv);
//! let mut csv = Vec::new();
//! books.export(&export, &mut csv)?;
//! assert_eq!(csv, b"ID,PAID\n1,1.000\n2,2.500\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # The demo, scenarios and shards
//!
//! A roll can be planned as shards, which any processes that see the repository work on. Here one
//! process does them all, under a [`Monitor`]:
//!
//! ```
//! use keyroll::{Repository, Settings, demo, scenario};
//!
//! # let scratch = tempfile::tempdir()?;
//! # std::env::set_current_dir(&scratch)?;
//! let next_roll = demo::build("insurer", Settings::default())?.next;
//! let tested = scenario::test("insurer", &scenario::Test::new(), Settings::default())?;
//! assert!(tested.iter().all(|scenario| scenario.differences.is_empty()));
//!
//! let books = Repository::open("insurer", Settings::default())?;
//! assert!(books.outline().views.iter().any(|view| view.name == "premiums"));
//! assert!(books.explain(&[])?.starts_with("Phase 1: "));
//!
//! let plan = books.plan(&next_roll, 3)?.plan;
//! for shard in 0..plan.shards {
//!     books.work(&plan, shard)?;
//! }
//! let rolled = books.monitor(|| books.commit(&plan), |monitor| monitor.announce(plan.date))?;
//! assert_eq!(rolled.report.date, next_roll.date);
//! assert_eq!(books.discard(None)?, 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cli;
mod codec;
mod common;
mod convert;
mod copybook;
mod definition;
pub mod demo;
mod error;
pub mod exit;
mod files;
#[cfg(any(fuzzing, test))]
#[doc(hidden)]
pub mod fuzz;
mod ids;
pub mod import;
mod merge;
mod parallel;
#[cfg(feature = "python")]
mod python;
mod record;
mod repository;
pub mod scenario;
mod settings;
mod source;
mod store;
mod update;
mod view;

pub use cli::{main as run_command_line, run_arguments};
pub use codec::{CodePage, Decimal, DecimalMark, Floats};
pub use convert::decode::OnInvalid;
pub use convert::encode::EncodeOptions;
pub use convert::{
    Delimiter, Encoding, Field, FieldProfile, FieldValue, Format, Names, Profile, Shaping,
    SqlDialect,
};
pub use copybook::{CopybookOptions, MAX_RECORD_BYTES, SourceFormat, Tables};
pub use error::{DataError, Error, Result};
pub use exit::crash::catch_system_failures;
pub use files::{
    Decode, DecodeOptions, Decoded, Diff, Diffed, Difference, Encode, Encoded, FieldChange,
    FileFormat, Finding, LayoutItem, Lengths, Merge, MergeKind, Merged, Occurrences, OutputFile,
    Precision, Record, RecordLayout, RecordPosition, RecordReader, RecordType, Sniffed, Sort,
    SortKeep, sniff,
};
pub use jiff::Timestamp;
pub use jiff::civil::Date;
pub use merge::{Kind as EntityKind, Tier};
pub use record::{LengthWord, LineEnd, Recfm};
pub use repository::{
    Amend, Amended, Changes, DatasetKind, DatasetOutline, EntityChange, EntityOutline,
    EntityStatus, Erase, Erased, Export, FileStatus, Load, Loaded, LogEntry, Migrate, Migrated,
    Monitor, NewEntity, Opened, Outline, PassProgress, Planned, Queried, Query, Ran, Repository,
    Roll, Rollback, Rolled, RolledBack, Run, Running, ShardPlan, Status, StoreReader, StoredRecord,
    Verified, ViewOutline,
};
pub use settings::Settings;
pub use source::Diagnostics;
pub use store::{Action as Operation, Balance, UndoneRoll};
pub use update::{
    Controls, Counts, FeedReport, OutputReport, RejectsReport, Replay, Report, WorkerReport,
};
pub use view::{CarrierCounts, Compilation, LookupCounts, ViewCounts};
