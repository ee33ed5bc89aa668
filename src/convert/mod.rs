//! Records to and from CSV, JSON Lines and Parquet.
//!
//! A [`Schema`] gives every occurrence of every item a numbered *slot*. For each record, `place`
//! works out which slots are present and where: that is all that DEPENDING ON and `--when` affect.
//! `decode` then reads the slots and `encode` writes them, as flat cells for CSV or as a `tree`
//! for the others. `lossless` finds the difference between a record and what `encode` would make of
//! its values, and `extra` reads that back. `diagnose` explains a file that does not read as it
//! was described. `shaping` gives fields a `treatment`, and `table` shares them out among flat tables.

mod branch;
mod column_type;
mod csv_form;
pub mod decode;
mod description;
pub mod diagnose;
pub mod encode;
mod extra;
mod format;
mod formula;
mod inspect;
mod length;
mod lossless;
mod place;
mod placement;
mod profile;
mod row;
mod rule;
mod sameness;
mod schema;
mod shaping;
mod sql;
mod survival;
mod table;
mod transcode;
mod treatment;
mod tree;

pub use csv_form::{Delimiter, Encoding};
pub use description::Description;
pub use format::Format;
pub use inspect::{Field, FieldValue, inspect, named_value};
pub use length::LengthRule;
pub use profile::{FieldProfile, Profile, profile};
pub use rule::{BranchRule, FieldTest};
pub use sameness::Tolerance;
pub use schema::Schema;
pub use shaping::{Names, Shaping};
pub use sql::SqlDialect;
pub use survival::Survival;
pub use table::Table;
pub use transcode::Transcoder;

/// Why Parquet and Arrow are refused, in a build that lacks them.
pub const NO_PARQUET: &str = "this keyroll was built without its `parquet` feature";
