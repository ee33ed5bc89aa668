//! One field's bytes to and from a value.
//!
//! A [`CodePage`] translates text, [`number`] reads and writes zoned, packed and binary digits, a
//! [`Decimal`] is such digits with their scale, and a [`DateField`] holds a date in either.

mod codepage;
mod date;
mod decimal;
pub mod number;
mod tables;

pub use codepage::CodePage;
pub use date::{DateField, DayNumber};
pub use decimal::Decimal;
