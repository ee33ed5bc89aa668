//! How to read a CSV or JSON Lines file.

use crate::codec::DecimalMark;
use crate::convert::{Delimiter, Encoding, Format};

/// How CSV or JSON Lines is read, to make records of it. What is `None` is worked out from the
/// file's ending and contents.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct EncodeOptions {
    /// The file's format. A feed is raw unless this or its ending says otherwise.
    pub format: Option<Format>,
    /// CSV's delimiter.
    pub delimiter: Option<Delimiter>,
    /// The mark before CSV's decimals.
    pub decimal: Option<DecimalMark>,
    /// The file's encoding.
    pub encoding: Option<Encoding>,
    /// In CSV, keep a `'` that stands before a formula as part of the text.
    pub exact: bool,
    /// Leave a field blank if CSV has no column for it, or a feed's object no member.
    pub allow_missing: bool,
    /// Pass over columns and members that are not fields.
    pub ignore_unknown: bool,
    /// The records will be committed, so a member that an object lacks is an error and not a note.
    pub(crate) is_feed: bool,
}

impl EncodeOptions {
    /// These options, with what they leave open about CSV taken from `pinned`.
    pub(crate) fn or(&self, pinned: &Self) -> Self {
        Self {
            delimiter: self.delimiter.or(pinned.delimiter),
            decimal: self.decimal.or(pinned.decimal),
            encoding: self.encoding.or(pinned.encoding),
            ..self.clone()
        }
    }
}
