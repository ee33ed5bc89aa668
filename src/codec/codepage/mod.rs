//! Code pages: bytes to characters and back.

mod double_byte;
mod family;
mod likely;
mod names;
mod page;
mod tables;
#[cfg(test)]
mod tests;

pub use family::Family;
pub use likely::likely_pages;
pub(super) use page::too_long;
pub use page::{CodePage, encode_open, is_plain};
