//! Checks that a user's records have valid keys in order, and explains it when they do not.

use std::cmp::Ordering;

use super::{Key, KeyField, Rules};
use crate::codec::number::{self, Digits};
use crate::codec::{CodePage, Family};
use crate::error::{DataError, Hex, Result, shortened};
use crate::record::Origin;

/// The words with which the problem of a record that is out of order starts.
pub const OUT_OF_ORDER: &str = "out of order";

/// Checks a stretch of one input, and says where it went wrong.
pub struct Inspector<'a> {
    pub rules: &'a Rules,
    pub origin: &'a Origin,
    /// Two records with one key are an error.
    pub unique: bool,
    /// The input is a feed, so its table in `keyroll.toml` and `--sort-feeds` are ways out.
    pub is_feed: bool,
}

impl Inspector<'_> {
    pub(super) const DUPLICATES_HELP: &'static str = "if the feed may repeat a key, set `duplicates` to \"first\" or \"last\" in its table in keyroll.toml";

    /// Checks `records`, which `first` others precede. True if two of them have one key.
    pub fn check(&self, records: &[u8], first: u64) -> Result<bool> {
        self.plain_ties(records).map_or_else(|| self.examine(records, first), Ok)
    }

    /// Whether any keys tie, if there is plainly nothing wrong with the records.
    fn plain_ties(&self, records: &[u8]) -> Option<bool> {
        let key = self.rules.key.spelled();
        let mut words = &mut self.rules.key.blank_words()[..];
        let mut previous = &mut self.rules.key.blank_words()[..];
        let mut ties = false;
        for (at, record) in records.chunks_exact(self.rules.record_len).enumerate() {
            let is_valid = key.extract(record, words);
            // Which word decides cannot be predicted, so they are all compared.
            let mut is_higher = at == 0;
            let mut is_equal = at > 0;
            for (word, earlier) in words.iter().zip(&*previous) {
                is_higher |= is_equal & (word > earlier);
                is_equal &= word == earlier;
            }
            if !(is_valid & (is_higher | is_equal)) {
                return None;
            }
            ties |= is_equal;
            std::mem::swap(&mut words, &mut previous);
        }
        (!(ties && self.unique)).then_some(ties)
    }

    #[inline(never)]
    fn examine(&self, records: &[u8], first: u64) -> Result<bool> {
        let Rules { key, record_len, .. } = self.rules;
        let mut words = key.blank_words();
        let mut previous = key.blank_words();
        let mut ties = false;
        for (at, record) in records.chunks_exact(*record_len).enumerate() {
            let index = first + at as u64;
            if !key.extract(record, &mut words) {
                return Err(self.invalid(record, index).into());
            }
            let before = || (&records[(at - 1) * record_len..][..*record_len], index - 1);
            match if at == 0 { Ordering::Less } else { previous.cmp(&words) } {
                Ordering::Less => {}
                Ordering::Equal if !self.unique => ties = true,
                Ordering::Equal => return Err(self.duplicate(before(), (record, index)).into()),
                Ordering::Greater => {
                    return Err(self.disorder(before(), (record, index), records).into());
                }
            }
            std::mem::swap(&mut words, &mut previous);
        }
        Ok(ties)
    }

    #[cold]
    pub fn invalid(&self, record: &[u8], index: u64) -> DataError {
        let key = &self.rules.key;
        let digits = key.codepage.digits();
        let bad_number = key.fields.iter().find_map(|field| {
            let kind = field.number.as_ref()?;
            let bytes = &record[field.bytes.clone()];
            number::read(kind, bytes, digits).is_none().then_some((field, kind, bytes))
        });
        if let Some((field, kind, bytes)) = bad_number {
            let (other, family) = if digits == Digits::Ebcdic {
                (Digits::Ascii, "ASCII")
            } else {
                (Digits::Ebcdic, "EBCDIC")
            };
            let help = number::read(kind, bytes, other).map(|_| {
                format!("these are {family} digits, but the code page is {}", key.codepage)
            });
            let error =
                self.origin.error(index, field.bytes.start, "the key is not a valid number");
            let error = error.field(&field.name).detail("found", Hex(bytes));
            return error
                .detail("expected", number::expectation(kind, digits))
                .detail("key", key.show(record, false))
                .help(help);
        }
        let date = key.date.as_ref().expect("only a number or a date can be invalid");
        let is_unset = record[date.bytes.clone()].windows(2).all(|pair| pair[0] == pair[1]);
        let help = "records that have no dates yet can come in as a roll's feed, which stamps them";
        self.origin
            .error(index, date.bytes.start, "the effective date is not a valid date")
            .field(&date.name)
            .detail("found", Hex(&record[date.bytes.clone()]))
            .detail("expected", format!("a date as {}", date.format.pattern()))
            .detail("key", key.show(record, false))
            .help((is_unset && !self.is_feed).then(|| help.to_owned()))
    }

    #[cold]
    pub fn duplicate(&self, earlier: (&[u8], u64), later: (&[u8], u64)) -> DataError {
        let help = if self.is_feed {
            Self::DUPLICATES_HELP
        } else {
            "check that the entity's key has all the fields that tell its records apart"
        };
        let problem = format!("duplicate key: record {} has it too", self.origin.number(earlier.1));
        let error = self.origin.error(later.1, 0, problem);
        error.detail("key", self.shown(later.0, false)).help(help.to_owned())
    }

    #[cold]
    fn disorder(&self, earlier: (&[u8], u64), later: (&[u8], u64), records: &[u8]) -> DataError {
        let way_out = if self.is_feed {
            "sort it by the key, or pass --sort-feeds"
        } else {
            "sort it by the key"
        };
        let descends = self.rules.key.fields.iter().find(|field| field.is_descending);
        let help = match self.other_order(records) {
            _ if descends.is_some() => format!(
                "the file must be in the key's order, in which {} descends; {way_out}",
                descends.map_or("", |field| &field.name)
            ),
            Some(cause) => format!("{cause}; {way_out}"),
            None => format!("the file must be in ascending order; {way_out}"),
        };
        let problem = format!(
            "{OUT_OF_ORDER}: its key is lower than that of record {}",
            self.origin.number(earlier.1)
        );
        let error =
            self.origin.error(later.1, 0, problem).detail("this key", self.shown(later.0, true));
        error.detail("previous key", self.shown(earlier.0, true)).help(help)
    }

    fn shown(&self, record: &[u8], dated: bool) -> String {
        let key = &self.rules.key;
        let hex = shortened(&Hex(&key.label(record)).to_string());
        format!("{} (hex {hex})", key.show(record, dated || !self.is_feed))
    }

    /// The order that `records` are in, if it is one that people mistake for the key's.
    fn other_order(&self, records: &[u8]) -> Option<&'static str> {
        let key = &self.rules.key;
        let sorted_by = |rank: &dyn Fn(&KeyField, &[u8]) -> Vec<i128>| {
            let ranks = |record: &[u8]| {
                let mut ranks: Vec<_> = key
                    .fields
                    .iter()
                    .flat_map(|field| rank(field, &record[field.bytes.clone()]))
                    .collect();
                ranks.extend(
                    key.date
                        .as_ref()
                        .and_then(|date| date.read(record))
                        .map(|day| i128::from(day.0)),
                );
                ranks
            };
            records.chunks_exact(self.rules.record_len).map(ranks).is_sorted()
        };
        let ebcdic = CodePage::default();
        if sorted_by(&|field, bytes| translated(key, field, bytes, &ebcdic)) {
            return Some(if key.codepage.family() == Family::Ebcdic {
                "the file seems to be sorted in ASCII order, but in EBCDIC lower case comes first, then upper case, then digits"
            } else {
                "the file seems to be sorted in EBCDIC order, but in ASCII digits come first, then upper case, then lower case"
            });
        }
        sorted_by(&|_, bytes| bytes.iter().map(|&byte| byte.into()).collect())
            .then_some("the file seems to be sorted by its keys' bytes, but numbers compare by value, negatives first")
    }
}

/// A field's rank had the file been sorted in the other family of code pages.
fn translated(key: &Key, field: &KeyField, bytes: &[u8], ebcdic: &CodePage) -> Vec<i128> {
    let page = &key.codepage;
    if let Some(kind) = &field.number {
        return number::read(kind, bytes, page.digits()).into_iter().collect();
    }
    let rank = |character| {
        if page.family() == Family::Ebcdic {
            Some(u32::from(character))
        } else {
            ebcdic.byte(character).map(u32::from)
        }
    };
    bytes
        .iter()
        .map(|&byte| page.character(byte).and_then(rank).unwrap_or(u32::MAX).into())
        .collect()
}
