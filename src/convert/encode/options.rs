//! How to read a CSV or JSON Lines file.

use encoding_rs::Encoding;

use crate::codec::Separator;
use crate::convert::Format;

/// The settings for reading a file. Those that are `None` are worked out from the file itself.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub format: Option<Format>,
    pub delimiter: Option<u8>,
    pub decimal: Option<Separator>,
    pub encoding: Option<&'static Encoding>,
    /// A `'` before a formula is part of the text.
    pub exact: bool,
    /// A field with no column is blank.
    pub allow_missing: bool,
    /// A column or key that is no field is passed over.
    pub ignore_unknown: bool,
    /// The records will be committed, so a key that an object lacks is an error and not a note.
    pub is_feed: bool,
}
