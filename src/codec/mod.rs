//! One field's bytes to and from a value.
//!
//! A [`Dialect`] reads and writes a field of any class, through the modules here: a [`CodePage`]
//! for text, [`number`] for zoned, packed and binary digits, `edited` for print formats and `float`
//! for floating point. A [`Decimal`] is digits with their scale, [`Notation`] is how people write
//! one, [`Exact`] calculates with them, and a [`DateField`] holds a date.

mod codepage;
mod date;
mod date_format;
mod decimal;
mod digit_screen;
mod digits;
mod edited;
mod exact;
mod field;
mod fiscal;
mod float;
mod literal;
mod moment;
mod notation;
pub mod number;
mod numeral;
mod short;
pub mod spans;

pub use codepage::{CodePage, Family, encode_open, is_plain, likely_pages};
pub use date::{DateField, DayNumber};
pub use date_format::{DateFormat, USUAL_CENTURY_START};
pub use decimal::{Decimal, SPELLING_BYTES};
pub use digit_screen::DigitScreen;
pub use digits::is_zoned;
pub use digits::load as load_word;
#[cfg(feature = "jit")]
pub use exact::QUOTIENT_SCALE;
pub use exact::{Exact, Rounding, Wide};
pub use field::{Dialect, Floats, Value};
pub use fiscal::FiscalCalendar;
pub use moment::MomentFormat;
pub use notation::{DecimalMark, Notation};
pub use numeral::Numeral;
pub use short::Short;
