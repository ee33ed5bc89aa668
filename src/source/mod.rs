//! Text that users write (copybooks, views, `keyroll.toml`), and errors that mark a place in it.
//!
//! A [`Span`] is a place in a [`SourceFile`]. Parsers collect [`Diagnostics`] instead of stopping,
//! so that one run reports every mistake.

mod diagnostic;
mod span;

pub use diagnostic::{Diagnostic, Diagnostics};
pub use span::{SourceFile, Span};

pub use crate::common::{
    decode_text as decode, is_double_byte, legacy_encoding, read_source as read_bytes, suggest,
};
