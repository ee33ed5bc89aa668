//! Records to an open format.
//!
//! A [`Decoder`] hands each record to the `Writer` of a format: `csv`, `json` or one in `arrow`. `tables` has one of those for each table.
//! `template` is the fast path of the first two. The `form` says what else a row has.

#[cfg(feature = "parquet")]
mod arrow;
mod counts;
mod csv;
mod decoder;
mod form;
mod input;
mod json;
mod options;
mod tables;
mod template;
mod writer;

pub use counts::DecodeCounts as Tally;
pub use decoder::Decoder;
pub use form::{Dated, Form};
pub use input::DecodeInput;
pub use options::{OnInvalid, Options};
