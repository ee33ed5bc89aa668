//! Key order.
//!
//! A record's key is extracted once into 64-bit words that compare as the key does: text as its
//! bytes, numbers by value, and a snapshot's effective date last. Each field starts a new word, so
//! the common key is a prefix, and it has the same words in every entity however it is stored.

mod field;
mod identity;

use std::ops::Range;

use field::number_words;
pub use field::{Form, KeyField, split_direction};
pub use identity::KeyValue;

use crate::codec::number::{self, Digits};
use crate::codec::{CodePage, DateField, DayNumber, is_zoned, load_word};
use crate::copybook::{Number, Storage};

/// Makes one word from up to eight bytes of text.
#[derive(Debug, Clone)]
struct TextStep {
    word: usize,
    bytes: Range<usize>,
    keep: u64,
    /// The spaces that fill the rest of the word, with all bits flipped if the field descends.
    padding: u64,
}

/// Makes one word from a number, or two from a long one.
#[derive(Debug, Clone)]
struct NumberStep {
    words: Range<usize>,
    bytes: Range<usize>,
    number: Number,
    /// The factor that brings the number to the scale that all entities share.
    factor: i128,
    /// Whether it takes one word, ascends, and needs no factor.
    is_plain: bool,
    flip: u64,
}

impl NumberStep {
    #[inline(always)]
    fn extract(&self, record: &[u8], digits: Digits, words: &mut [u64]) -> bool {
        if self.is_plain
            && let Some(units) =
                number::read_short(&self.number, &record[self.bytes.clone()], digits)
        {
            number_words(units.into(), std::slice::from_mut(&mut words[self.words.start]));
            return true;
        }
        self.extract_any(record, digits, words)
    }

    #[inline(never)]
    fn extract_any(&self, record: &[u8], digits: Digits, words: &mut [u64]) -> bool {
        let units = number::read_any(&self.number, &record[self.bytes.clone()], digits);
        number_words(units.unwrap_or(0) * self.factor, &mut words[self.words.clone()]);
        words[self.words.clone()].iter_mut().for_each(|word| *word ^= self.flip);
        units.is_some()
    }
}

#[derive(Debug, Clone)]
pub struct Key {
    pub fields: Vec<KeyField>,
    /// The date that orders a snapshot's versions.
    pub date: Option<DateField>,
    pub codepage: CodePage,
    forms: Vec<Form>,
    pub common_fields: usize,
    digits: Digits,
    texts: Vec<TextStep>,
    numbers: Vec<NumberStep>,
    /// How many words the common key takes, and how many all the key's fields do.
    pub(super) common_words: usize,
    pub(super) field_words: usize,
}

impl Key {
    /// `common` has the shared form of each of the leading fields.
    pub fn new(
        fields: Vec<KeyField>,
        common: &[Form],
        date: Option<DateField>,
        codepage: CodePage,
    ) -> Self {
        let forms: Vec<_> = common
            .iter()
            .copied()
            .chain(fields[common.len()..].iter().map(KeyField::form))
            .collect();
        let mut texts = Vec::new();
        let mut numbers = Vec::new();
        let mut field_words = 0;
        for (field, form) in fields.iter().zip(&forms) {
            let words = field_words..field_words + form.words();
            field_words = words.end;
            if let (Some(number), Form::Number { scale, .. }) = (field.number, form) {
                let factor = 10_i128.pow(scale.abs_diff(number.scale.into()));
                let is_plain = factor == 1 && words.len() == 1 && !field.is_descending;
                let flip = field.flip();
                numbers.push(NumberStep {
                    words,
                    bytes: field.bytes.clone(),
                    number,
                    factor,
                    is_plain,
                    flip,
                });
            } else {
                texts.extend(text_steps(
                    field.bytes.clone(),
                    words,
                    codepage.space(),
                    field.flip(),
                ));
            }
        }
        Self {
            texts,
            numbers,
            common_words: common.iter().map(|form| form.words()).sum(),
            field_words,
            common_fields: common.len(),
            digits: codepage.digits(),
            fields,
            date,
            codepage,
            forms,
        }
    }

    /// A key that shares nothing: all of it counts as common.
    pub fn alone(fields: Vec<KeyField>, codepage: CodePage) -> Self {
        let forms: Vec<_> = fields.iter().map(KeyField::form).collect();
        Self::new(fields, &forms, None, codepage)
    }

    pub fn blank_words(&self) -> Vec<u64> {
        vec![0; self.field_words + usize::from(self.date.is_some())]
    }

    /// Fills `words` from `record`. False if a field is invalid; its words are then zero.
    #[inline(always)]
    pub fn extract(&self, record: &[u8], words: &mut [u64]) -> bool {
        for step in &self.texts {
            words[step.word] = load(record, &step.bytes) & step.keep ^ step.padding;
        }
        self.numbers.is_empty() && self.date.is_none() || self.extract_numbers(record, words)
    }

