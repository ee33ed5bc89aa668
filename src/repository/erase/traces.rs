//! Finds keys where their places are not known: in outputs, in kept files, and in what users have typed.
//!
//! A key is sought by its longest field, in every spelling. A short one is therefore found in many files
//! that do not hold it.

use std::collections::BTreeSet;

use aho_corasick::AhoCorasick;
use serde_json::Value;

use crate::codec::{CodePage, Decimal};
use crate::definition::{Definition, TypedKey};
use crate::error::{Error, Hex, Result};
use crate::merge::{Key, KeyValue};
use crate::record::InputFile;

/// What stands in a stored text where an erased key stood.
const REDACTED: &str = "[erased]";
/// A shorter value of a `--param` is more likely a rate or a code than a key, and a replay needs it.
const SHORTEST_PARAMETER: usize = 5;
const SEARCH_BYTES: usize = 1 << 20;

pub(super) struct Traces {
    /// Finds the keys as people write them.
    words: AhoCorasick,
    /// Finds them as any file may have them.
    spellings: AhoCorasick,
    /// Whether a key has letters for which text files have many encodings.
    is_unsearchable: bool,
}

impl Traces {
    pub fn new(definition: &Definition, key: &Key, keys: &[TypedKey]) -> Result<Self> {
        let catalog = &definition.views.catalog;
        let mut pages = vec![&catalog.codepage];
        for dataset in catalog.datasets() {
            let is_fed =
                catalog.is_stored(dataset).then(|| definition.intake(dataset).shape.codepage());
            let own =
                catalog.shape(dataset).map(|shape| shape.codepage()).into_iter().chain(is_fed);
            pages.extend(own.filter(|page| !pages.contains(page)).collect::<Vec<_>>());
        }
        let mut words = BTreeSet::new();
        let mut spellings = BTreeSet::new();
        for typed in keys {
            let values =
                key.values(&typed.words).zip(&typed.values).map(|(value, text)| match value {
                    KeyValue::Number(number) => {
                        (number.to_string().trim_start_matches('-').to_owned(), Some(number))
                    }
                    KeyValue::Text(_) => (text.trim().to_owned(), None),
                });
            let (word, number) =
                values.max_by_key(|(word, _)| word.len()).expect("a key has fields");
            let mut stored: Vec<_> = pages.iter().filter_map(|page| encoded(&word, page)).collect();
            stored.extend(number.into_iter().flat_map(numeric_spellings));
            // A reject's reason has its record in hex.
            spellings.extend(stored.iter().map(|bytes| Hex(bytes).to_string().into_bytes()));
            spellings.extend(stored);
            spellings.insert(word.encode_utf16().flat_map(u16::to_le_bytes).collect());
            spellings.insert(word.clone().into_bytes());
            words.insert(word);
        }
        let too_many =
            |error| Error::refused(format!("these are too many keys to search for: {error}"), None);
        Ok(Self {
            is_unsearchable: words
                .iter()
                .any(|word| !word.is_ascii() || word.contains(['"', '\\', '<', '>', '&'])),
            words: AhoCorasick::builder()
                .ascii_case_insensitive(true)
                .build(words.iter().filter(|word| !word.is_empty()))
                .map_err(too_many)?,
            spellings: AhoCorasick::new(spellings).map_err(too_many)?,
        })
    }

    pub fn may_be_in_output(&self, path: &str, bytes: &[u8]) -> bool {
        let is_compressed =
            [".parquet", ".gz", ".zip", ".zst"].iter().any(|ending| path.ends_with(ending));
        let has_data = !bytes.is_empty() && !path.ends_with(".cpy");
        has_data && (is_compressed || self.may_be_in(bytes))
    }

    pub fn may_be_in(&self, bytes: &[u8]) -> bool {
        self.is_unsearchable || self.spellings.is_match(bytes)
    }

    pub fn may_be_in_file(&self, file: &mut InputFile) -> Result<bool> {
        let overlap = self.spellings.max_pattern_len();
        let mut window = vec![0; overlap + SEARCH_BYTES];
        let mut start = 0;
        loop {
            let end = start + file.fill(&mut window[start..])?;
            if self.may_be_in(&window[..end]) {
                return Ok(true);
            } else if end < window.len() {
                return Ok(false);
            }
            window.copy_within(SEARCH_BYTES.., 0);
            start = overlap;
        }
    }

    /// Takes the keys out of the reasons, the messages and the parameters in a manifest or a journal entry.
    pub fn redact(&self, stored: &mut Value) {
        let members = match stored {
            Value::Array(items) => return items.iter_mut().for_each(|item| self.redact(item)),
            Value::Object(members) => members,
            _ => return,
        };
        for (name, value) in members {
            match (&**name, value) {
                ("reason" | "disabled", Value::String(text)) => self.redact_text(text, 1),
                ("parameters", Value::Object(parameters)) => {
                    parameters.values_mut().for_each(|value| self.redact_parameter(value))
                }
                ("arguments", Value::Array(words)) => {
                    for at in (1..words.len())
                        .filter(|&at| words[at - 1] == "--param")
                        .collect::<Vec<_>>()
                    {
                        self.redact_parameter(&mut words[at]);
                    }
                }
                (_, inner) => self.redact(inner),
            }
        }
    }

    fn redact_parameter(&self, value: &mut Value) {
        if let Value::String(text) = value {
            self.redact_text(text, SHORTEST_PARAMETER);
        }
    }

    /// Replaces each key of at least `shortest` bytes that stands as a word, with any zeros before it.
    fn redact_text(&self, text: &mut String, shortest: usize) {
        let mut redacted = String::new();
        let mut done = 0;
        for found in
            self.words.find_overlapping_iter(&**text).filter(|found| found.len() >= shortest)
        {
            let before = text[..found.start()].trim_end_matches('0');
            let is_word = !goes_on(before.chars().rev()) && !goes_on(text[found.end()..].chars());
            if is_word && before.len() >= done {
                redacted.extend([&before[done..], REDACTED]);
                done = found.end();
            }
        }
        *text = redacted + &text[done..];
    }
}

/// Whether a word goes on into these characters beside it, as it does within a date or an amount.
fn goes_on(mut beside: impl Iterator<Item = char>) -> bool {
    match beside.next() {
        Some('-' | '/' | '.' | ':' | ',') => {
            beside.next().is_some_and(|next| next.is_ascii_digit())
        }
        next => next.is_some_and(char::is_alphanumeric),
    }
}

fn encoded(text: &str, page: &CodePage) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    page.encode(text, &mut bytes).ok().map(|()| bytes)
}

/// The ends of the zoned, packed and binary fields that hold `number`.
fn numeric_spellings(number: Decimal) -> Vec<Vec<u8>> {
    let digits: Vec<_> =
        number.units.unsigned_abs().to_string().bytes().map(|digit| digit - b'0').collect();
    let binary = number.units.to_be_bytes();
    let padding = binary[..15].iter().take_while(|&&byte| byte == binary[0]).count();
    let mut spellings = vec![binary[padding..].to_vec()];
    for sign in [0xC, 0xD, 0xF] {
        let mut zoned: Vec<_> = digits.iter().map(|digit| 0xF0 | digit).collect();
        zoned.iter_mut().rev().take(1).for_each(|last| *last = sign << 4 | *last & 0xF);
        let nibbles = [&[0][digits.len() % 2..], &digits, &[sign]].concat();
        spellings.extend([zoned, nibbles.chunks(2).map(|pair| pair[0] << 4 | pair[1]).collect()]);
    }
    spellings
}
