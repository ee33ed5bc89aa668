//! Small helpers for messages and text files. They know nothing of keyroll but its public error.
//!
//! They are not public API, and yet the front ends may use them: a program outside the crate could
//! compile this folder as its own.

mod io_context;
mod suggest;
mod text;
mod wording;

pub use io_context::IoContext;
pub use suggest::suggest;
pub use text::{decode_text, is_double_byte, legacy_encoding, read_source};
pub use wording::{Hex, counted, grouped, shortened, unhex};