    /// Kept out of line, so that the loops that extract text keys stay small.
    #[inline(never)]
    fn extract_numbers(&self, record: &[u8], words: &mut [u64]) -> bool {
        let mut valid = true;
        for step in &self.numbers {
            valid &= step.extract(record, self.digits, words);
        }
        if let Some(date) = &self.date {
            let day = date.read(record);
            valid &= day.is_some();
            words[self.field_words] = day.unwrap_or_default().0.into();
        }
        valid
    }

    /// Fills `words` with the key's fields but not its date, from a record that is surely valid.
    #[inline(always)]
    pub(super) fn extract_fields(&self, record: &[u8], words: &mut [u64]) {
        for step in &self.texts {
            words[step.word] = load(record, &step.bytes) & step.keep ^ step.padding;
        }
        for step in &self.numbers {
            step.extract(record, self.digits, words);
        }
    }

    /// The date among extracted `words`, if the key has one.
    #[inline]
    pub(super) fn date_of(&self, words: &[u64]) -> DayNumber {
        DayNumber(words.get(self.field_words).map_or(0, |&day| day as u32))
    }

    /// Whether the common key is all of it.
    #[inline]
    pub fn is_all_common(&self) -> bool {
        self.common_words == self.field_words
    }

    /// How many words the first `fields` fields take.
    pub fn words_of(&self, fields: usize) -> usize {
        self.forms[..fields].iter().map(|form| form.words()).sum()
    }

    /// Appends the words of numeric field number `field`, had it the value `units` at its own
    /// scale. The field must not be part of a shared common key.
    #[inline]
    pub fn push_number(&self, field: usize, units: i128, words: &mut Vec<u64>) {
        let start = words.len();
        words.resize(start + self.forms[field].words(), 0);
        number_words(units, &mut words[start..]);
        self.direct(field, &mut words[start..]);
    }

    #[inline]
    fn direct(&self, field: usize, words: &mut [u64]) {
        words.iter_mut().for_each(|word| *word ^= self.fields[field].flip());
    }

    /// Appends the words of field number `field`, which compares as bytes: `bytes`, then spaces.
    #[inline]
    pub fn push_bytes(&self, field: usize, bytes: &[u8], words: &mut Vec<u64>) {
        let spaces = u64::from_be_bytes([self.codepage.space(); 8]);
        let start = words.len();
        let end = start + self.forms[field].words();
        let word = |part: &[u8]| {
            let unused_bits = 64 - 8 * part.len() as u32;
            load_word(part) << unused_bits | spaces & !(u64::MAX << unused_bits)
        };
        words.extend(bytes.chunks(8).map(word));
        words.resize(end, spaces);
        self.direct(field, &mut words[start..]);
    }

