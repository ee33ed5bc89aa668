//! How to read a CSV or JSON Lines file.

use crate::codec::DecimalMark;
use crate::convert::{Delimiter, Encoding, Format};
use std::path::Path;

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
    /// The fields that are given as dates or timestamps, as `NAME=PATTERN`. The name may have `*`.
    pub as_date: Vec<String>,
    /// The records will be committed, so a member that an object lacks is an error and not a note.
    pub(crate) is_feed: bool,
}

impl EncodeOptions {
    /// The flags of the command line that ask for these options.
    pub(crate) fn flags(&self) -> Vec<String> {
        let valued = [
            (
                "format",
                self.format.map(|format| {
                    if format == Format::Raw { "raw" } else { format.ending() }.to_owned()
                }),
            ),
            (
                "delimiter",
                self.delimiter.map(|delimiter| match delimiter.byte() {
                    b'\t' => "tab".to_owned(),
                    byte => char::from(byte).to_string(),
                }),
            ),
            ("decimal", self.decimal.map(|mark| format!("{mark:?}").to_lowercase())),
            ("encoding", self.encoding.map(|encoding| encoding.inner().name().to_lowercase())),
        ];
        let switches = [
            ("exact", self.exact),
            ("allow-missing", self.allow_missing),
            ("ignore-unknown", self.ignore_unknown),
        ];
        let valued =
            valued.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value?)));
        valued
            .chain(self.as_date.iter().map(|rule| format!("--as-date={rule}")))
            .chain(
                switches
                    .into_iter()
                    .filter(|(_, is_on)| *is_on)
                    .map(|(flag, _)| format!("--{flag}")),
            )
            .collect()
    }

    /// The options that [`flags`](Self::flags) has described.
    pub(crate) fn of_flags(flags: &[String]) -> Self {
        let value = |name: &str| flags.iter().find_map(|flag| flag.strip_prefix(name));
        Self {
            format: value("--format=")
                .map(|name| Format::of(Path::new(&format!("feed.{name}"))).unwrap_or(Format::Raw)),
            delimiter: value("--delimiter=").and_then(|text| text.parse().ok()),
            decimal: value("--decimal=").and_then(|text| text.parse().ok()),
            encoding: value("--encoding=").and_then(|text| text.parse().ok()),
            exact: value("--exact").is_some(),
            allow_missing: value("--allow-missing").is_some(),
            ignore_unknown: value("--ignore-unknown").is_some(),
            as_date: flags
                .iter()
                .filter_map(|flag| Some(flag.strip_prefix("--as-date=")?.to_owned()))
                .collect(),
            is_feed: false,
        }
    }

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
