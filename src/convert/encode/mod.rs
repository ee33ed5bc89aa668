//! CSV, JSON Lines or Parquet to records.
//!
//! An [`Encoder`] cuts the file into [`Chunk`]s of whole rows, on one thread: `text` decodes it,
//! `header` finds a CSV file's columns, and `boundary` finds the ends of rows. A [`Converter`] turns
//! chunks into records, on any number of threads: `csv` and `json` sort each row's values into
//! their slots, and `assemble` makes the record from those.

mod assemble;
mod boundary;
mod chunk;
mod converter;
mod csv;
mod dates;
mod divider;
mod encoder;
mod guide;
mod header;
mod json;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod row;
mod tally;
mod text;
mod values;

pub(super) use assemble::Assembler;
pub use chunk::Chunk;
pub use converter::Converter;
pub use encoder::Encoder;
pub use options::EncodeOptions;
pub use tally::Tally;
pub(super) use values::Values;
