//! The values of a common key, apart from how any record stores them.

use super::field::number_of_words;
use super::{Form, Key};
use crate::codec::Decimal;

/// The value of one field of a key.
pub enum KeyValue {
    /// The stored bytes, without the spaces at their end.
    Text(Vec<u8>),
    /// The number, without zeros at the end of its decimals.
    Number(Decimal),
}

impl Key {
    /// The value of each field of the common key `words`.
    pub fn values<'a>(&'a self, mut words: &'a [u64]) -> impl Iterator<Item = KeyValue> + 'a {
        self.fields.iter().zip(&self.forms[..self.common_fields]).map(move |(field, form)| {
            let own = words.split_off(..form.words()).expect("they are this key's words");
            let own = own.iter().map(|word| word ^ field.flip());
            match *form {
                Form::Text { .. } => {
                    let mut bytes: Vec<_> = own.flat_map(u64::to_be_bytes).collect();
                    while bytes.pop_if(|byte| *byte == self.codepage.space()).is_some() {}
                    KeyValue::Text(bytes)
                }
                Form::Number { mut scale, .. } => {
                    let mut units = number_of_words(own);
                    while scale > 0 && units % 10 == 0 {
                        (units, scale) = (units / 10, scale - 1);
                    }
                    KeyValue::Number(Decimal {
                        units: units * 10_i128.pow((-scale).max(0) as u32),
                        scale: scale.max(0),
                    })
                }
            }
        })
    }

    /// Hands `add` bytes that stand for the common key `words`. Their hashes are stored, so they must stay
    /// the same from release to release.
    pub(in crate::merge) fn identify(&self, words: &[u64], mut add: impl FnMut(&[u8])) {
        for value in self.values(words) {
            match value {
                KeyValue::Number(Decimal { units, scale }) => {
                    add(&units.to_be_bytes());
                    add(&[scale as u8]);
                }
                KeyValue::Text(bytes) => {
                    add(&(bytes.len() as u16).to_be_bytes());
                    for byte in bytes {
                        match self.codepage.character(byte) {
                            Some(character) => add(character.encode_utf8(&mut [0; 4]).as_bytes()),
                            None => add(&[0xFF, byte]),
                        }
                    }
                }
            }
        }
    }

    /// For each field of the common key, whether it is a number.
    pub fn are_numbers(&self) -> Vec<bool> {
        self.fields[..self.common_fields].iter().map(|field| field.number.is_some()).collect()
    }

    /// The same key with its first `count` fields as the common ones, in forms of their own.
    #[must_use]
    pub fn with_common(&self, count: usize) -> Self {
        let forms: Vec<_> = self.fields.iter().take(count).map(|field| field.form()).collect();
        Self::new(self.fields.clone(), &forms, self.date.clone(), self.codepage.clone())
    }

    /// The common key of a record whose key is valid.
    pub fn common_key(&self, record: &[u8]) -> Vec<u64> {
        self.common_of(record, &mut self.blank_words()).to_vec()
    }

    /// The words of a record's key fields, without any date.
    pub fn fields_of(&self, record: &[u8]) -> Vec<u64> {
        let mut words = vec![0; self.field_words];
        self.extract_fields(record, &mut words);
        words
    }
}