    /// Extracts the common key alone into `words`, and returns it.
    #[inline(always)]
    pub(super) fn common_of<'w>(&self, record: &[u8], words: &'w mut [u64]) -> &'w [u64] {
        // The steps are in the order of their words.
        for step in self.texts.iter().take_while(|step| step.word < self.common_words) {
            words[step.word] = load(record, &step.bytes) & step.keep ^ step.padding;
        }
        for step in self.numbers.iter().take_while(|step| step.words.start < self.common_words) {
            step.extract(record, self.digits, words);
        }
        &words[..self.common_words]
    }

    /// How many of the first `records` have the common key of `first`, which is the
    /// first one's key.
    #[inline(always)]
    pub(super) fn run_len(
        &self,
        records: &[u8],
        record_len: usize,
        first: &[u64],
        words: &mut [u64],
    ) -> usize {
        let later = records[record_len..].chunks(record_len);
        if self.common_words == 1
            && let Some(step @ TextStep { word: 0, .. }) = self.texts.first()
        {
            let is_same =
                |next: &&[u8]| load(next, &step.bytes) & step.keep ^ step.padding == first[0];
            return 1 + later.take_while(is_same).count();
        }
        let is_same =
            |next: &&[u8]| self.common_of(next, words).iter().zip(first).all(|(a, b)| a == b);
        1 + later.take_while(is_same).count()
    }

    /// The order of two records whose keys are valid.
    pub fn compare(&self, a: &[u8], b: &[u8]) -> std::cmp::Ordering {
        let [a, b] = [a, b].map(|record| {
            let mut words = self.blank_words();
            self.extract(record, &mut words);
            words
        });
        a.cmp(&b)
    }

    /// The common key's words, from one typed value for each of its fields.
    pub fn parse_common(&self, values: &[String]) -> Result<Vec<u64>, String> {
        let fields = &self.fields[..self.common_fields];
        if values.len() != fields.len() {
            let names: Vec<_> = fields.iter().map(|field| &*field.name).collect();
            return Err(format!(
                "give one value for each field of the common key: {}",
                names.join(", ")
            ));
        }
        let parse = |((field, form), value): ((&KeyField, &Form), &String)| {
            form.parse(field, value, &self.codepage)
                .map_err(|problem| format!("{}: {problem}", field.name))
        };
        Ok(fields
            .iter()
            .zip(&self.forms)
            .zip(values)
            .map(parse)
            .collect::<Result<Vec<_>, _>>()?
            .concat())
    }

    /// The key's fields as they are stored, one after another: what an index keeps of a record.
    pub fn label(&self, record: &[u8]) -> Vec<u8> {
        self.fields.iter().flat_map(|field| &record[field.bytes.clone()]).copied().collect()
    }

    pub fn show_label(&self, label: &[u8]) -> String {
        self.over_labels().show(label, false)
    }

    pub(super) fn label_len(&self) -> usize {
        self.fields.iter().map(|field| field.bytes.len()).sum()
    }

    /// A key with the same order that is quicker to extract.
    pub(super) fn spelled(&self) -> Spelled {
        let mut key = self.clone();
        let mut digit_steps = Vec::new();
        let is_spelled = |step: &mut NumberStep| {
            matches!(step.number.storage, Storage::Zoned(_))
                && !step.number.signed
                && step.flip == 0
                && step.bytes.len() <= 8 * step.words.len()
        };
        for NumberStep { bytes, words, .. } in key.numbers.extract_if(.., is_spelled) {
            digit_steps.extend(text_steps(bytes, words, self.digits.zero(), 0));
        }
        let digit_words = digit_steps.iter().map(|step| step.word).collect();
        key.texts.extend(digit_steps);
        Spelled { key, digit_words }
    }

    /// The same key, read from a label instead of a record.
    pub(super) fn over_labels(&self) -> Self {
        let mut fields = self.fields.clone();
        let mut start = 0;
        for field in &mut fields {
            field.bytes = start..start + field.bytes.len();
            start = field.bytes.end;
        }
        Self::new(fields, &self.forms[..self.common_fields], None, self.codepage.clone())
    }

    /// `POLICY-NO "A17", TERM-NO 2`, with a snapshot's date if `dated`.
    pub fn show(&self, record: &[u8], dated: bool) -> String {
        let mut parts = self.show_fields(record, &self.fields);
        if let Some(date) = self.date.as_ref().filter(|_| dated) {
            parts.extend(date.read(record).map(|day| format!("{} {day}", date.name)));
        }
        parts.join(", ")
    }

    pub fn show_common(&self, record: &[u8]) -> String {
        self.show_fields(record, &self.fields[..self.common_fields]).join(", ")
    }

    fn show_fields(&self, record: &[u8], fields: &[KeyField]) -> Vec<String> {
        fields
            .iter()
            .map(|field| format!("{} {}", field.name, field.show(record, &self.codepage)))
            .collect()
    }
}

/// A key that takes unsigned zoned numbers as text. Its words compare only with its own.
pub(super) struct Spelled {
    key: Key,
    digit_words: Vec<usize>,
}

impl Spelled {
    /// As [`Key::extract`], but also false for a number that is valid without being plain digits.
    #[inline(always)]
    pub fn extract(&self, record: &[u8], words: &mut [u64]) -> bool {
        let zero = self.key.digits.zero();
        self.key.extract(record, words)
            && self.digit_words.iter().all(|&at| is_zoned(words[at], zero))
    }
}

fn text_steps(
    field: Range<usize>,
    words: Range<usize>,
    space: u8,
    flip: u64,
) -> impl Iterator<Item = TextStep> {
    words.zip((field.start..).step_by(8)).map(move |(word, start)| {
        let bytes = start.min(field.end)..(start + 8).min(field.end);
        let unused = u64::MAX.checked_shr(8 * bytes.len() as u32).unwrap_or(0);
        TextStep {
            word,
            bytes,
            keep: !unused,
            padding: u64::from_be_bytes([space; 8]) & unused ^ flip,
        }
    })
}

/// A word that starts with `bytes` of `record`, and goes on with anything.
#[inline]
fn load(record: &[u8], bytes: &Range<usize>) -> u64 {
    #[cold]
    fn load_near_end(bytes: &[u8]) -> u64 {
        bytes
            .iter()
            .zip((0..64).step_by(8).rev())
            .fold(0, |word, (&byte, shift)| word | u64::from(byte) << shift)
    }
    match record[bytes.start..].first_chunk() {
        Some(word) => u64::from_be_bytes(*word),
        None => load_near_end(&record[bytes.clone()]),
    }
}
